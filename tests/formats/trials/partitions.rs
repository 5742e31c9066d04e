//! The values in the names of Hive's folders.

use std::fs;
use std::path::Path;

use gpufeed::internal::partition_pair;
use gpufeed::{DType, Dataset};

use super::write;
use crate::fixture;

/// The days from 1970 to a date such as `2024-02-29`, counted a year and a month at a time.
fn days(date: &str) -> i32 {
    let [year, month, day] = [0..4, 5..7, 8..10].map(|part| date[part].parse::<i32>().unwrap());
    let leap = |year: i32| i32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    let months = [31, 28 + leap(year), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    assert!((1..=months[month as usize - 1]).contains(&day), "{date} is no date");
    let before = |year| (0..year).map(|year| 365 + leap(year)).sum::<i32>();
    before(year) - before(1970) + months[..month as usize - 1].iter().sum::<i32>() + day - 1
}

/// Each shard's rows have the value that its folder spells, and no two spellings become one value.
/// Returns the type of the numbers, and `None` for words or if there are too few names to try.
pub fn values_are_kept<'a>(folder: &Path, values: impl Iterator<Item = &'a str>) -> Option<DType> {
    let (root, shard) = (folder.join("table"), fs::read(fixture("kinds/plain.parquet")).unwrap());
    let _ = fs::remove_dir_all(&root);
    let values = values.filter(|value| value.len() < 200 && !value.contains(['/', '\0'])).take(6);
    let place = |(at, value)| {
        let name = format!("k={value}");
        let text = partition_pair(name.as_ref())?.1?;
        Some((write(&root, &format!("n={at}/{name}/a.parquet"), &shard), text))
    };
    let (files, texts): (Vec<_>, Vec<_>) = values.enumerate().filter_map(place).unzip();
    if files.len() < 2 {
        return None;
    }
    let data = Dataset::options().columns(["k"]).open_files(&files).unwrap();
    let data = data.take((0..data.len()).step_by(data.len() as usize / files.len())).unwrap();
    let (dtype, words) = (data.fields().next().unwrap().dtype, data.vocabulary("k"));
    let bytes = data.column_bytes("k").unwrap();
    let cells = Vec::from_iter(bytes.chunks(dtype.size()).zip(&texts));
    for &(cell, text) in &cells {
        assert!(cells.iter().all(|other| (other.0 == cell) == (other.1 == text)), "{texts:?}");
        let integer = || bytemuck::pod_read_unaligned::<i64>(cell);
        match (words, dtype) {
            (Some(words), _) => assert_eq!(words[integer() as usize], *text),
            (None, DType::I64) => assert_eq!(text.parse(), Ok(integer())),
            (None, DType::I32) => assert_eq!(days(text).to_le_bytes(), cell, "{text}"),
            (None, _) => assert_eq!(text.parse::<f64>(), Ok(bytemuck::pod_read_unaligned(cell))),
        }
    }
    words.is_none().then_some(dtype)
}
