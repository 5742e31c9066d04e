//! The defaults and the orders, which must be the same in every release.

use gpufeed::{DType, Dataset, Field, LoaderBuilder, Shuffle, Windows};

use super::{Chunked, chunked, in_chunks};
use crate::pinned::Imagined;
use crate::support::lists::{documents, lengths};
use crate::support::pinned::{assert_pinned, summary};
use crate::support::{assert_says, numbered, on_cpu};

fn settings(builder: &LoaderBuilder) -> String {
    let plan = builder.clone().memory_limit(1 << 44).plan().unwrap();
    format!("{} lanes of {}", plan.lanes, plan.block_rows)
}

/// The settings, and the row numbers of the first two epochs.
fn described(builder: LoaderBuilder) -> String {
    let mut loader = builder.clone().index("row").build().unwrap();
    let count = 2 * loader.len() as usize;
    let rows =
        loader.repeat().take(count).flat_map(|it| it.unwrap()["row"].to_vec::<i64>().unwrap());
    format!("{}, {}", settings(&builder), summary(&Vec::from_iter(rows.map(|row| row as u64))))
}

#[test]
fn the_defaults_follow_from_the_chunks_of_the_opened_columns() {
    let mut lines = Vec::new();
    for (rows, row_bytes, chunk_rows) in [
        (50, 8, 1),
        (1 << 33, 8, 1),
        (60_000, 784, 300),
        (64_000, 784, 1000),
        (64_001, 784, 1000),
        (10_000_000, 2000, 131),
        (1_281_167, 150_528, 64),
        (1_281_167, 150_528, 1000),
    ] {
        let fields = vec![Field::new("x", DType::U8, [row_bytes]), Field::new("y", DType::U64, [])];
        let data = Dataset::from_source(Chunked(Imagined { rows, fields }, chunk_rows)).unwrap();
        let usual = settings(&in_chunks(&data, 1));
        assert_eq!(settings(&in_chunks(&data.select(["y"]).unwrap(), 1)), usual);
        assert_eq!(settings(&in_chunks(&data.stack("s", ["x"]).unwrap(), 1)), usual);
        let given = settings(&in_chunks(&data, 1).lanes(6));
        lines.push(format!(
            "{rows} rows of {row_bytes} bytes in chunks of {chunk_rows}: {usual}, or {given}"
        ));
    }
    assert_pinned("chunk-defaults", &lines);
}

#[test]
fn a_seed_gives_the_same_order_through_each_view() {
    let (all, other) = (chunked(3000, 70), chunked(200, 9));
    let views = [
        ("no chunks", numbered(3000, 1)),
        ("all", all.clone()),
        ("slice", all.slice(37..2900).unwrap()),
        ("split", all.split(0.2, 1).unwrap().0),
        ("filter", all.filter((0..3000).map(|row| row % 200 < 90)).unwrap()),
        ("take", all.take((0..3000).rev()).unwrap()),
        ("concat", Dataset::concat([&all, &other]).unwrap()),
        ("mix", Dataset::mix([&all, &other], Some(&[0.6, 0.4]), Some(2000)).unwrap()),
        ("windows", all.windows(&Windows::new([("past", "x", 0..4)]).stride(3)).unwrap()),
        (
            "pack",
            all.clone().join(documents("ids", &lengths(3000))).unwrap().pack("ids", 32).unwrap(),
        ),
    ];
    let mut lines = Vec::new();
    for (name, view) in views {
        let builder = in_chunks(&view, 500);
        lines.push(format!("{name}: {}", described(builder.clone())));
        lines.push(format!("{name}: {}", described(builder.lanes(5).block_rows(24))));
    }
    let bucketed = in_chunks(&all, 10).block_rows(24).bucket_by("y");
    lines.push(format!("bucket_by: {}", described(bucketed)));
    assert_pinned("chunk-orders", &lines);
}

#[test]
fn true_keeps_its_meaning_for_a_source_with_chunks_unless_it_is_marked() {
    let shuffle = |data: &Dataset| on_cpu(data, 10).shuffle(true).plan().unwrap().shuffle;
    let (plain, marked) = (chunked(500, 20), chunked(500, 20).preferring_chunks());
    assert_eq!(shuffle(&plain), Shuffle::Full);
    assert_eq!(shuffle(&marked.split(0.1, 0).unwrap().0), Shuffle::Chunk);
    assert_eq!(shuffle(&Dataset::concat([&plain, &marked]).unwrap()), Shuffle::Chunk);
}

#[test]
fn the_plan_says_when_an_order_does_not_suit_the_chunks() {
    let notes = |chunk_rows, settings: fn(LoaderBuilder) -> LoaderBuilder| {
        let rows = Imagined { rows: 10_000_000, fields: vec![Field::new("x", DType::U8, [1024])] };
        let builder = in_chunks(&Dataset::from_source(Chunked(rows, chunk_rows)).unwrap(), 100);
        settings(builder).memory_limit(1 << 44).plan().unwrap().notes.concat()
    };
    assert_eq!(notes(10_240, |it| it), "");
    assert_says(
        &notes(10_240, |it| it.shuffle(true)),
        &["\"block\"", "about 40 times", "\"chunk\""],
    );
    assert_says(
        &notes(200_000, |it| it),
        &["with 50 of about 200000 rows", "only 8 places", "lanes to 32", "1.6 times"],
    );
    assert_eq!(notes(200_000, |it| it.lanes(32)), "");
}
