//! The converter and the library take a file for the same thing.

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_ipc::writer::FileWriter;
use arrow_schema::DataType;
use gpufeed::Dataset;

use crate::{Bench, assert_refused, fixture};

#[track_caller]
fn assert_not_opened(bench: &Bench, bytes: &[u8], words: &str) {
    let message = Dataset::open(bench.write("unnamed", bytes)).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_header_that_spells_a_magic_number_is_text() {
    for name in ["PAR1", "PARE", "FEA1", "TNTIDX", "BZh9", "x^2"] {
        let (bench, text) = (Bench::new(), format!("{name},n\n1,2\n3,4\n"));
        bench.csv(&text).run().unwrap();
        assert_eq!(bench.values::<i64>("n"), [2, 4], "{name}");
        assert_not_opened(&bench, text.as_bytes(), "is text, such as CSV");
    }
}

#[test]
fn a_length_that_spells_a_magic_number_is_a_length() {
    // These are the marks of UTF-16, gzip, JPEG and zlib.
    for len in [0xfeff_usize, 0xfffe, 0x08_8b1f, 0xff_d8ff, 0x0178] {
        let mut header = br#"{"n":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}}"#.to_vec();
        header.resize(len, b' ');
        let bench = Bench::new();
        bench.csv([&len.to_le_bytes()[..], &header, &[7, 9]].concat()).run().unwrap();
        assert_eq!(bench.values::<u8>("n"), [7, 9], "{len:x}");
    }
}

#[test]
fn an_array_whose_values_spell_the_mark_of_tar_is_an_array() {
    let mut values = [1; 300];
    values[249..254].copy_from_slice(b"ustar");
    let idx = [&[0, 0, 8, 1][..], &300_u32.to_be_bytes(), &values].concat();
    let bench = Bench::new();
    bench.converter().named_source("n", bench.write("idx", idx)).run().unwrap();
    assert_eq!(bench.values::<u8>("n"), values);
}

#[test]
fn what_neither_reads_is_named_by_both() {
    let tar = [&b"a"[..], &[0; 256], b"ustar\0"].concat();
    let cases: [(&[u8], _); 8] = [
        (b"{\"a\": 1}\n", "JSON"),
        (b"<!DOCTYPE html>\n", "web page"),
        (b"PARE\x15\0\x15\0", "encrypted Parquet"),
        (b"\x04\x22\x4d\x18\x64", "lz4"),
        (b"BZh91AY&SY", "bzip2"),
        (b"\xd0\xcf\x11\xe0\xa1", "Excel"),
        (b"\x80\x04\x95\x20\0\0\0\0", "pickle"),
        (&tar, "tar headers"),
    ];
    for (bytes, words) in cases {
        let bench = Bench::new();
        assert_refused(bench.csv(bytes).run(), &[words]);
        assert_not_opened(&bench, bytes, words);
    }
}

#[test]
fn the_library_sends_any_text_to_the_converter() {
    let bench = Bench::new();
    assert_not_opened(&bench, &std::fs::read(fixture("pandas-utf16.tsv")).unwrap(), "is text");
    assert_not_opened(&bench, b"name,count\na,1\n\x1a", "is text");
}

#[test]
fn arrow_numbers_keep_the_type_that_they_have_in_place() {
    use DataType::*;
    let integers = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];
    let types = integers.into_iter().chain([Boolean, Float16, Float32, Float64]);
    let column = |it: DataType| -> (_, ArrayRef) { (it.to_string(), new_null_array(&it, 2)) };
    let batch = RecordBatch::try_from_iter(types.map(column)).unwrap();
    let mut writer = FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    let bench = Bench::new();
    let path = bench.write("numbers.arrow", writer.into_inner().unwrap());
    bench.converter().source(&path).default_fill(0).run().unwrap();

    let in_place = Dataset::options().default_fill(0.0).open(path).unwrap();
    let converted = Dataset::open(bench.path("out")).unwrap();
    assert_eq!(in_place.fields().len(), 12);
    assert!(in_place.fields().all(|field| converted.fields().any(|other| other == field)));
}

#[test]
fn a_saved_split_gives_its_listed_files_and_no_cache() {
    let (bench, saved) = (Bench::new(), fixture("../../../tests/fixtures/formats/files/hf"));
    let summary = bench.converter().source(saved.join("train")).run().unwrap();
    assert_eq!(summary.rows, Dataset::open(saved.join("train")).unwrap().len());
    assert_refused(bench.converter().source(saved).run(), &["holds splits"]);
}

#[test]
fn another_programs_state_file_does_not_hide_the_shards() {
    let bench = Bench::new();
    bench.write("in/state.json", "{\"step\": 3}");
    bench.write("in/part.csv", "n\n1\n2\n");
    assert_eq!(bench.converter().source(bench.path("in")).run().unwrap().rows, 2);
}
