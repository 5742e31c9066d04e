//! Ragged columns, in the files that tests/fixtures/formats/ragged.py wrote.

use std::fs;

use gpufeed::{DType, Dataset, Field, Io, OpenOptions, Scalar, Shuffle, Transform};

use crate::support::*;
use crate::{arrow_shards, fixture, options};

const ARROW: [&str; 2] = ["whole.arrow", "shard-*.arrow"];
const RECORDS: &str = "shard-*.tfrecord";

fn open(options: OpenOptions, name: &str) -> gpufeed::Result<Dataset> {
    options.open(fixture("ragged").join(name))
}

fn asking(column: &str) -> OpenOptions {
    Dataset::options().ragged([column])
}

/// The rows that were written, with what `make` gives for each item.
fn written<T, const N: usize>(make: impl Fn(i32) -> [T; N]) -> Vec<Vec<T>> {
    (0..12).map(|row| (0..row * 3 % 5).flat_map(|at| make(100 * row + at)).collect()).collect()
}

fn pairs() -> Vec<Vec<f32>> {
    written(|item| [item as f32, -item as f32])
}

/// A column's rows, which its lengths and a loader must agree with.
fn rows<T: Scalar>(data: &Dataset, name: &str) -> Vec<Vec<T>> {
    let (values, offsets) = data.lists::<T>(name).unwrap();
    let lengths = Vec::from_iter(offsets.windows(2).map(|pair| (pair[1] - pair[0]) as u32));
    assert_eq!(data.lengths(name).unwrap(), lengths);
    let len = data.fields().find(|field| field.name == name).unwrap().row_len();
    let row = |pair: &[u64]| values[pair[0] as usize * len..pair[1] as usize * len].to_vec();
    let rows: Vec<_> = offsets.windows(2).map(row).collect();
    for (shuffle, io) in [(Shuffle::Full, Io::Map), (Shuffle::Block, Io::Read)] {
        check_delivery(&data.select([name]).unwrap(), &rows, shuffle, io);
    }
    rows
}

fn check_delivery<T: Scalar>(data: &Dataset, rows: &[Vec<T>], shuffle: Shuffle, io: Io) {
    let (name, mut seen) = (&data.fields().next().unwrap().name, Vec::new());
    let builder = on_cpu(data, 5).shuffle(shuffle).io(io).index("#");
    let as_stored = Transform::cast(data.fields().next().unwrap().dtype);
    for batch in &mut builder.transform(name, [as_stored]).build().unwrap() {
        let batch = batch.unwrap();
        let numbers = batch["#"].as_slice::<i64>().unwrap();
        let expected = Vec::from_iter(numbers.iter().flat_map(|&row| rows[row as usize].clone()));
        assert_eq!(batch[&**name].as_bytes().unwrap(), bytemuck::cast_slice::<T, u8>(&expected));
        seen.extend(numbers.iter().map(|&row| row as u64));
    }
    assert!(sorted(seen).into_iter().eq(0..rows.len() as u64));
}

#[test]
fn arrow_lists_give_what_was_written_across_batches_and_shards() {
    for file in ARROW {
        let names = ["ids", "large", "frames", "nested", "odd", "null_rows", "null_items", "equal"];
        let options = Dataset::options().ragged(names).fill("null_items", -1.0);
        let data = open(options.default_pad(2), file).unwrap();
        let fields = Vec::from_iter(data.fields().map(Field::to_string));
        assert_eq!(
            fields[..3],
            ["ids: list of int32", "large: list of uint16", "frames: list of float32[2]"]
        );
        assert_eq!(rows::<i32>(&data, "ids"), written(|item| [item]));
        assert_eq!(rows::<i32>(&data, "null_rows"), written(|item| [item]));
        assert_eq!(rows::<u16>(&data, "large"), written(|item| [item as u16]));
        assert_eq!(rows::<f32>(&data, "frames"), pairs());
        assert_eq!(rows::<f32>(&data, "nested"), pairs());
        assert_eq!(rows::<u8>(&data, "odd"), written(|item| [(item % 2) as u8]));
        let filled = written(|item| [if item % 2 == 1 { -1 } else { item }]);
        assert_eq!(rows::<i32>(&data, "null_items"), filled);
        assert_eq!(rows::<i8>(&data, "equal"), Vec::from_iter((0..12).map(|row| [row; 2])));
        assert_eq!(rows::<i32>(&data.slice(6..7).unwrap(), "ids"), [[600, 601, 602]]);
    }
}

