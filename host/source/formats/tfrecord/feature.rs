//! From one feature of one record to the bytes of a row.

use std::sync::Arc;

use super::example::{self, FeatureValues, Malformed, NOT_AN_EXAMPLE, Numbering};
use crate::DType;
use crate::source::advice::{FILL_ADVICE, OR_RAGGED};
use crate::source::decode::Number;

/// What a feature's strings become.
#[derive(Clone)]
pub enum Strings {
    /// It has numbers, so a string is an error.
    Refused,
    /// The little-endian bytes of its values.
    Raw,
    /// Each becomes its code in a vocabulary. The second field is the code of a string that is not in
    /// it.
    Codes(Arc<Numbering>, Option<Number>),
}

/// How to read a feature.
#[derive(Clone)]
pub struct Feature {
    pub name: Arc<str>,
    pub dtype: DType,
    /// The values in a row, or in one item if it is ragged.
    pub len: usize,
    /// With padding, the values in each item of the first axis.
    pub padded_item_len: Option<usize>,
    pub fill: Option<Number>,
    pub strings: Strings,
}

/// What is wrong with a feature, worded to follow "the record at byte N".
pub struct Problem(pub Box<str>);

impl From<Malformed> for Problem {
    fn from(_: Malformed) -> Self {
        Self(NOT_AN_EXAMPLE.into())
    }
}

impl Feature {
    /// Fills `out` with a row.
    pub fn read(&self, feature: &[u8], out: &mut [u8]) -> Result<(), Problem> {
        let (name, len, count) = (&self.name, self.len, self.decode(feature, out)?);
        let fill = match (count, self.fill, self.padded_item_len) {
            _ if count == len => return Ok(()),
            (_, fill, Some(_)) => fill.unwrap_or(Number::ZERO),
            (0, Some(fill), _) => fill,
            (0, None, _) => return Err(Problem(format!("has no {name:?}, so that column has missing values; {FILL_ADVICE}").into())),
            _ => return Err(Problem(format!("has {count} values of {name:?} where rows have {len}; give that column a `pad` length to pad or cut them to{OR_RAGGED}").into())),
        };
        fill.repeat(self.dtype, &mut out[count.min(len) * self.dtype.size()..]);
        Ok(())
    }

    /// The length of a padded row, before padding or cutting.
    pub fn length(&self, feature: &[u8]) -> Result<usize, Problem> {
        Ok(self.decode(feature, &mut [])?.div_ceil(self.padded_item_len.unwrap_or(1)))
    }

    /// Writes as many of a ragged row's items as `out` has room for, and returns how many there are.
    pub fn items(&self, feature: &[u8], out: &mut [u8]) -> Result<usize, Problem> {
        match (self.decode(feature, out)?, self.len) {
            (count, len) if count.is_multiple_of(len) => Ok(count / len),
            (count, len) => Err(self.problem(format!(
                "{count} values, which are no whole number of items of {len}; declare the shape that was written"
            ))),
        }
    }

    /// Writes as many values as `out` has room for, and returns how many there are.
    fn decode(&self, feature: &[u8], out: &mut [u8]) -> Result<usize, Problem> {
        let mut row = Row { feature: self, out, count: 0 };
        example::values(feature, |values| match (values, &self.strings) {
            (FeatureValues::Floats(bytes), Strings::Refused) if self.dtype == DType::F32 => {
                row.copy(bytes)
            }
            (FeatureValues::Floats(bytes), Strings::Refused) => {
                let mut floats = bytes.as_chunks().0.iter().map(|&float| f32::from_le_bytes(float));
                floats.try_for_each(|float| row.push(Number::Float(float.into())))
            }
            (FeatureValues::Integers(mut bytes), Strings::Refused) => {
                while !bytes.is_empty() {
                    row.push_integer(example::varint(&mut bytes)? as i64)?;
                }
                Ok(())
            }
            (FeatureValues::Bytes(bytes), Strings::Raw) => row.copy(bytes),
            (FeatureValues::Bytes(word), Strings::Codes(codes, unknown)) => {
                match (codes.get(word), unknown) {
                    (Some(code), _) => row.push_integer(code as i64),
                    (None, Some(unknown)) => row.push(*unknown),
                    (None, None) => {
                        let word = String::from_utf8_lossy(&word[..word.len().min(80)]);
                        Err(self.problem(format!("the string {word:?}, which its vocabulary lacks; add it, or give the column a `fill` for unknown strings")))
                    }
                }
            }
            (FeatureValues::Bytes(_), _) => {
                Err(self.problem("a string where other records have numbers; leave the column out"))
            }
            _ => {
                Err(self.problem("numbers where other records have strings; leave the column out"))
            }
        })?;
        Ok(row.count)
    }

    #[cold]
    fn problem(&self, what: impl std::fmt::Display) -> Problem {
        Problem(format!("has in {:?} {what}", self.name).into())
    }
}

/// A row that is being filled.
struct Row<'a> {
    feature: &'a Feature,
    out: &'a mut [u8],
    /// How many values it has been given, including those for which there was no room.
    count: usize,
}

impl Row<'_> {
    fn copy(&mut self, bytes: &[u8]) -> Result<(), Problem> {
        let dtype = self.feature.dtype;
        if !bytes.len().is_multiple_of(dtype.size()) {
            return Err(self.feature.problem(format!(
                "{} bytes, which are no whole number of {dtype}; declare the type that was written",
                bytes.len()
            )));
        }
        let room = self.out.get_mut(self.count * dtype.size()..).unwrap_or_default();
        let kept = room.len().min(bytes.len());
        room[..kept].copy_from_slice(&bytes[..kept]);
        self.count += bytes.len() / dtype.size();
        Ok(())
    }

    #[inline]
    fn push_integer(&mut self, value: i64) -> Result<(), Problem> {
        if self.feature.dtype != DType::I64 {
            return self.push(Number::Integer(value.into()));
        }
        if let Some(out) = self.out.as_chunks_mut().0.get_mut(self.count) {
            *out = value.to_le_bytes();
        }
        self.count += 1;
        Ok(())
    }

    fn push(&mut self, value: Number) -> Result<(), Problem> {
        let (dtype, at) = (self.feature.dtype, self.count * self.feature.dtype.size());
        self.count += 1;
        match self.out.get_mut(at..at + dtype.size()).map(|out| value.write(dtype, out)) {
            Some(false) => Err(self.feature.problem(format!(
                "the value {value}, which {dtype} lacks; declare a type that has it in `schema`"
            ))),
            _ => Ok(()),
        }
    }
}
