//! Compressed forms of what the library reads in place.

use crate::{Bench, assert_left_out, assert_refused, column, fixture};

#[test]
fn tfrecord_shards_share_one_vocabulary() {
    let bench = Bench::new();
    let summary = bench.fixture("records-*").run().unwrap();
    bench.assert_plain();
    assert_eq!(bench.values::<f32>("x"), [0.0, 0.25, 0.5, 0.75, 1.0, 1.25]);
    assert_left_out(&summary, "gappy", "fill");
}

#[test]
fn missing_features_take_their_fill() {
    let bench = Bench::new();
    bench.fixture("records-*").default_fill(0).fill("gappy", -1).run().unwrap();
    assert_eq!(bench.values::<i64>("gappy"), [0, -1, 2, -1, 4, -1]);
    assert_eq!(bench.words("size")[..2], ["large", "-"]);
    bench.fixture("records-*").fill("size", "small").run().unwrap();
    assert_eq!(bench.words("size")[..2], ["large", "small"]);
}

#[test]
fn named_sources_go_side_by_side() {
    let bench = Bench::new();
    let images = bench.converter().named_source("x", fixture("images-idx.gz"));
    let summary = images.clone().named_source("y", fixture("labels-idx.gz")).run().unwrap();
    assert_eq!(column(&summary, "x").shape, [2, 2]);
    assert_eq!(bench.values::<u8>("x"), Vec::from_iter(0..24));
    assert_eq!(bench.values::<u8>("y"), [0, 1, 2, 3, 4, 5]);

    let short = bench.write("short.csv", "y\n1\n");
    assert_refused(images.named_source("y", short).run(), &["gives 1 rows", "gives 6"]);
    let unnamed = bench.fixture("images-idx.gz").source(fixture("labels-idx.gz"));
    assert_refused(unnamed.run(), &["labels-idx.gz: ", "NAME=PATH"]);
}

#[test]
fn a_deflated_npz_gives_its_arrays() {
    let bench = Bench::new();
    bench.fixture("deflated.npz").run().unwrap();
    assert_eq!(bench.values::<u8>("image"), Vec::from_iter(0..24));
    assert_eq!(bench.values::<i64>("n"), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn what_is_not_read_comes_with_the_way_forward() {
    let bench = Bench::new();
    let cases: [(&[u8], _); 4] = [
        (b"\xfd7zXZ\0\0", "unxz"),
        (b"{\"a\": 1, \"b\": 2}\n", "JSON"),
        (b"<!DOCTYPE html>\n", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ];
    for (bytes, words) in cases {
        assert_refused(bench.csv(bytes).run(), &[words]);
    }
    let signed = bench.converter().source("http://127.0.0.1:9/x.csv?signature=hush").run();
    assert_refused(signed, &["http://127.0.0.1:9/x.csv: is an address", "local paths"]);
}

#[test]
fn streams_that_were_joined_are_not_cut_short() {
    let arrow = "../../../tests/fixtures/formats/files/table.arrows";
    for (name, words) in [("records-10.z", "zlib stream"), (arrow, "Arrow stream")] {
        let twice = std::fs::read(fixture(name)).unwrap().repeat(2);
        assert_refused(Bench::new().csv(twice).run(), &[words]);
    }
}

#[test]
fn zarr_and_hdf5_are_named_however_they_are_given() {
    let bench = Bench::new();
    bench.write("two.zarr/.zgroup", "{}");
    bench.write("two.zarr/x/.zarray", "{}");
    bench.write("two.zarr/x/0.0", "1,2\n");
    bench.write("stores/three/zarr.json", "{}");
    bench.write("stores/three/c/0", "1,2\n");
    bench.write("data.h5", b"\x89HDF\r\n\x1a\n\0\0");
    let refusal = |path| bench.converter().source(bench.path(path)).run();
    for path in ["two.zarr", "two.zarr/x", "two.zarr/x/*", "stores"] {
        assert_refused(refusal(path), &["is a Zarr store", "np.save"]);
    }
    for path in ["data.h5", "data.h5/images"] {
        assert_refused(refusal(path), &["data.h5: is HDF5", "h5py"]);
    }
}
