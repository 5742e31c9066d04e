//! A flat array of numbers in a file.

use std::ops::Range;

use super::{CHUNK_BYTES, Input, Number};
use crate::source::Backing;
use crate::{DType, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Little,
    Big,
    /// Booleans, the first in the lowest bit.
    Bits,
}

/// Whoever makes one has checked that its values and its bitmap lie within the backing.
#[derive(Clone)]
pub struct Cells {
    pub backing: Backing,
    pub offset_bytes: usize,
    /// Which of the values from `offset_bytes` on are these.
    pub within: Range<u64>,
    pub dtype: DType,
    pub encoding: Encoding,
    /// Where a bitmap begins that has 0 for each null, and the value that nulls are given.
    pub nulls: Option<(usize, Number)>,
}

impl Cells {
    pub fn new(backing: &Backing, offset_bytes: usize, count: u64, dtype: DType) -> Self {
        let (backing, encoding) = (backing.clone(), Encoding::Little);
        Self { backing, offset_bytes, within: 0..count, dtype, encoding, nulls: None }
    }

    pub fn count(&self) -> u64 {
        self.within.end - self.within.start
    }

    /// Where these values lie in the backing.
    pub fn span(&self, values: Range<u64>) -> Range<usize> {
        let [start, end] = [values.start, values.end].map(|at| (self.within.start + at) as usize);
        let (start, end) = match self.encoding {
            Encoding::Bits => (start / 8, end.div_ceil(8)),
            _ => (start * self.dtype.size(), end * self.dtype.size()),
        };
        self.offset_bytes + start..self.offset_bytes + end
    }

    /// Fills `out` with the values from `first` on.
    pub fn read(&self, first: u64, out: &mut [u8], input: &mut dyn Input) -> Result<()> {
        let size = self.dtype.size();
        for (out, first) in out.chunks_mut(CHUNK_BYTES).zip((first..).step_by(CHUNK_BYTES / size)) {
            let count = out.len() / size;
            let bytes = input.get(&self.backing, self.span(first..first + count as u64))?;
            let start = (self.within.start + first) as usize;
            if self.encoding == Encoding::Bits {
                out.iter_mut().zip(bits(bytes, start)).for_each(|(out, bit)| *out = bit.into());
            } else {
                out.copy_from_slice(bytes);
            }
            if self.encoding == Encoding::Big {
                swap_bytes(self.dtype, out);
            }
            if let Some((at, fill)) = self.nulls {
                let bitmap = at + start / 8..at + (start + count).div_ceil(8);
                let valid = bits(input.get(&self.backing, bitmap)?, start);
                for (out, _) in out.chunks_exact_mut(size).zip(valid).filter(|(_, valid)| !valid) {
                    fill.repeat(self.dtype, out);
                }
            }
        }
        Ok(())
    }

    /// As `read`, for `int32` or `int64` values.
    pub fn read_integers(&self, first: u64, out: &mut [i64], input: &mut dyn Input) -> Result<()> {
        let bytes = out.len() * self.dtype.size();
        self.read(first, &mut bytemuck::cast_slice_mut(out)[..bytes], input)?;
        if self.dtype == DType::I32 {
            // From the end, so that no value is overwritten before it is widened.
            for index in (0..out.len()).rev() {
                out[index] = bytemuck::cast_slice::<i64, i32>(out)[index].into();
            }
        }
        Ok(())
    }
}

/// The bits of a bitmap from number `start` on, where `bytes` begins with the byte that has it.
fn bits(bytes: &[u8], start: usize) -> impl Iterator<Item = bool> {
    (start % 8..bytes.len() * 8).map(|bit| bytes[bit / 8] >> (bit % 8) & 1 == 1)
}

/// Turns big-endian elements into little-endian ones.
pub fn swap_bytes(dtype: DType, elements: &mut [u8]) {
    fn each<const SIZE: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<SIZE>().0.iter_mut().for_each(|number| number.reverse());
    }
    match dtype.size() / if dtype.is_complex() { 2 } else { 1 } {
        2 => each::<2>(elements),
        4 => each::<4>(elements),
        8 => each::<8>(elements),
        _ => {}
    }
}
