//! Images within tar shards, records and tables.

use std::io::Write;
use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::{
    ArrayRef, BinaryArray, Int64Array, ListArray, RecordBatch, StringArray, StructArray,
};
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions};
use flate2::write::GzEncoder;
use gpufeed::Dataset;
use gpufeed_convert::Converter;

use crate::archive::tar;
use crate::records::{example, field, integers, tfrecord};
use crate::{Bench, assert_left_out, assert_refused, column, fixture};

/// The second is damaged.
fn files() -> [Vec<u8>; 3] {
    let read = |name| std::fs::read(fixture("images").join(name)).unwrap();
    [read("cat/4.png"), read("cat/1.jpg")[..200].to_vec(), read("dog/1.jpg")]
}

/// Checks a source of `files` with the labels 0, 1 and 2 against the same images in a folder.
#[track_caller]
fn assert_as_a_folder(
    bench: &Bench,
    source: Converter,
    [image, label]: [&str; 2],
    names: [&str; 3],
) {
    let source = source.size(4, 6);
    assert_refused(source.clone().run(), &[names[1], "cannot be decoded", "--skip-damaged"]);
    let summary = source.skip_damaged(true).threads(2).run().unwrap();
    assert_left_out(&summary, names[1], "cannot be decoded");
    assert!(!summary.notes.concat().contains("no effect"), "{summary:?}");
    assert_eq!(column(&summary, image).shape, [4, 6, 3]);
    assert_eq!(bench.values::<i64>(label), [0, 2]);
    let kept = Dataset::open(bench.path("out")).unwrap().file_names(0..2).unwrap();
    assert_eq!(kept, [names[0], names[2]].map(std::path::PathBuf::from));

    let plain = Bench::new();
    (0..).zip(files()).for_each(|(row, bytes)| drop(plain.write(&format!("in/{row}.jpg"), bytes)));
    plain.converter().source(plain.path("in")).size(4, 6).skip_damaged(true).run().unwrap();
    assert_eq!(bench.values::<u8>(image), plain.values::<u8>("image"));
}

#[test]
fn tar_shards_may_be_compressed_and_differ_in_their_images_format() {
    let (bench, [first, second, third]) = (Bench::new(), files());
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let later =
        [("b.cls", b"1".to_vec()), ("b.jpg", second), ("c.cls", b"2".to_vec()), ("c.jpg", third)];
    packed.write_all(&tar(later)).unwrap();
    bench.write("shards/0.tar", tar([("a.cls", b"0".to_vec()), ("a.png", first)]));
    bench.write("shards/1.tar.gz", packed.finish().unwrap());
    let names = ["0.tar/a.png", "1.tar.gz/b.jpg", "1.tar.gz/c.jpg"];
    assert_as_a_folder(
        &bench,
        bench.converter().source(bench.path("shards")),
        ["png", "cls"],
        names,
    );
}

#[test]
fn records_have_images_when_asked() {
    let bench = Bench::new();
    let record = |(label, bytes): (i64, Vec<u8>)| {
        example(&[("image", field(1, &field(1, &bytes))), ("label", integers(&[label]))])
    };
    let source =
        bench.converter().source(bench.write("r", tfrecord((0..).zip(files()).map(record))));
    assert_left_out(&source.clone().run().unwrap(), "image", "--images");
    let names = ["r, record 0", "r, record 1", "r, record 2"];
    assert_as_a_folder(&bench, source.images(["image"]), ["image", "label"], names);
}

#[test]
fn tables_have_images_when_asked_and_keep_their_other_columns() {
    let (bench, names) = (Bench::new(), ["a.png", "b.jpg", "c.jpg"]);
    let bytes: ArrayRef = Arc::new(BinaryArray::from_iter_values(files()));
    let paths: ArrayRef = Arc::new(StringArray::from_iter_values(names));
    let image = StructArray::try_from(vec![("bytes", bytes), ("path", paths.clone())]).unwrap();
    let columns: [(_, ArrayRef); 3] = [
        ("name", paths),
        ("image", Arc::new(image)),
        ("label", Arc::new(Int64Array::from_iter_values(0..3))),
    ];
    let batch = RecordBatch::try_from_iter(columns.clone()).unwrap();
    let arrow = |name, compression| {
        let options = IpcWriteOptions::default().try_with_compression(compression).unwrap();
        let mut writer =
            FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
        [batch.slice(0, 1), batch.slice(1, 2)].iter().for_each(|part| writer.write(part).unwrap());
        bench.write(name, writer.into_inner().unwrap())
    };
    let lz4 = Some(CompressionType::LZ4_FRAME);
    for path in [arrow("plain", None), arrow("lz4", lz4), bench.parquet("parquet", columns)] {
        let source = || bench.converter().source(&path);
        assert_left_out(&source().run().unwrap(), "image.bytes", "--images");
        assert_as_a_folder(&bench, source().images(["image"]), ["image", "label"], names);
        assert_eq!(bench.words("name"), ["a.png", "c.jpg"]);
        assert_refused(source().images(["label"]).run(), &["images:", &path.to_string_lossy()]);
        assert_refused(source().images(["photo"]).run(), &["images:", "photo"]);
    }
}

#[test]
fn a_message_counts_the_rows_of_the_images_that_were_skipped() {
    let bench = Bench::new();
    let lists = |last: &[Option<i64>]| -> ArrayRef {
        let rows = [vec![Some(1)], vec![Some(2)], last.to_vec()].map(Some);
        Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(rows))
    };
    let columns: [(_, ArrayRef); 4] = [
        ("image", Arc::new(BinaryArray::from_iter_values(files()))),
        ("label", Arc::new(Int64Array::from(vec![Some(0), Some(1), None]))),
        ("uneven", lists(&[Some(3), Some(4)])),
        ("padded", lists(&[None])),
    ];
    let convert =
        |path| bench.converter().source(path).images(["image"]).size(2, 2).skip_damaged(true);
    let table = convert(bench.parquet("parquet", columns));
    let summary = table.run().unwrap();
    assert_left_out(&summary, "label", "in row 2,");
    assert_left_out(&summary, "uneven", "in row 2;");
    assert_refused(table.pad("padded", 2).run(), &["\"padded\"", "in row 2,"]);

    let record = |(label, bytes): (i64, Vec<u8>)| {
        example(&[("image", field(1, &field(1, &bytes))), ("label", integers(&[label]))])
    };
    let records = convert(bench.write("records", tfrecord((0..).zip(files()).map(record))));
    assert_left_out(&records.missing(["2"]).run().unwrap(), "label", "in row 2,");
}
