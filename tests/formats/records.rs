use gpufeed::{DType, Dataset, Field, OpenOptions, Result, Scalar};

use crate::numbered::*;
use crate::options;
use crate::support::*;
use crate::writer::*;

/// The column `v` of these records.
fn column<T: Scalar>(
    records: impl IntoIterator<Item = Vec<u8>>,
    settings: impl FnOnce(OpenOptions) -> OpenOptions,
) -> Result<Vec<T>> {
    let folder = folder();
    let data = settings(options(&folder)).open(save(&folder, "r.tfrecord", tfrecord(records)))?;
    let batch = on_cpu(&data.select(["v"])?, 10_000).build()?.next_batch()?;
    batch.unwrap()["v"].to_vec()
}

fn one(feature: Vec<u8>) -> Vec<u8> {
    example(&[("v", feature)])
}

#[test]
fn lists_may_be_unpacked_or_split() {
    let unpacked =
        field(2, &[&[0x0d][..], &1_f32.to_le_bytes(), &[0x0d], &2_f32.to_le_bytes()].concat());
    let split = [floats(&[3.0]), floats(&[4.0])].concat();
    assert_eq!(
        column::<f32>([one(unpacked), one(split)], |same| same).unwrap(),
        [1.0, 2.0, 3.0, 4.0]
    );
    let mixed = field(3, &[&[0x08, 0xac, 0x02][..], &field(1, &[5, 6])].concat());
    assert_eq!(column::<i64>([one(mixed)], |same| same).unwrap(), [300, 5, 6]);
}

#[test]
fn the_last_entry_of_a_key_counts_and_its_value_may_come_first() {
    let twice = example(&[("v", floats(&[1.0, 1.0])), ("v", floats(&[2.0]))]);
    let backwards = field(1, &field(1, &[field(2, &floats(&[3.0])), field(1, b"v")].concat()));
    assert_eq!(column::<f32>([twice, backwards], |same| same).unwrap(), [2.0, 3.0]);
}

#[test]
fn an_odd_record_that_the_survey_missed_is_an_error_with_its_offset() {
    let records = |odd: &[u8]| {
        (0..1500)
            .map(|row| one(if row == 1400 { odd.into() } else { floats(&[1.0]) }))
            .collect::<Vec<_>>()
    };
    let at = format!("byte {}", 1400 * tfrecord([one(floats(&[1.0]))]).len());
    let odd: [(&[u8], _); 3] =
        [(&[], "`fill`"), (&floats(&[1.0, 2.0]), "`pad`"), (&strings(&["a"]), "a string")];
    for (feature, words) in odd {
        assert_refused(column::<f32>(records(feature), |same| same), &["r.tfrecord", &at, words]);
    }
    let filled = column::<f32>(records(&[]), |to| to.default_fill(f64::NAN)).unwrap();
    assert!(filled[1400].is_nan() && filled[1399] == 1.0);
}

#[test]
fn a_value_that_its_type_lacks_is_never_changed_to_fit() {
    let declared = |to: OpenOptions| to.schema([Field::new("v", DType::U8, [])]);
    assert_refused(column::<u8>([one(integers(&[256]))], declared), &["256", "uint8"]);
    assert_refused(column::<u8>([one(floats(&[0.5]))], declared), &["0.5", "uint8"]);
    let half = |to: OpenOptions| to.schema([Field::new("v", DType::F16, [])]);
    assert_refused(column::<gpufeed::f16>([one(floats(&[1e6]))], half), &["1000000", "float16"]);
    let gap = || [one(integers(&[1])), one(Vec::new())];
    assert_refused(column::<i64>(gap(), |to| to.fill("v", f64::NAN)), &["fill", "NaN", "int64"]);
    assert_refused(column::<i64>(gap(), |to| to.default_fill(f64::NAN)), &["missing values"]);
}

#[test]
fn a_string_outside_the_vocabulary_is_named() {
    let records = || [one(strings(&["b", "a"])), one(strings(&["a", "zebra"]))];
    let known = |to: OpenOptions| to.vocabulary("v", ["a", "b"]);
    assert_refused(
        column::<i64>(records(), |to| known(to).default_fill(0.0)),
        &["\"zebra\"", "vocabulary"],
    );
    assert_eq!(column::<i64>(records(), |to| known(to).fill("v", 2.0)).unwrap(), [1, 0, 0, 2]);
    assert_refused(column::<i64>(records(), |to| to.vocabulary("v", ["a", "a"])), &["twice"]);
    let gap = || [one(strings(&["b"])), one(Vec::new())];
    assert_refused(column::<i64>(gap(), |to| known(to).default_fill(0.0)), &["by its name"]);
    assert_eq!(column::<i64>(gap(), |to| known(to).default_fill(-1.0)).unwrap(), [1, -1]);
}

#[test]
fn strings_are_padded_as_bytes() {
    let records = [one(strings(&["a"])), one(strings(&["long"]))];
    assert_eq!(column::<u8>(records, |to| to.pad("v", 3)).unwrap(), b"a\0\0lon");
}

#[test]
fn a_column_that_is_not_chosen_is_not_decoded() {
    let folder = folder();
    let path = save(
        &folder,
        "r.tfrecord",
        tfrecord([example(&[("v", integers(&[7])), ("w", strings(&["?"]))])]),
    );
    let data = options(&folder).vocabulary("w", ["a"]).open(path).unwrap();
    let first = |data: &Dataset| on_cpu(data, 1).build()?.next_batch().map(drop);
    assert_refused(first(&data), &["vocabulary"]);
    first(&data.select(["v"]).unwrap()).unwrap();
}

#[test]
fn the_shard_that_differs_is_named() {
    let folder = folder();
    let shard = |name, v, w| {
        save(&folder, name, tfrecord([example(&[("v", v), ("w", w), ("y", integers(&[1]))])]))
    };
    let a = shard("a", floats(&[1.0]), floats(&[1.0]));
    let b = shard("b", integers(&[2]), floats(&[1.0, 2.0]));
    assert_refused(
        options(&folder).open_files([&a, &b]),
        &["/b: holds integers in \"v\"", "/a holds floats"],
    );
    assert_refused(
        options(&folder).columns(["w"]).open_files([&a, &b]),
        &["/b: column \"w\"", "1 to 2"],
    );
    let data =
        options(&folder).schema([Field::new("v", DType::F32, [])]).open_files([&a, &b]).unwrap();
    let batch = on_cpu(&data, 2).build().unwrap().next_batch().unwrap().unwrap();
    assert_eq!(batch["v"].as_slice::<f32>().unwrap(), [1.0, 2.0]);
}

#[test]
fn a_corrupt_record_is_an_error_with_file_and_offset() {
    let (folder, whole) = (folder(), numbered_records(0..3, 4));
    let size = whole.len() / 3;
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    let second = format!("byte {size}");
    for (bytes, words) in [
        (flipped(size + 1), "length that fails"),
        (flipped(size + 20), "fails its checksum"),
        (whole[..size + 5].into(), "cut off"),
        (whole[..2 * size - 1].into(), "cut off"),
        ([&whole[..size], &tfrecord([b"plain text".into()])].concat(), "not a tf.train.Example"),
    ] {
        assert_refused(options(&folder).open(save(&folder, "r", bytes)), &["/r: ", &second, words]);
    }
    // Checksums are verified again as records are read.
    let data = options(&folder).open(save(&folder, "r", &whole)).unwrap();
    save(&folder, "r", flipped(size + 20));
    assert_refused(
        on_cpu(&data, 3).build().unwrap().next_batch().map(drop),
        &["/r: ", &second, "checksum"],
    );
}
