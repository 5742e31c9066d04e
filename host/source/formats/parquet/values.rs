//! From the types that Parquet stores to the column's own.

use bytemuck::{NoUninit, Pod, pod_read_unaligned};
use bytes::Bytes;
use parquet::data_type::{ByteArray, Int96};

use super::cursor::RawValues;
use super::kinds::{LeafKind, NANOSECONDS_A_DAY};
use super::words::WordLookup;
use crate::DType;
use crate::source::decode::Number;

const JULIAN_DAY_OF_1970: i128 = 2_440_588;
const CONTRADICTION: &str = "has values of another type than its schema says; write the file again";

/// Takes over the values' memory.
pub fn owned<T: NoUninit + Send>(mut values: Vec<T>) -> Bytes {
    struct OwnedValues<T>(Vec<T>);

    impl<T: NoUninit> AsRef<[u8]> for OwnedValues<T> {
        fn as_ref(&self) -> &[u8] {
            bytemuck::cast_slice(&self.0)
        }
    }

    // Lists outgrow what was reserved for them, and a cache counts only their length.
    values.shrink_to_fit();
    Bytes::from_owner(OwnedValues(values))
}

/// The values as `dtype`, end to end, with times in units of which a day has `per_day`. The error is
/// worded to follow the column's name.
pub fn convert(
    values: RawValues,
    kind: LeafKind,
    (dtype, per_day): (DType, i64),
    words: Option<&WordLookup>,
) -> Result<Bytes, String> {
    use {LeafKind as Kind, RawValues as Raw};
    let (own, bytes) = match (kind, values) {
        (Kind::Time { what, dtype: own, per_day: stated }, values) => {
            // Parquet has dates of 32 bits only as days, whatever Arrow's schema calls them.
            let is_days = what == "dates" && matches!(values, Raw::I32(_));
            match (values, per_day / if is_days { 1 } else { stated }) {
                (Raw::I32(all), 1) => (DType::I32, owned(all)),
                (Raw::I64(all), 1) if own == DType::I64 => (own, owned(all)),
                (Raw::I32(all), by) => {
                    times(all.iter().map(|&it| i128::from(it) * i128::from(by)))?
                }
                (Raw::I64(all), by) => {
                    times(all.iter().map(|&it| i128::from(it) * i128::from(by)))?
                }
                (Raw::I96(all), _) => {
                    let unit = i128::from(NANOSECONDS_A_DAY / per_day);
                    times(all.iter().map(|it| int96_nanoseconds(it).div_euclid(unit)))?
                }
                _ => return Err(CONTRADICTION.into()),
            }
        }
        (Kind::Number(own), values) => (own, numbers(values, own.size()).ok_or(CONTRADICTION)?),
        (Kind::Decimal(scale), values) => (DType::F64, owned(decimals(values, scale)?)),
        (Kind::FixedBytes(len), Raw::Strings(all)) => {
            (DType::U8, joined(&all, len).ok_or(CONTRADICTION)?)
        }
        (Kind::Text | Kind::Binary, values) if let Some(words) = words => {
            let codes = match values {
                Raw::I64(codes) => codes,
                Raw::Strings(all) => all.iter().map(|word| words.code(word.data())).collect(),
                _ => return Err(CONTRADICTION.into()),
            };
            words.check(&codes)?;
            (DType::I64, owned(codes))
        }
        _ => return Err(CONTRADICTION.into()),
    };
    widened(bytes, own, dtype, matches!(kind, Kind::Time { .. }))
}

/// An INT96 timestamp is a Julian day and the nanoseconds into it. This counts from 1970.
pub fn int96_nanoseconds(value: &Int96) -> i128 {
    let [low, high, day] = [0, 1, 2].map(|word| value.data()[word]);
    let into_day = i64::from(high as i32) << 32 | i64::from(low);
    let days = i128::from(day as i32) - JULIAN_DAY_OF_1970;
    days * i128::from(NANOSECONDS_A_DAY) + i128::from(into_day)
}

fn times(all: impl Iterator<Item = i128>) -> Result<(DType, Bytes), &'static str> {
    match all.map(i64::try_from).collect::<Result<Vec<_>, _>>() {
        Ok(all) => Ok((DType::I64, owned(all))),
        Err(_) => Err(
            "has a time that int64 cannot hold in the column's unit, as nanoseconds cannot outside the years 1677 to 2262; write all shards with microseconds, or leave it out of `columns`",
        ),
    }
}

