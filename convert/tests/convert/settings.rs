//! Each setting works for every format that it could suit, and is refused for the others.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, DictionaryArray, Float32Array, Int8Array, StringArray};
use gpufeed_convert::Converter;

use crate::{Bench, assert_refused, column, fixture};

const TABLES: [&str; 5] =
    ["pandas.csv", "plain-none.parquet", "plain-lz4.feather", "records-*", "deflated.npz"];

#[test]
fn numbers_become_categories_in_every_format() {
    let (train, bench) = (Bench::new(), Bench::new());
    train.csv("n\n5\n4\n30\n").categories(["n"]).run().unwrap();
    for name in TABLES {
        bench.fixture(name).categories(["n"]).run().unwrap();
        assert_eq!(bench.words("n"), ["0", "1", "2", "3", "4", "5"], "{name}");
        bench.fixture(name).vocabularies(train.path("out")).run().unwrap();
        assert_eq!(bench.values::<i64>("n"), [3, 4, 5, 6, 1, 2], "{name}");
    }
    bench.fixture("mixed.parquet").categories(["gappy", "real"]).run().unwrap();
    assert_eq!(
        [&bench.words("gappy")[..3], &bench.words("real")[..3]],
        [["0", "1", "-"], ["0", "-", "2"]]
    );
}

#[test]
fn marks_of_a_gap_count_in_every_format() {
    let bench = Bench::new();
    for name in TABLES {
        let summary = bench.fixture(name).missing(["3", "red"]).default_fill(9).run().unwrap();
        assert_eq!(bench.values::<i64>("n"), [0, 1, 2, 9, 4, 5], "{name}");
        assert_eq!(column(&summary, "n").missing, 1, "{name}");
        if name != "deflated.npz" {
            assert_eq!(bench.words("colour")[..2], ["-", "green"], "{name}");
        }
    }
    let stored: ArrayRef = Arc::new(Float32Array::from(vec![1.0, -f32::NAN]));
    let filled = bench.converter().source(bench.parquet("nan", [("v", stored)])).default_fill(9);
    assert!(filled.run().unwrap().notes[0].contains("--missing nan"));
    filled.missing(["nan"]).run().unwrap();
    assert_eq!(bench.values::<f32>("v"), [1.0, 9.0]);
    bench.csv("x\n1.5\n-999.00\n").missing(["-999"]).run().unwrap();
    assert_eq!(bench.text("x"), "[1.5, NaN]");
    bench.fixture("mixed.parquet").pad("ragged", 1).missing(["0"]).default_fill(9).run().unwrap();
    assert_eq!(bench.values::<i64>("ragged_length")[0], 0);
}

#[test]
fn a_setting_that_no_source_would_heed_is_noted_or_refused() {
    type Set = fn(Converter) -> Converter;
    let cases: [(&str, &str, Set); 13] = [
        ("delimiter", "plain-none.parquet", |it| it.delimiter(';')),
        ("decimal", "plain-lz4.feather", |it| it.decimal(',')),
        ("header", "deflated.npz", |it| it.header(true)),
        ("header_rows", "deflated.npz", |it| it.header_rows(2)),
        ("skip_lines", "records-2.gz", |it| it.skip_lines(1)),
        ("quotes", "images/cat", |it| it.quotes(false)),
        ("encoding", "plain-none.parquet", |it| it.encoding("latin1")),
        ("size", "deflated.npz", |it| it.size(8, 8)),
        ("gray", "images-idx.gz", |it| it.gray(true)),
        ("upright", "pandas.csv", |it| it.upright(true)),
        ("skip_damaged", "pandas.csv", |it| it.skip_damaged(true)),
        ("missing", "images/cat", |it| it.missing(["0"])),
        ("threads", "pandas.csv.gz", |it| it.threads(2)),
    ];
    for (name, source, set) in cases {
        let (bench, flag) = (Bench::new(), format!("--{} is for ", name.replace('_', "-")));
        let notes = set(bench.fixture(source)).run().unwrap().notes;
        assert!(notes.iter().any(|note| note.starts_with(&flag)), "{name}: {notes:?}");
    }
    let bench = Bench::new();
    assert_refused(bench.fixture("images/cat").categories(["image"]).run(), &["categories: "]);
    assert_refused(bench.fixture("deflated.npz").pad("n", 2).run(), &["pad: ", "leave it out"]);

    let (x, y) = (fixture("images-idx.gz"), bench.write("y.csv", "1\n2\n3\n4\n5\n6\n"));
    let named = bench.converter().named_source("x", x).named_source("y", y).header(false);
    assert_eq!(named.run().unwrap().rows, 6);
    assert_refused(named.clone().categories(["z"]).run(), &["no source is named \"z\""]);
    assert_refused(named.columns(["x"]).run(), &["columns: ", "\"y\""]);
}

#[test]
fn a_fill_is_never_rounded_to_another_integer_or_to_nothing() {
    let bench = Bench::new();
    let odd = "9007199254740993";
    for text in [odd, "9007199254740993.0"] {
        bench.fixture("mixed.parquet").fill("gappy", text).run().unwrap();
        assert_eq!(bench.values::<i64>("gappy")[2], (1 << 53) + 1);
    }
    let singles: ArrayRef = Arc::new(Float32Array::from(vec![Some(1.0), None]));
    let singles = bench.converter().source(bench.parquet("singles", [("v", singles)]));
    for fill in ["16777217", "1e39", "1e999", "1e-50", "True"] {
        assert_refused(singles.clone().fill("v", fill).run(), &["float32", "cannot hold"]);
    }
    singles.fill("v", 0.1).run().unwrap();
    assert_eq!(bench.values::<f32>("v"), [1.0, 0.1]);
    assert_refused(bench.csv("x\n0.5\nNA\n").default_fill(odd).run(), &["float64", "cannot hold"]);

    let records = || bench.fixture("records-*");
    assert_refused(records().fill("x", 16_777_217).run(), &["float32", "cannot hold"]);
    assert_refused(records().pad("gappy", 2).default_fill(0.5).run(), &["int64", "cannot hold"]);
    for filled in [records().fill("gappy", odd), records().default_fill(odd)] {
        filled.run().unwrap();
        assert_eq!(bench.values::<i64>("gappy")[1], (1 << 53) + 1);
    }

    bench.csv("flag,n\ntrue,1\n,2\n").fill("flag", "True").run().unwrap();
    assert_eq!(bench.values::<u8>("flag"), [1, 1]);
}

#[test]
fn a_table_whose_split_lacks_a_category_keeps_its_codes_or_says_so() {
    let bench = Bench::new();
    let listed = Arc::new(StringArray::from(vec!["ant", "bee", "cow"]));
    let kinds = DictionaryArray::<Int8Type>::new(Int8Array::from(vec![0, 2]), listed);
    let batch =
        arrow_array::RecordBatch::try_from_iter([("kind", Arc::new(kinds) as ArrayRef)]).unwrap();
    let mut writer = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    bench.csv(writer.into_inner().unwrap()).run().unwrap();
    assert_eq!(bench.values::<i64>("kind"), [0, 2]);

    let notes = |name| {
        let source = bench.write(name, "kind,n\ncow,1\n");
        bench.converter().source(source).run().unwrap().notes.concat()
    };
    assert_eq!(notes("pets_test-0-of-1.csv"), "");
    assert_eq!(notes("pets_train-0-of-9.csv"), "");
    let said = notes("pets_test-0-of-1.csv");
    assert!(said.contains("pets_train-0-of-9.csv") && said.contains("--vocabularies"), "{said}");
}