#[test]
fn a_shard_of_nulls_has_empty_rows() {
    let data = arrow_shards(asking("v"), &["nulls", "short-lists"]).unwrap();
    let alone = arrow_shards(asking("v"), &["short-lists"]).unwrap().lengths("v").unwrap();
    assert_eq!(data.lengths("v").unwrap(), [&[0, 0], &alone[..]].concat());
    assert_eq!(data.slice(..2).unwrap().lists::<u8>("v").unwrap(), (vec![], vec![0; 3]));
}

#[test]
fn tfrecord_features_give_what_was_written() {
    let folder = folder();
    let plain = options(&folder).ragged(["ids", "words", "number"]);
    let data = open(plain.vocabulary("words", ["even", "odd"]), RECORDS).unwrap();
    assert_eq!(rows::<i64>(&data, "ids"), written(|item| [i64::from(item)]));
    assert_eq!(rows::<i64>(&data, "words"), written(|item| [i64::from(item % 2)]));
    assert_eq!(rows::<i64>(&data, "number"), Vec::from_iter((0..12).map(|row| [row])));

    let schema = [Field::ragged("frames", DType::F32, [2]), Field::new("ids", DType::U16, [])];
    let data = open(options(&folder).schema(schema).ragged(["ids"]), RECORDS).unwrap();
    assert_eq!(rows::<f32>(&data, "frames"), pairs());
    assert_eq!(rows::<u16>(&data, "ids"), written(|item| [item as u16]));

    let triples = options(&folder).schema([Field::ragged("frames", DType::F32, [3])]);
    let lengths = open(triples, RECORDS).unwrap().lengths("frames");
    assert_refused(lengths, &["shard-0.tfrecord: the record at byte", "items of 3"]);
}

#[test]
fn the_lengths_of_records_are_read_once() {
    let (folder, mut bytes) = (folder(), fs::read(fixture("ragged/shard-0.tfrecord")).unwrap());
    let path = save(&folder, "r", &bytes);
    let data = options(&folder).ragged(["ids"]).open(&path).unwrap();
    let lengths = data.lengths("ids").unwrap();
    bytes[20] ^= 1;
    fs::write(&path, bytes).unwrap();
    assert_eq!(data.lengths("ids").unwrap(), lengths);
    assert_refused(data.lists::<i64>("ids"), &["fails its checksum"]);
}

#[test]
fn a_row_of_megatron_is_a_document_however_many_sentences_it_has() {
    for (file, name) in [("documents", "tokens"), ("sentences.bin", "input_ids")] {
        let data = open(asking(name), file).unwrap();
        assert_eq!(rows::<u16>(&data, name), written(|item| [item as u16]));
    }
}

#[test]
fn lists_that_are_not_asked_for_are_left_out_with_the_advice() {
    let folder = folder();
    for file in [ARROW[0], RECORDS] {
        let data = open(options(&folder), file).unwrap();
        assert_refused(data.select(["ids"]), &["`pad`", "`ragged`"]);
    }
    assert_refused(open(Dataset::options(), "documents"), &["`ragged`", "`seq_len`"]);
}

#[test]
fn what_cannot_be_ragged_is_refused_with_the_cause() {
    let (folder, arrow) = (folder(), ARROW[0]);
    assert_refused(open(asking("text"), arrow), &["\"text\" holds text", "tokenise"]);
    assert_refused(open(asking("words"), arrow), &["tokenise"]);
    assert_refused(
        open(options(&folder).ragged(["words"]), RECORDS),
        &["tokenise", "`vocabulary`"],
    );
    assert_refused(open(asking("number"), arrow), &["ragged: number: int8 is not stored as lists"]);
    assert_refused(open(asking("idz"), arrow), &["ragged:", "no column \"idz\"", "\"ids\""]);
    assert_refused(open(asking("null_items"), arrow), &["has nulls", "`fill`"]);
    assert_refused(open(asking("ids").pad("ids", 3), arrow), &["ragged:", "`pad` too"]);
    assert_refused(open(asking("tokens").seq_len(3), "documents"), &["ragged:", "`seq_len`"]);
    let field = Field::ragged("x", DType::U8, []);
    assert_refused(Dataset::from_bytes(field, [0; 4]), &["declared as ragged", "from_lists"]);
}

#[test]
fn offsets_in_memory_that_cannot_be_are_refused_with_the_row() {
    let from = |offsets: &[u64]| Dataset::from_lists("x", &[], vec![7_u8; 4], offsets.into());
    assert_refused(from(&[0, 3, 2, 4]), &["go backwards at row 1"]);
    assert_refused(from(&[0, 1, 9, 9]), &["4 items", "row 1 runs past"]);
    assert_refused(from(&[]), &["are empty"]);
}

