//! Megatron's documents. Each is a run of sequences: one, unless the text was split into sentences.
//!
//! The header ends with the number of marks. They follow the sequences' lengths and offsets, and are
//! the sequence at which each document begins, and then the number of sequences.

use std::sync::Arc;

use crate::source::advice::damaged;
use crate::source::decode::{Bounds, Cells, Lists, StoredLists};
use crate::source::{FlatLists, Segment};
use crate::store::Input;
use crate::{DType, Error, Field, Result};

pub const HEADER_BYTES: usize = 34;
const MARK_COUNT_AT: usize = 26;
const GROUP: usize = 1 << 14;

/// A shard with a row for each document, after a check of all its index.
pub fn of(sequences: Lists, values: Cells, field: &Field) -> Result<Box<dyn Segment>> {
    let Bounds::Pointers { starts, lengths, .. } = &sequences.bounds else {
        unreachable!("a Megatron index has pointers")
    };
    let (index, input) = (&sequences.file, &mut Input::opening([&sequences.file]));
    let [count] = Cells::new(index, MARK_COUNT_AT, 1, DType::I64).integers(0, input)?;
    let marks_at = HEADER_BYTES + sequences.rows as usize * (size_of::<i32>() + size_of::<i64>());
    if count as u64 > ((index.len() - marks_at) / size_of::<i64>()) as u64 {
        return Err(damaged(&**index, format_args!("it is too short for its {count} documents")));
    }
    let marks = Cells::new(index, marks_at, count as u64, DType::I64);
    let longest = check_sequences(starts, lengths, values.dtype, input)?;
    if are_single(&marks, sequences.rows, input)? {
        return match field.problem_with_longest(longest) {
            Some(problem) => Err(Error::file(index.path(), problem)),
            None => Ok(Box::new(StoredLists { lists: sequences, values, item_len: 1, longest })),
        };
    }
    // Two reads of the index that depend on each other would slow every row, so these are kept.
    let (mut offsets, mut marks, mut lengths) =
        (Vec::new(), IndexArray::new(&marks), IndexArray::new(lengths));
    let (mut sequence, mut token) = (0, 0);
    while let Some(mark) = marks.next(input)? {
        if mark < sequence || mark as u64 > sequences.rows || offsets.is_empty() && mark != 0 {
            let (row, all) = (offsets.len().saturating_sub(1), sequences.rows);
            let what = format_args!("row {row} runs from sequence {sequence} to {mark}, of {all}");
            return Err(damaged(&**index, what));
        }
        for _ in sequence..mark {
            token += lengths.next(input)?.unwrap_or(0) as u64;
        }
        sequence = mark;
        offsets.push(token);
    }
    if sequence as u64 != sequences.rows {
        let what =
            format_args!("its documents have {sequence} of its {} sequences", sequences.rows);
        return Err(damaged(&**index, what));
    }
    match FlatLists::new(field, Arc::clone(&values.blob), offsets) {
        Err(Error::Data(problem)) => Err(Error::file(index.path(), problem)),
        other => Ok(Box::new(other?)),
    }
}

/// Refuses sequences that do not lie end to end, and returns the length of the longest.
fn check_sequences(
    starts: &Cells,
    lengths: &Cells,
    dtype: DType,
    input: &mut Input,
) -> Result<u64> {
    let (index, mut starts, mut lengths) =
        (&starts.blob, IndexArray::new(starts), IndexArray::new(lengths));
    let (mut sequence, mut end, mut longest) = (0_u64, 0_i64, 0);
    while let Some((start, length)) = starts.next(input)?.zip(lengths.next(input)?) {
        if start != end || length < 0 {
            let what = format_args!(
                "sequence {sequence} has {length} tokens from byte {start}, where those before it end at byte {end}"
            );
            return Err(damaged(&**index, what));
        }
        end = end.saturating_add(length * dtype.size() as i64);
        (sequence, longest) = (sequence + 1, longest.max(length));
    }
    Ok(longest as u64)
}

/// Whether each sequence is a document. A writer that never ends a document leaves only the first mark.
fn are_single(marks: &Cells, sequences: u64, input: &mut Input) -> Result<bool> {
    if marks.count() != sequences + 1 {
        return Ok(marks.count() <= 1);
    }
    let mut marks = IndexArray::new(marks);
    for expected in 0..=sequences as i64 {
        if marks.next(input)? != Some(expected) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// An array of the index, taken a number at a time from long reads.
struct IndexArray<'a> {
    cells: &'a Cells,
    taken: u64,
    group: Vec<i64>,
}

impl<'a> IndexArray<'a> {
    fn new(cells: &'a Cells) -> Self {
        Self { cells, taken: 0, group: Vec::new() }
    }

    #[inline]
    fn next(&mut self, input: &mut Input) -> Result<Option<i64>> {
        let (left, at) = (self.cells.count() - self.taken, self.taken as usize % GROUP);
        if left == 0 {
            return Ok(None);
        } else if at == 0 {
            self.group.resize(GROUP.min(left as usize), 0);
            self.cells.read_integers(self.taken, &mut self.group, input)?;
        }
        self.taken += 1;
        Ok(Some(self.group[at]))
    }
}
