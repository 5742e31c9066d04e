//! Shards that differ in their types or their features, and partitions.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::*;
use arrow_schema::DataType;
use flate2::write::GzEncoder;
use gpufeed::DType;
use gpufeed_convert::Converter;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::records::{example, floats, integers, strings, tfrecord};
use crate::{Bench, assert_left_out, assert_refused, column};

type Feature<'a> = (&'a str, Vec<u8>);

fn ints(values: &[Option<i64>]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

fn reals(values: &[f64]) -> ArrayRef {
    Arc::new(Float64Array::from(values.to_vec()))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

impl Bench {
    /// Parquet shards of the one column `v`.
    fn shards(&self, parts: impl IntoIterator<Item = ArrayRef>) -> Converter {
        let shard = |(part, n)| self.parquet(&format!("{n}.parquet"), [("v", part)]);
        parts.into_iter().zip(0..).map(shard).fold(self.converter(), Converter::source)
    }

    fn records(&self, shards: &[&[&[Feature]]]) -> Converter {
        let shard = |(rows, n): (&&[&[_]], _)| {
            self.write(&format!("{n}.gz"), gzip(&tfrecord(rows.iter().map(|row| example(row)))))
        };
        shards.iter().zip(0..).map(shard).fold(self.converter(), Converter::source)
    }

    /// A file as Spark writes it, from days since 1970 and nanoseconds into them.
    fn int96(&self, name: &str, times: &[(i32, u32)]) -> PathBuf {
        let schema = Arc::new(parse_message_type("message m { required int96 at; }").unwrap());
        let mut file = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
        let mut group = file.next_row_group().unwrap();
        let mut chunk = group.next_column().unwrap().unwrap();
        let value =
            |&(day, into): &(i32, u32)| Int96::from(vec![into, 0, (day + 2_440_588) as u32]);
        let values = Vec::from_iter(times.iter().map(value));
        chunk.typed::<Int96Type>().write_batch(&values, None, None).unwrap();
        chunk.close().unwrap();
        group.close().unwrap();
        self.write(name, file.into_inner().unwrap())
    }
}

#[test]
fn a_shard_of_nulls_takes_the_type_of_the_others_wherever_it_comes() {
    let bench = Bench::new();
    for data_type in [DataType::Null, DataType::Int32, DataType::Utf8] {
        let nulls = || new_null_array(&data_type, 1);
        let summary = bench.shards([nulls(), reals(&[1.5]), nulls()]).run().unwrap();
        assert_eq!((bench.text("v"), column(&summary, "v").missing), ("[NaN, 1.5, NaN]".into(), 2));
    }
    let words: ArrayRef = Arc::new(StringArray::from(vec!["a"]));
    bench.shards([new_null_array(&DataType::Float64, 1), words]).run().unwrap();
    assert_eq!(bench.words("v"), ["-", "a"]);

    let nulls = || new_null_array(&DataType::Null, 1);
    let lists = ListArray::from_iter_primitive::<Int64Type, _, _>([Some([Some(7)])]);
    bench.shards([nulls(), Arc::new(lists)]).pad("v", 2).run().unwrap();
    assert_eq!([bench.values::<i64>("v"), bench.values("v_length")], [&[0, 0, 7, 0][..], &[0, 1]]);
    let point = StructArray::try_from(vec![("x", reals(&[0.5]))]).unwrap();
    bench.shards([nulls(), Arc::new(point), nulls()]).run().unwrap();
    assert_eq!(bench.text("v.x"), "[NaN, 0.5, NaN]");
    assert_refused(bench.shards([nulls(), ints(&[Some(1)])]).run(), &["--fill v=0"]);
    assert_refused(bench.shards([nulls(), nulls()]).run(), &["only nulls"]);
}

#[test]
fn shards_take_the_type_that_holds_the_others_values() {
    let bench = Bench::new();
    let summary = bench.shards([ints(&[Some(1), None]), reals(&[2.5]), ints(&[Some(3)])]).run();
    assert_eq!(bench.text("v"), "[1.0, NaN, 2.5, 3.0]");
    assert!(summary.unwrap().notes[0].contains("is int64 in some shards, and became float64"));
    bench.shards([Arc::new(UInt8Array::from(vec![255])), ints(&[Some(-1)])]).run().unwrap();
    assert_eq!(bench.values::<i64>("v"), [255, -1]);

    let seconds = Arc::new(TimestampMillisecondArray::from(vec![2]));
    let finer = || Arc::new(TimestampNanosecondArray::from(vec![5])) as ArrayRef;
    bench.shards([seconds, finer()]).run().unwrap();
    assert_eq!(bench.values::<i64>("v"), [2_000_000, 5]);

    let far = Arc::new(TimestampMillisecondArray::from(vec![253_402_214_400_000]));
    assert_refused(bench.shards([far, finer()]).run(), &["cannot hold the value 253402214400000"]);
    let large = ints(&[Some((1 << 53) + 1)]);
    assert_refused(bench.shards([large, reals(&[0.5])]).run(), &["0.parquet", "9007199254740993"]);
}

#[test]
fn rows_that_were_written_are_widened_for_a_later_shard() {
    let bench = Bench::new();
    let idx = |name, kind, rows: u32, bytes: &[u8]| {
        bench.write(name, gzip(&[&[0, 0, kind, 1], &rows.to_be_bytes(), bytes].concat()))
    };
    let narrow = idx("0.gz", 8, 1_100_000, &[200; 1_100_000]);
    let wide = idx("1.gz", 0xb, 1, &(-300_i16).to_be_bytes());
    bench.converter().source(narrow).source(wide).source(idx("2.gz", 8, 1, &[7])).run().unwrap();
    assert_eq!(bench.values::<i16>("data"), [vec![200; 1_100_000], vec![-300, 7]].concat());
}

#[test]
fn int96_dates_that_nanoseconds_cannot_hold_are_microseconds_in_every_shard() {
    const DAY: i64 = 86_400_000_000;
    let bench = Bench::new();
    let near = || bench.converter().source(bench.int96("near", &[(1, 3001)]));
    near().run().unwrap();
    assert_eq!(bench.values::<i64>("at"), [DAY * 1000 + 3001]);

    let last = bench.converter().source(bench.int96("last", &[(106_751, 0)]));
    assert!(last.run().unwrap().notes.is_empty());
    bench.converter().source(bench.int96("next", &[(106_752, 0)])).run().unwrap();
    assert_eq!(bench.values::<i64>("at"), [106_752 * DAY]);

    // These are 9999-12-31 and 0001-01-01.
    let summary =
        near().source(bench.int96("far", &[(2_932_896, 0), (-719_162, 0)])).run().unwrap();
    assert_eq!(bench.values::<i64>("at"), [DAY + 3, 2_932_896 * DAY, -719_162 * DAY]);
    assert_eq!(column(&summary, "at").meaning.as_deref(), Some("microseconds since 1970"));
    assert!(summary.notes[0].contains("INT96"));
    let beyond = bench.converter().source(bench.int96("beyond", &[(200_000_000, 0)]));
    assert_refused(beyond.run(), &["\"at\"", "out of range"]);
}

#[test]
fn a_compressed_shard_of_records_may_lack_a_feature() {
    let bench = Bench::new();
    let (n, valueless) = (|n| ("n", integers(&[n])), ("age", Vec::new()));
    let whole =
        [n(1), ("age", integers(&[30])), ("pet", strings(&["cat"])), ("seen", floats(&[1.0, 2.0]))];
    let shards = bench.records(&[&[&[n(0)]], &[&whole], &[&[n(2), valueless]]]);
    let summary = shards.run().unwrap();
    assert_left_out(&summary, "age", "--fill age=0");
    assert_eq!(bench.words("pet"), ["-", "cat", "-"]);
    assert!(summary.notes[0].contains("\"pet\" is in no record of some shards"));

    shards.clone().columns(["age", "seen"]).fill("age", -1).pad("seen", 3).run().unwrap();
    assert_eq!(bench.values::<i64>("age"), [-1, 30, -1]);
    assert_eq!(bench.values::<f32>("seen"), [0.0, 0.0, 0.0, 1.0, 2.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(bench.values::<i64>("seen_length"), [0, 2, 0]);
    assert_refused(shards.fill("ages", 0).run(), &["no column \"ages\"", "\"age\""]);
}

#[test]
fn text_keeps_its_gaps_beside_a_feature_with_the_name_of_lengths() {
    let bench = Bench::new();
    let short = [("ids", integers(&[1])), ("ids_length", integers(&[1]))];
    let long =
        [("ids", integers(&[1, 2])), ("ids_length", integers(&[2])), ("pet", strings(&["cat"]))];
    bench.records(&[&[&short, &long], &[&long, &short]]).run().unwrap();
    assert_eq!(bench.words("pet"), ["-", "cat", "cat", "-"]);
}

#[test]
fn the_limit_on_categories_is_named_for_records() {
    let bench = Bench::new();
    let row = |id, name| [("id", strings(&[id])), ("name", strings(&[name]))];
    let records = bench.records(&[&[&row("a1", "Al"), &row("a2", "Bea")]]);
    let summary = records.max_categories(1).run().unwrap();
    assert_left_out(&summary, "name", "raise --max-categories");
    assert!(summary.notes[0].contains("\"id\" was kept as bytes"), "{summary:?}");
}

#[test]
fn partitions_are_columns_however_their_shards_are_given() {
    let bench = Bench::new();
    let folders = ["year=2023/city=New%20York", "year=2024/city=__HIVE_DEFAULT_PARTITION__"];
    let file = |name: &str, ending| format!("lr=0.1/{ending}/{name}/0.{ending}");
    let files = folders.map(|it| bench.parquet(&file(it, "parquet"), [("v", reals(&[1.0, 2.0]))]));
    folders.iter().for_each(|it| drop(bench.write(&file(it, "csv"), "v\n1.0\n2.0\n")));
    let at = |path| bench.converter().source(bench.path(path));
    let listed = files.iter().fold(bench.converter(), Converter::source);
    for converter in [at("lr=0.1/parquet"), at("lr=0.1/csv"), at("lr=0.1/csv/*/*/*.csv"), listed] {
        assert_eq!(converter.run().unwrap().columns.len(), 3);
        assert_eq!(bench.values::<i64>("year"), [2023, 2023, 2024, 2024]);
        assert_eq!(bench.words("city"), ["New York", "New York", "-", "-"]);
    }
    at("lr=0.1/parquet").columns(["year"]).categories(["year"]).run().unwrap();
    assert_eq!(bench.words("year"), ["2023", "2023", "2024", "2024"]);
    assert_eq!(bench.converter().source(&files[0]).run().unwrap().columns.len(), 1);

    bench.write("both/k=1/0.csv", "k,v\n1.5,2\n");
    assert_eq!(column(&at("both").run().unwrap(), "k").dtype, DType::F64);
}

#[test]
fn a_partition_has_one_code_in_every_split() {
    for (train, val) in [("train", "val"), ("split=train", "split=test")] {
        let bench = Bench::new();
        let add = |split, label| bench.write(&format!("{split}/n=1/label={label}/0.csv"), "v\n1\n");
        let run = |split| bench.converter().source(bench.path(split)).run().unwrap().notes;
        ["7", "ant", "bee"].into_iter().for_each(|label| drop(add(train, label)));
        add(val, "7");
        run(val);
        assert_eq!(bench.values::<i64>("label"), [0], "7 is a category, as in training");
        add(val, "bee");
        let notes = run(val);
        assert!(notes.len() == 1 && notes[0].contains("has the codes of"), "{notes:?}");
        assert_eq!([bench.values::<i64>("label"), bench.values("n")], [[0, 2], [1, 1]]);
        assert!(run(train).is_empty());

        add("other", "bee");
        assert!(run("other").concat().contains("--vocabularies"));
        let marked = bench.converter().source(bench.path(val)).missing(["ant"]).run().unwrap();
        assert!(marked.notes.concat().contains("follow this split's own categories"));
    }
}

#[test]
fn partitions_that_differ_stay_apart() {
    let convert = |values: &[&str]| {
        let bench = Bench::new();
        values.iter().for_each(|it| drop(bench.write(&format!("p/zip={it}/0.csv"), "v\n1\n")));
        let notes = bench.converter().source(bench.path("p")).run().unwrap().notes.concat();
        (bench, notes)
    };
    for values in [["007", "01", "1"], ["1.1", "1.10", "2"]] {
        let (bench, notes) = convert(&values);
        let mut words = bench.words("zip");
        words.sort();
        assert!(words == values && notes.contains("became categories"), "{words:?} {notes}");
    }
    let (bench, notes) = convert(&["007", "12"]);
    assert!(bench.values::<i64>("zip") == [7, 12] && notes.contains("--categories zip"), "{notes}");
    let (bench, notes) = convert(&["01", "12"]);
    assert_eq!((bench.values::<i64>("zip"), notes), (vec![1, 12], String::new()));
}

#[test]
fn arrays_share_a_type_in_any_order_and_may_have_no_rows() {
    let bench = Bench::new();
    let npy = |name: &str, kind: &str, rows: usize, bytes: &[u8]| {
        let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({rows},), }}");
        bench.write(
            name,
            [b"\x93NUMPY\x01\0\x76\0", format!("{header:117}\n").as_bytes(), bytes].concat(),
        )
    };
    let empty = || npy("0.npy", "<f8", 0, &[]);
    let shards = [empty(), npy("1.npy", "|i1", 1, &[255]), npy("2.npy", "|u1", 1, &[255])];
    let narrow = shards.iter().fold(bench.converter(), Converter::source);
    assert!(narrow.run().unwrap().notes.concat().contains("0.npy has no rows"));
    assert_eq!(bench.values::<i16>("data"), [-1, 255]);
    let wide = narrow.source(npy("3.npy", "<i4", 1, &70_000_i32.to_le_bytes()));
    let notes = wide.run().unwrap().notes.concat();
    assert!(notes.contains("became int32") && !notes.contains("became int16"), "{notes}");
    assert_eq!(bench.values::<i32>("data"), [-1, 255, 70_000]);

    let unsigned = bench.converter().source(&shards[1]).source(npy("4.npy", "<u8", 1, &[1; 8]));
    assert_refused(unsigned.run(), &["4.npy", "uint64", "int8"]);
    let rowless = bench.converter().source(empty()).source(npy("5.npy", "<i8", 0, &[]));
    assert_refused(rowless.run(), &["0.npy", "no rows"]);
}
