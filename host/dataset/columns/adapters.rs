//! Segments that show other segments in the form that a view needs.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::source::{Items, Number, Segment, forwarded};
use crate::store::Input;
use crate::system::with_scratch;
use crate::{DType, Result};

/// Converts rows of `len` values from one type to another that has its range. Each row is written
/// `pitch` bytes after the last.
pub fn recast(values: &[u8], [from, to]: [DType; 2], len: usize, out: &mut [u8], pitch: usize) {
    #[inline(always)]
    fn each(values: &[u8], [from, to]: [DType; 2], len: usize, out: &mut [u8], pitch: usize) {
        for (row, out) in values.chunks_exact(len * from.size()).zip(out.chunks_mut(pitch)) {
            for (value, out) in row.chunks_exact(from.size()).zip(out.chunks_exact_mut(to.size())) {
                match from == to {
                    true => out.copy_from_slice(value),
                    false => drop(Number::read(from, value).write(to, out)),
                }
            }
        }
    }
    // With both types known when compiling, reading and writing a number come down to one conversion.
    macro_rules! for_types {
        ($($from:ident $to:ident),*) => {
            match (from, to) {
                $((DType::$from, DType::$to) => each(values, [DType::$from, DType::$to], len, out, pitch),)*
                _ => each(values, [from, to], len, out, pitch),
            }
        };
    }
    for_types!(U16 I32, U16 U32, U16 I64, I32 I64, U32 I64, I64 I64, I64 F32, I64 F64, F32 F32, F64 F64)
}

/// A segment whose columns go by other numbers.
pub struct Renumbered {
    pub inner: Arc<dyn Segment>,
    /// The number that each column has in the inner segment.
    pub numbers: Arc<[usize]>,
}

impl Segment for Renumbered {
    forwarded!();

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        let own = columns.iter_mut().map(|(number, out)| (self.numbers[*number], &mut **out));
        self.inner.decode(rows, &mut SmallVec::<[_; 16]>::from_iter(own), input)
    }
}

/// A ragged segment whose integers are given as a wider type.
pub struct WidenedLists {
    pub inner: Arc<dyn Segment>,
    /// The stored type and the wider one.
    pub dtypes: [DType; 2],
}

impl Segment for WidenedLists {
    forwarded!();

    fn lengths(&self, rows: Range<u64>, out: &mut [u32], input: &mut Input) -> Result<()> {
        self.inner.lengths(rows, out, input)
    }

    fn items(
        &self,
        row: u64,
        within: Range<u32>,
        input: &mut Input,
        each: &mut Items,
    ) -> Result<()> {
        self.inner.items(row, within, input, &mut |stored| {
            let len = stored.len() / self.dtypes[0].size();
            with_scratch(len * self.dtypes[1].size(), |wide| {
                recast(stored, self.dtypes, len.max(1), wide, usize::MAX);
                each(wide);
            });
        })
    }
}
