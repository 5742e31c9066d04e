//! The names of folders in Hive's layout, such as `year=2023`, which Spark and pyarrow write too.

use std::collections::HashSet;
use std::ffi::OsStr;

use percent_encoding::percent_decode_str;

use crate::DType;
use crate::source::decode::Number;

/// Stands in a folder's name for a missing value.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The key in a folder's name, and its value unless that is missing.
pub fn partition_pair(folder: &OsStr) -> Option<(String, Option<String>)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (name, value) = folder.to_str()?.split_once('=').filter(|it| !it.0.is_empty())?;
    Some((decoded(name), (value != NULL && !value.is_empty()).then(|| decoded(value))))
}

/// The type that holds these values as numbers, and keeps apart those that differ, as `01` and `1` do.
pub fn partition_number_type<'a>(values: impl Iterator<Item = &'a String>) -> Option<DType> {
    let texts: HashSet<_> = values.collect();
    let is_whole = texts.iter().all(|text| text.parse::<i64>().is_ok());
    let dtype = if is_whole { DType::I64 } else { DType::F64 };
    let number = |text: &&String| {
        let whole = text.trim_end_matches('0').strip_suffix('.').and_then(|it| it.parse().ok());
        let value = whole.or(text.parse().ok()).map(Number::Integer);
        let (value, mut bytes) = (value.or(text.parse().ok())?, [0; 8]);
        let is_exact = text.parse().is_ok_and(f64::is_finite) && !value.loses_digits(dtype);
        (is_exact && value.write(dtype, &mut bytes)).then_some(bytes)
    };
    let numbers: HashSet<_> = texts.iter().filter_map(number).collect();
    (numbers.len() == texts.len()).then_some(dtype)
}

/// Counts the days to a date that is written as `2024-02-29`, or returns `None` for other text.
pub fn days_since_1970(text: &str) -> Option<i32> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text.as_bytes() else { return None };
    let number = |digits: &str| {
        digits.bytes().all(|it| it.is_ascii_digit()).then(|| digits.parse::<i32>().ok())?
    };
    let (year, month, day) = (number(&text[..4])?, number(&text[5..7])?, number(&text[8..])?);
    // Years that begin in March have their leap day at the end.
    let first_of = |month: i32| {
        let (year, month) = (year + (month - 3).div_euclid(12), (month - 3).rem_euclid(12));
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        365 * year + leap_days + (153 * month + 2) / 5 - 719_468
    };
    let days = first_of(month) + day - 1;
    ((1..=12).contains(&month) && day >= 1 && days < first_of(month + 1)).then_some(days)
}