#[test]
fn offsets_in_a_file_that_cannot_be_are_refused_with_the_row() {
    let (folder, whole) = (folder(), fs::read(fixture("ragged/whole.arrow")).unwrap());
    // The first two batches have the same offsets, and those of `ids` come first in each.
    let offsets = [0_i32, 0, 3, 4, 8, 10].map(i32::to_le_bytes).concat();
    let places = (0..whole.len()).filter(|&at| whole[at..].starts_with(&offsets));
    let places = Vec::from_iter(places);
    for (entry, value, row) in
        [(3, 2, "row 7,"), (3, 11, "row 7,"), (5, 99, "row 9,"), (0, -1, "row 5,")]
    {
        let (mut bytes, at) = (whole.clone(), places[places.len() / 2] + 4 * entry);
        bytes[at..at + 4].copy_from_slice(&i32::to_le_bytes(value));
        let (before, path) = (save(&folder, "x.arrow", &whole), folder.path().join("x.arrow"));
        let opened = asking("ids").open(before).unwrap();
        fs::write(&path, bytes).unwrap();
        assert_refused(asking("ids").open(&path), &["x.arrow: is damaged", row]);
        assert_refused(opened.lists::<i32>("ids"), &["x.arrow: is damaged", row]);
    }

    let index = fs::read(fixture("ragged/documents.idx")).unwrap();
    save(&folder, "m.bin", fs::read(fixture("ragged/documents.bin")).unwrap());
    let (starts, marks) = (34 + 4 * 12, 34 + 12 * 12);
    for (at, value, words) in [
        (starts + 8 * 3, 2, "sequence 3 has"),
        (marks + 8 * 5, 2, "row 4 runs from sequence 4 to 2"),
        (marks + 8 * 12, 13, "row 11 runs"),
        (marks + 8 * 12, 11, "11 of its 12 sequences"),
        (26, 14, "too short"),
    ] {
        let mut bytes = index.clone();
        bytes[at] = value;
        assert_refused(
            asking("x").open(save(&folder, "m.idx", bytes)),
            &["m.idx: is damaged", words],
        );
    }
}

#[test]
fn no_garbled_byte_makes_lists_panic() {
    let (folder, mut refusals) = (folder(), 0);
    save(&folder, "x.bin", fs::read(fixture("ragged/sentences.bin")).unwrap());
    let arrow = &["ids", "nested", "odd", "null_rows", "null_items"][..];
    for (file, names, step) in [("sentences.idx", &["ids"][..], 1), ("shard-1.arrow", arrow, 4)] {
        let whole = fs::read(fixture("ragged").join(file)).unwrap();
        for at in (0..whole.len()).step_by(step) {
            let mut bytes = whole.clone();
            bytes[at + at / 8 % step] ^= [0x04, 0xff][at / 4 % 2];
            let options = Dataset::options().ragged(names.to_vec()).default_fill(0.0);
            let read = options.open(save(&folder, "x.idx", bytes)).and_then(|data| {
                names.iter().try_for_each(|name| data.lists_bytes(name).map(drop))
            });
            refusals += usize::from(read.is_err());
        }
    }
    assert!(refusals > 500, "{refusals}");
}

#[test]
fn a_mapped_shard_that_is_cut_after_it_was_read_gives_no_rows_of_zeros() {
    let folder = folder();
    for (shard, ending) in (0..4).flat_map(|shard| [(shard, "idx"), (shard, "bin")]) {
        let bytes = fs::read(fixture(&format!("ragged/documents.{ending}"))).unwrap();
        save(&folder, &format!("{shard}.{ending}"), bytes);
    }
    let data = asking("ids").open(folder.path().join("*.idx")).unwrap();
    let builder = on_cpu(&data, 48).shuffle(Shuffle::Full).io(Io::Map).threads(1).prefetch(1);
    let mut loader = builder.build().unwrap();
    loader.next_batch().unwrap().unwrap();
    let cut = fs::File::options().write(true).open(folder.path().join("2.bin")).unwrap();
    cut.set_len(10).unwrap();
    // Batches that were made before the cut may still arrive, and they are whole.
    let whole: i64 = 4 * written(|item| [i64::from(item)]).concat().iter().sum::<i64>();
    let outcome = (0..1000).try_for_each(|_| {
        if let Some(batch) = loader.next_batch()? {
            assert_eq!(batch["ids"].as_slice::<i64>()?.iter().sum::<i64>(), whole);
        }
        Ok(())
    });
    assert_refused(outcome, &["2.bin", "fewer now"]);
}
