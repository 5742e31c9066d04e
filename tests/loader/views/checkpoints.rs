//! A checkpoint knows how its view was made.

use gpufeed::{Dataset, LongDocuments, PackOptions, Windows};

use crate::support::*;

#[track_caller]
fn assert_told_apart(make: impl Fn(bool) -> gpufeed::Result<Dataset>, parts: &[&str]) {
    let loader = |is_other| on_cpu(&make(is_other).unwrap(), 1).build().unwrap();
    let checkpoint = gpufeed::Checkpoint::from_json(&loader(false).checkpoint().to_json()).unwrap();
    loader(false).restore(&checkpoint).unwrap();
    assert_refused(loader(true).restore(&checkpoint), parts);
}

#[test]
fn another_mask_list_or_concat_is_named() {
    let data = numbered(10, 1);
    let every_other = |is_odd| data.filter((0..10).map(|row| (row % 2 == 1) == is_odd));
    assert_told_apart(every_other, &["a filter whose mask", "keeps 5 rows"]);
    assert_told_apart(
        |other| data.filter((0..10).map(|row| row > 3 || other)),
        &["keeps 6", "keeps 10"],
    );
    assert_told_apart(
        |other| data.take(if other { [1, 2] } else { [2, 1] }),
        &["a take of a list"],
    );
    assert_told_apart(
        |other| if other { Ok(data.clone()) } else { data.take(0..10) },
        &["no further choice"],
    );
    assert_told_apart(
        |other| Dataset::concat([&data, &every_other(other)?]),
        &["a filter whose mask"],
    );
    let small = numbered(3, 1);
    let swapped = |other| Dataset::concat(if other { [&small, &data] } else { [&data, &small] });
    assert_told_apart(swapped, &["a part of a concat", "10 of 10", "3 of 3"]);
}

#[test]
fn other_windows_are_named() {
    let data = numbered(10, 1);
    let shifted = |other: bool| {
        let start = u64::from(other);
        data.windows(&Windows::new([("past", "y", start..start + 2), ("future", "y", 3..4)]))
    };
    assert_told_apart(shifted, &["past = y[0..2]", "past = y[1..3]"]);
    let grouped = |other: bool| {
        let ids = (0..10).map(|row| u8::from(row < 4 + u8::from(other))).collect();
        let data = data.clone().join(Dataset::from_vec("id", &[], ids)?)?;
        data.windows(&Windows::new([("past", "y", 0..2)]).groups("id"))
    };
    assert_told_apart(grouped, &["over 2 series"]);
}

#[test]
fn other_packs_are_named() {
    let documents = |end| Dataset::from_lists("ids", &[], vec![1_i32; 9], vec![0, end, 9]);
    assert_told_apart(
        |other| documents(4)?.pack("ids", 6 + u32::from(other)),
        &["of 6 tokens", "of 7 tokens"],
    );
    assert_told_apart(
        |other| documents(4 + u64::from(other))?.pack("ids", 6),
        &["documents' lengths"],
    );
    let long = |other| if other { LongDocuments::Truncate } else { LongDocuments::Split };
    let packed = |other| documents(4)?.pack("ids", PackOptions::new(4).long(long(other)));
    assert_told_apart(packed, &["long=split", "long=truncate"]);
}

#[test]
fn slices_and_splits_are_stored_as_they_always_were() {
    let data = numbered(10, 1).slice(2..).unwrap().split(0.25, 7).unwrap().1;
    let json = on_cpu(&data, 1).build().unwrap().checkpoint().to_json();
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let subset = serde_json::json!([
        {"slice": {"start": 2, "end": 10}},
        {"split": {"block_rows": 1, "held_out": 2, "seed": 7, "validation": true}},
    ]);
    assert_eq!((&json["version"], &json["dataset"]["subset"]), (&1.into(), &subset));
}
