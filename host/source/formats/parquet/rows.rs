//! From levels and values to a block of rows: nulls filled, and lists checked, padded or measured.

use std::sync::Arc;

use bytes::Bytes;

use super::chunk::ColumnChunk;
use super::cursor::{RowLevels, count};
use super::words::WordCodes;
use crate::source::advice::{FILL_ADVICE, OR_RAGGED};
use crate::source::decode::Number;
use crate::store::Unpacked;
use crate::{DType, Error, Result, system};

pub const INNER_LISTS: &str = "has inner lists that are null or differ in length; only the \
    outermost can be padded or ragged, so save these with one length";

/// What becomes of the outermost lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OuterAxis {
    /// The column has no lists.
    Absent,
    Fixed(usize),
    Padded(usize),
    Ragged,
    /// A row is the bytes of one string, and none if it is null.
    Bytes,
}

/// What all the chunks of a column are decoded to.
pub struct RowForm {
    pub dtype: DType,
    pub outer: OuterAxis,
    /// The lengths of the lists within the outermost, none of which is 0.
    pub inner: Vec<usize>,
    /// What one stored value becomes.
    pub value_bytes: usize,
    /// For times, how many of the column's units a day has.
    pub per_day: i64,
    pub words: Option<Arc<WordCodes>>,
    pub fill: Option<Number>,
}

impl RowForm {
    /// What an item of the outermost lists takes, or a row if there are none.
    pub fn item_bytes(&self) -> usize {
        self.inner.iter().product::<usize>() * self.value_bytes
    }

    /// The bytes of a row, or `None` if rows differ in length.
    pub fn row_bytes(&self) -> Option<usize> {
        match self.outer {
            OuterAxis::Absent => Some(self.value_bytes),
            OuterAxis::Fixed(len) | OuterAxis::Padded(len) => Some(len * self.item_bytes()),
            OuterAxis::Ragged | OuterAxis::Bytes => None,
        }
    }

    /// Makes a block of rows. If they are padded or ragged, its `ends` count the items that were
    /// stored.
    pub fn assemble(
        &self,
        chunk: &ColumnChunk,
        values: Bytes,
        levels: &RowLevels,
    ) -> Result<Unpacked> {
        if self.outer == OuterAxis::Absent {
            let values = self.with_nulls(chunk, values, levels, (0, levels.rows))?;
            return Ok(Unpacked { values, ..Unpacked::default() });
        }
        let lengths = self.lengths(chunk, levels)?;
        let (mut ends, mut end) = (Vec::with_capacity(lengths.len()), 0);
        for length in &lengths {
            end += length.unwrap_or(0);
            ends.push(end);
        }
        let least = chunk.leaf.lists.last().map_or(i16::MAX, |level| level.defined);
        let places = end * self.inner.iter().product::<usize>();
        let values = self.with_nulls(chunk, values, levels, (least, places))?;
        let values = match self.outer {
            OuterAxis::Fixed(len) => {
                if let Some(odd) = lengths.iter().flatten().find(|&&own| own != len) {
                    return Err(chunk.error(format_args!(
                        "has a row of {odd} values where rows have {len}; give it a `pad` length to pad or cut them to{OR_RAGGED}"
                    )));
                } else if self.fill.is_none() && lengths.contains(&None) {
                    return Err(self.unfilled(chunk));
                }
                ends = Vec::new();
                self.padded(values, &lengths, len)?
            }
            OuterAxis::Padded(len) => self.padded(values, &lengths, len)?,
            _ => values,
        };
        Ok(Unpacked { values, ends, is_last: false })
    }

    fn unfilled(&self, chunk: &ColumnChunk) -> Error {
        chunk.error(format_args!("has nulls; {FILL_ADVICE}, by its name"))
    }

    /// The items of each row, or `None` if it is null.
    fn lengths(&self, chunk: &ColumnChunk, levels: &RowLevels) -> Result<Vec<Option<usize>>> {
        let (RowLevels { repetitions, definitions, .. }, lists) = (levels, &chunk.leaf.lists);
        // A shard that has only nulls need not know that they stand for lists.
        let Some((outer, innermost)) = lists.first().zip(lists.last()) else {
            return Ok(vec![None; levels.rows]);
        };
        let item_len: usize = self.inner.iter().product();
        let (mut lengths, mut pattern, mut start) = (Vec::with_capacity(levels.rows), None, 0);
        while start < repetitions.len() {
            let row = start..next_row(repetitions, start + 1);
            start = row.end;
            if definitions[row.start] < outer.defined && row.len() == 1 {
                lengths.push((definitions[row.start] == outer.defined - 1).then_some(0));
                continue;
            } else if lists.len() != self.inner.len() + 1 || !row.len().is_multiple_of(item_len) {
                return Err(chunk.error(INNER_LISTS));
            } else if lists.len() > 1 {
                let pattern = pattern.get_or_insert_with(|| repetitions_of(&self.inner));
                let mut items = repetitions[row.clone()].chunks(item_len);
                if !items.all(|item| item[0] <= 1 && item[1..] == pattern[1..]) {
                    return Err(chunk.error(INNER_LISTS));
                }
            }
            lengths.push(Some(row.len() / item_len));
        }
        let hollow = lengths.iter().filter(|length| length.unwrap_or(0) == 0).count();
        match count(definitions, |level| level < innermost.defined) == hollow {
            true => Ok(lengths),
            false => Err(chunk.error(INNER_LISTS)),
        }
    }

