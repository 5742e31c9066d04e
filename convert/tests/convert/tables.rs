//! Parquet and Feather.

use crate::{Bench, assert_left_out, assert_refused, column, fixture};

#[test]
fn every_codec_gives_the_values_that_were_written() {
    let parquet = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"].map(|c| (c, "parquet"));
    for (codec, format) in parquet.into_iter().chain([("lz4", "feather"), ("zstd", "feather")]) {
        let bench = Bench::new();
        let bytes = std::fs::read(fixture(&format!("plain-{codec}.{format}"))).unwrap();
        bench.converter().source(bench.write("misnamed.csv", bytes)).run().unwrap();
        bench.assert_plain();
        assert_eq!(bench.values::<f32>("x"), [0.0, 0.25, 0.5, 0.75, 1.0, 1.25]);
        assert_eq!(bench.values::<u8>("even"), [1, 0, 1, 0, 1, 0]);
    }
}

#[test]
fn columns_that_cannot_be_used_do_not_block_the_others() {
    for name in ["mixed.parquet", "mixed.feather"] {
        let bench = Bench::new();
        let summary = bench.fixture(name).run().unwrap();
        assert_left_out(&summary, "ragged", "--pad ragged=LENGTH");
        assert_left_out(&summary, "gappy", "in row 2, and int64 has no NaN");
        assert_left_out(&summary, "blob", "not text");
        assert_left_out(&summary, "map", "type Map");

        assert_eq!(column(&summary, "tensor").shape, [2, 2]);
        assert_eq!(column(&summary, "grid").shape, [2, 2]);
        assert_eq!(bench.values::<u8>("tensor"), Vec::from_iter(0..24));
        assert_eq!(bench.values::<i64>("grid"), Vec::from_iter(0..24));
        assert_eq!(bench.values::<f64>("price"), [0.0, 0.1, 0.2, 0.3, 0.4, 0.5]);
        assert_eq!(bench.values::<i32>("day"), [0, 1, 2, 3, 4, 5]);
        assert_eq!(column(&summary, "_.._up").source_name, "../up");
    }
}

#[test]
fn nulls_are_counted_and_become_nan_or_a_category_of_their_own() {
    for name in ["mixed.parquet", "mixed.feather"] {
        let bench = Bench::new();
        let summary = bench.fixture(name).run().unwrap();
        assert_eq!(bench.text("real"), "[0.0, NaN, 2.0, 3.0, 4.0, 5.0]");
        assert_eq!(bench.text("point.x"), "[0.0, 1.0, 2.0, 3.0, 4.0, NaN]");
        assert!(bench.text("pair").starts_with("[0.0, 1.0, NaN, NaN, 0.0, 1.0, NaN"));
        assert_eq!(bench.words("size")[..3], ["small", "large", "-"]);
        assert_eq!(["real", "pair", "size"].map(|name| column(&summary, name).missing), [1, 6, 2]);
    }
}

#[test]
fn fills_and_padding_keep_columns() {
    let bench = Bench::new();
    let converter = bench.fixture("mixed.parquet").pad("ragged", 3).fill("ragged", 9);
    converter.default_fill(-1).fill("size", "medium").run().unwrap();
    assert_eq!(bench.values::<i64>("gappy"), [0, 1, -1, 3, 4, 5]);
    assert_eq!(bench.values::<f64>("real")[1], -1.0);
    assert_eq!(bench.words("size")[2], "medium");
    assert_eq!(
        bench.values::<i64>("ragged"),
        [9, 9, 9, 1, 9, 9, 1, 2, 9, 1, 2, 3, 1, 2, 3, 1, 2, 3]
    );
    assert_eq!(bench.values::<i64>("ragged_length"), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn a_column_that_was_asked_for_is_never_left_out() {
    let bench = Bench::new();
    let mixed = |name| bench.fixture("mixed.parquet").columns(["day", name]);
    assert_refused(mixed("gappy").run(), &["mixed.parquet", "--fill gappy=0"]);
    assert_refused(mixed("gappy").fill("gappy", 0.5).run(), &["int64", "cannot hold"]);
    assert_refused(mixed("gapy").run(), &["no column \"gapy\"", "\"gappy\""]);
    assert_refused(mixed("real").pad("real", 2).run(), &["holds no lists"]);
    assert_eq!(mixed("real").run().unwrap().columns.len(), 2);
}

#[test]
fn the_shard_whose_schema_differs_is_named() {
    let bench = Bench::new();
    let with = |other| bench.fixture("plain-none.parquet").source(fixture(other));
    assert_refused(with("other-type.parquet").run(), &["other-type.parquet: ", "float32", "int64"]);
    assert_refused(with("fewer-columns.parquet").run(), &["fewer-columns.parquet: lacks", "\"x\""]);
    assert_refused(with("plain-none.parquet").run(), &["given twice"]);
    assert_eq!(with("fewer-columns.parquet").columns(["n"]).run().unwrap().rows, 12);
}

#[test]
fn the_index_of_pandas_is_kept_only_on_request() {
    let (bench, index) = (Bench::new(), "__index_level_0__");
    assert_left_out(&bench.fixture("pandas.parquet").run().unwrap(), index, "row index");
    bench.assert_plain();
    bench.fixture("pandas.parquet").columns([index]).run().unwrap();
    assert_eq!(bench.values::<i64>(index), [7, 3, 9, 1, 0, 4]);
}
