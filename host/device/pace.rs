//! Prefetching a later row one cache line at a time, between the work on the row in hand.
//!
//! If all of a wide row's lines are asked for at once, they fill the core's queue of misses, and
//! the work stalls behind them. The batch is prefetched too, since it has mostly left the core's
//! cache since its last use.

use std::ops::Range;

use crate::system::{LINE, prefetch, prefetch_output};

/// The elements between two requests: whole lines, whatever their type.
const STRETCH: usize = LINE;
/// How far the batch is asked for ahead of the writing.
const OUTPUT_AHEAD: usize = 1024;

/// The bytes from the row in hand to the later one. It wraps, and is 0 if there is none.
#[derive(Clone, Copy, Default)]
pub struct Pace(usize);

impl Pace {
    #[inline(always)]
    pub fn towards(later: *const u8, row: &[u8]) -> Self {
        // Steps of a line from the row's start can pass over the line of its end.
        prefetch(later.wrapping_add(row.len() - 1));
        Self(later.addr().wrapping_sub(row.as_ptr().addr()))
    }

    /// Gives `each` the places of `out` that `row` has elements for, a few at a time.
    #[inline(always)]
    pub fn zip<S, T>(
        self,
        row: &[S],
        out: &mut [T],
        mut each: impl FnMut(Range<usize>, &[S], &mut [T]),
    ) {
        let len = row.len().min(out.len());
        let ((rows, row), (outs, out)) =
            (row[..len].as_chunks::<STRETCH>(), out[..len].as_chunks_mut::<STRETCH>());
        for (number, (row, out)) in rows.iter().zip(outs).enumerate() {
            self.ask(row, out);
            each(number * STRETCH..(number + 1) * STRETCH, row, out);
        }
        self.ask(row, out);
        each(len - row.len()..len, row, out);
    }

    #[inline(always)]
    pub fn ask<S, T>(self, row: &[S], out: &[T]) {
        for line in 0..size_of_val(row).div_ceil(LINE) {
            prefetch(row.as_ptr().cast::<u8>().wrapping_add(self.0).wrapping_add(line * LINE));
        }
        ask_for_output(out.as_ptr().cast(), size_of_val(out));
    }
}

/// Asks for as much of the batch as is about to be written at `out`, but further on.
#[inline(always)]
pub fn ask_for_output(out: *const u8, bytes: usize) {
    for line in 0..bytes.div_ceil(LINE) {
        prefetch_output(out.wrapping_add(OUTPUT_AHEAD + line * LINE));
    }
}