/// Parquet keeps the narrow types in 32 bits, and unsigned ones as the bits of signed ones.
fn numbers(values: RawValues, size: usize) -> Option<Bytes> {
    Some(match (values, size) {
        (RawValues::Bool(all), 1) => owned(all),
        (RawValues::I32(all), 1) => owned(Vec::from_iter(all.iter().map(|&it| it as u8))),
        (RawValues::I32(all), 2) => owned(Vec::from_iter(all.iter().map(|&it| it as u16))),
        (RawValues::I32(all), 4) => owned(all),
        (RawValues::I64(all), 8) => owned(all),
        (RawValues::F32(all), 4) => owned(all),
        (RawValues::F64(all), 8) => owned(all),
        (RawValues::Strings(all), 2) => joined(&all, 2)?,
        _ => return None,
    })
}

/// From a plain page of `float16` to one that has each in 32 bits, which the crate reads as numbers.
pub fn spread_halves(page: &[u8]) -> Option<Vec<u8>> {
    let (halves, []) = page.as_chunks() else { return None };
    Some(Vec::from_iter(halves.iter().map(|&[low, high]| [low, high, 0, 0])).into_flattened())
}

fn joined(all: &[ByteArray], len: usize) -> Option<Bytes> {
    let are_even = all.iter().all(|it| it.len() == len);
    are_even.then(|| Vec::from_iter(all.iter().map(ByteArray::data)).concat().into())
}

fn decimals(values: RawValues, scale: i8) -> Result<Vec<f64>, &'static str> {
    // A division rounds once if both its numbers are exact. Going through text always does.
    let power = (0..=22).contains(&scale).then(|| 10_i128.pow(scale as u32) as f64);
    let nearest = |digits: i128| match power {
        Some(power) if digits.unsigned_abs() <= 1 << 53 => digits as i64 as f64 / power,
        _ => format!("{digits}e{}", -i32::from(scale)).parse().unwrap_or(f64::NAN),
    };
    let big_endian = |bytes: &ByteArray| {
        let sign = -i128::from(bytes.data().first().is_some_and(|&first| first >= 0x80));
        let push = |digits: i128, &byte: &u8| Some(digits.checked_mul(256)? | i128::from(byte));
        let digits = bytes.data().iter().try_fold(sign, push);
        digits.map(nearest).ok_or("has a decimal of over 38 digits; write the column as floats")
    };
    match values {
        RawValues::I32(all) => Ok(all.iter().map(|&it| nearest(it.into())).collect()),
        RawValues::I64(all) => Ok(all.iter().map(|&it| nearest(it.into())).collect()),
        RawValues::Strings(all) => all.iter().map(big_endian).collect(),
        _ => Err(CONTRADICTION),
    }
}

/// Converts values to a wider type. Only a 64-bit integer can fail to fit, in `float64`, which is an
/// error unless it `may_round`.
fn widened(bytes: Bytes, from: DType, to: DType, may_round: bool) -> Result<Bytes, String> {
    fn each<From: Pod, To: NoUninit + Send>(bytes: &[u8], cast: impl Fn(From) -> To) -> Bytes {
        let values = bytes.chunks_exact(size_of::<From>()).map(pod_read_unaligned);
        owned(Vec::from_iter(values.map(cast)))
    }
    let is_exact = |value: &[u8; 8]| i64::from_le_bytes(*value).unsigned_abs() <= 1 << 53;
    Ok(match (from, to) {
        _ if from == to => bytes,
        (DType::I32, DType::I64) => each(&bytes, |it: i32| i64::from(it)),
        (DType::I32, DType::F64) => each(&bytes, |it: i32| f64::from(it)),
        (DType::F32, DType::F64) => each(&bytes, |it: f32| f64::from(it)),
        (DType::I64, DType::F64) if may_round || bytes.as_chunks().0.iter().all(is_exact) => {
            each(&bytes, |it: i64| it as f64)
        }
        _ => {
            let mut wide = vec![0; bytes.len() / from.size() * to.size()];
            for (own, out) in bytes.chunks_exact(from.size()).zip(wide.chunks_exact_mut(to.size()))
            {
                let value = Number::read(from, own);
                if value.loses_digits(to) || !value.write(to, out) {
                    return Err(format!(
                        "has the {from} value {value}, which {to} would round; give it an integer `fill` instead of NaN, or save the shards with one type"
                    ));
                }
            }
            wide.into()
        }
    })
}
