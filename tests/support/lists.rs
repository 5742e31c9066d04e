//! Ragged rows that identify themselves.

use gpufeed::Dataset;

/// Item `i` of row `r` is `ROW_STEP * r + i + 1`, so none is 0.
pub const ROW_STEP: i64 = 1000;

pub fn document(row: u64, len: u32) -> impl Iterator<Item = i64> {
    (1..=i64::from(len)).map(move |item| ROW_STEP * row as i64 + item)
}

pub fn offsets(lengths: &[u32]) -> Vec<u64> {
    let ends = lengths.iter().scan(0, |end, &len| {
        *end += u64::from(len);
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// One column of `int32`.
pub fn documents(name: &str, lengths: &[u32]) -> Dataset {
    let items = lengths.iter().zip(0..).flat_map(|(&len, row)| document(row, len));
    Dataset::from_lists(name, &[], items.map(|it| it as i32).collect(), offsets(lengths)).unwrap()
}

/// Some are empty, and a few are much longer than the rest.
pub fn lengths(rows: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(rows as u64);
    (0..rows).map(|row| random.u32(..if row % 7 == 3 { 70 } else { 9 })).collect()
}

/// Rows of `float32` frames with three features.
pub fn frames(name: &str, lengths: &[u32]) -> Dataset {
    let values = (0..3 * lengths.iter().sum::<u32>()).map(|value| value as f32).collect();
    Dataset::from_lists(name, &[3], values, offsets(lengths)).unwrap()
}