    /// Gives a value to each of the `places`, which are the definition levels from `least` up.
    fn with_nulls(
        &self,
        chunk: &ColumnChunk,
        values: Bytes,
        levels: &RowLevels,
        (least, places): (i16, usize),
    ) -> Result<Bytes> {
        let (size, most) = (self.value_bytes, chunk.leaf.stored.max_def_level());
        if levels.values == places {
            return Ok(values);
        } else if count(&levels.definitions, |level| (least..=most).contains(&level)) != places {
            return Err(chunk.damaged("a page has levels that cannot be"));
        }
        let fill = self.fill.ok_or_else(|| self.unfilled(chunk))?;
        let mut out = system::zeros(places * size)?;
        let defined = levels.definitions.iter().filter(|&&level| level >= least);
        let are_valid = defined.map(|&level| level == most);
        match size {
            1 => scatter::<1>(&values, self.element(fill), are_valid, &mut out),
            2 => scatter::<2>(&values, self.element(fill), are_valid, &mut out),
            4 => scatter::<4>(&values, self.element(fill), are_valid, &mut out),
            8 => scatter::<8>(&values, self.element(fill), are_valid, &mut out),
            _ => {
                fill.repeat(self.dtype, &mut out);
                let valid = out.chunks_exact_mut(size).zip(are_valid).filter(|(_, it)| *it);
                valid.zip(values.chunks(size)).for_each(|((out, _), own)| out.copy_from_slice(own));
            }
        }
        Ok(out.into())
    }

    fn element<const SIZE: usize>(&self, fill: Number) -> [u8; SIZE] {
        let mut element = [0; SIZE];
        fill.repeat(self.dtype, &mut element);
        element
    }

    fn padded(&self, values: Bytes, lengths: &[Option<usize>], len: usize) -> Result<Bytes> {
        if lengths.iter().all(|&own| own == Some(len)) {
            return Ok(values);
        }
        let (item_bytes, mut rest) = (self.item_bytes(), &values[..]);
        let mut out = system::zeros(lengths.len() * len * item_bytes)?;
        for (length, out) in lengths.iter().zip(out.chunks_exact_mut(len * item_bytes)) {
            let own;
            (own, rest) = rest.split_at(length.unwrap_or(0) * item_bytes);
            let (kept, padding) = out.split_at_mut(own.len().min(out.len()));
            kept.copy_from_slice(&own[..kept.len()]);
            self.fill.inspect(|fill| fill.repeat(self.dtype, padding));
        }
        Ok(out.into())
    }
}

/// Where the next row begins, from `start` on.
fn next_row(repetitions: &[i16], start: usize) -> usize {
    // Whole groups are tested at once, since rows of tokens are long.
    let groups = repetitions[start..].as_chunks::<16>().0.iter();
    let within = groups.take_while(|group| !group.iter().fold(false, |any, &it| any | (it == 0)));
    let start = start + 16 * within.count();
    start + repetitions[start..].iter().take_while(|&&level| level != 0).count()
}

/// The repetition levels of an item that is lists of these lengths.
fn repetitions_of(inner: &[usize]) -> Vec<i16> {
    let (mut levels, mut stride) = (vec![inner.len() as i16 + 1; inner.iter().product()], 1);
    for (depth, len) in inner.iter().enumerate().rev() {
        stride *= len;
        levels.iter_mut().step_by(stride).for_each(|level| *level = depth as i16 + 1);
    }
    levels
}

/// Spreads the values over their places, and fills the others. It has no branch, since nulls come at
/// random.
fn scatter<const SIZE: usize>(
    values: &[u8],
    fill: [u8; SIZE],
    are_valid: impl Iterator<Item = bool>,
    out: &mut [u8],
) {
    let (values, mut next) = (values.as_chunks::<SIZE>().0, 0);
    for (out, is_valid) in out.as_chunks_mut().0.iter_mut().zip(are_valid) {
        let value = values.get(next).unwrap_or(&fill);
        *out = *std::hint::select_unpredictable(is_valid, value, &fill);
        next += usize::from(is_valid);
    }
}
