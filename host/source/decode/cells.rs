//! A flat array of numbers in a file.

use std::ops::Range;
use std::sync::Arc;

use super::Number;
use super::widen::widen;
use crate::source::Extents;
use crate::store::{Blob, Input, Medium, copy_from};
use crate::system::zeros;
use crate::{DType, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Little,
    Big,
    /// Booleans, the first in the lowest bit.
    #[cfg_attr(not(feature = "arrow"), allow(dead_code))]
    Bits,
    /// No bytes at all, since every value is null.
    #[cfg_attr(not(feature = "arrow"), allow(dead_code))]
    Absent,
}

/// Whoever makes one has checked that its values and its bitmap lie within the blob.
#[derive(Clone)]
pub struct Cells {
    pub blob: Arc<dyn Blob>,
    pub offset_bytes: usize,
    /// Which of the values from `offset_bytes` on are these.
    pub within: Range<u64>,
    pub dtype: DType,
    /// The type that they are read as, which holds `dtype`.
    pub wide: DType,
    pub encoding: Encoding,
    pub nulls: Option<Nulls>,
}

/// A bitmap that has 0 for each null, and the value that nulls are given.
#[derive(Clone)]
#[cfg_attr(not(feature = "arrow"), allow(dead_code))]
pub struct Nulls {
    pub blob: Arc<dyn Blob>,
    pub offset_bytes: usize,
    pub fill: Number,
}

impl Cells {
    pub fn new(blob: &Arc<dyn Blob>, offset_bytes: usize, count: u64, dtype: DType) -> Self {
        let (blob, encoding) = (Arc::clone(blob), Encoding::Little);
        Self { blob, offset_bytes, within: 0..count, dtype, wide: dtype, encoding, nulls: None }
    }

    pub fn count(&self) -> u64 {
        self.within.end - self.within.start
    }

    /// Where these values lie in the blob.
    pub fn span(&self, values: Range<u64>) -> Range<usize> {
        let [start, end] = [values.start, values.end].map(|at| (self.within.start + at) as usize);
        let (start, end) = match self.encoding {
            Encoding::Bits => (start / 8, end.div_ceil(8)),
            Encoding::Absent => (0, 0),
            _ => (start * self.dtype.size(), end * self.dtype.size()),
        };
        self.offset_bytes + start..self.offset_bytes + end
    }

    /// These bounds or flags in memory, if they are in a bucket or compressed. Finding a row then
    /// takes no request, and does not move a decoder.
    pub fn at_hand(self, input: &mut Input) -> Result<Self> {
        if self.blob.medium() != Medium::Bucket && self.blob.compressed().is_none() {
            return Ok(self);
        }
        let mut values = zeros::<u8>(self.count() as usize * self.wide.size())?;
        self.read(0, &mut values, input)?;
        let blob = copy_from(self.blob.path(), values);
        Ok(Self::new(&blob, 0, self.count(), self.wide))
    }

    /// Whether the values can be used as they lie.
    pub fn are_plain(&self) -> bool {
        self.encoding == Encoding::Little && self.nulls.is_none() && self.wide == self.dtype
    }

    /// The values' blob, and then that of their nulls.
    pub fn blobs(&self) -> impl Iterator<Item = &Arc<dyn Blob>> {
        std::iter::once(&self.blob).chain(self.nulls.as_ref().map(|nulls| &nulls.blob))
    }

    /// Where the bits lie that say which of these values are null.
    fn bitmap(&self, values: Range<u64>) -> Option<(&Arc<dyn Blob>, Range<usize>)> {
        let [start, end] = [values.start, values.end].map(|at| (self.within.start + at) as usize);
        let Nulls { blob, offset_bytes: at, .. } =
            self.nulls.as_ref().filter(|_| self.encoding != Encoding::Absent)?;
        Some((blob, at + start / 8..at + end.div_ceil(8)))
    }

    /// Names the bytes that `read` needs for these values.
    pub fn locate(&self, values: Range<u64>, each: &mut Extents) {
        self.bitmap(values.clone()).into_iter().for_each(|(blob, bitmap)| each(blob, bitmap));
        each(&self.blob, self.span(values));
    }

    /// Fills `out` with the values from `first` on.
    pub fn read(&self, first: u64, out: &mut [u8], input: &mut Input) -> Result<()> {
        let size = self.wide.size();
        let fill = self.nulls.as_ref().map_or(Number::ZERO, |nulls| nulls.fill);
        if self.encoding == Encoding::Absent {
            fill.repeat(self.wide, out);
            return Ok(());
        }
        let at_once = (input.room() / size).max(1);
        for (out, first) in out.chunks_mut(at_once * size).zip((first..).step_by(at_once)) {
            let count = out.len() / size;
            let (values, stored) =
                (first..first + count as u64, &mut out[..count * self.dtype.size()]);
            let bytes = input.get(&*self.blob, self.span(values.clone()))?;
            let skipped_bits = (self.within.start + first) as usize % 8;
            match self.encoding {
                Encoding::Bits => unpack_bits(bytes, skipped_bits, stored),
                _ => stored.copy_from_slice(bytes),
            }
            if self.encoding == Encoding::Big {
                swap_bytes(self.dtype, stored);
            }
            let bitmap = match self.bitmap(values) {
                Some((blob, bitmap)) => input.get(&**blob, bitmap)?,
                None => &[],
            };
            let element = &mut [0; 16][..size];
            if self.wide != self.dtype {
                // What lies under a null is arbitrary, and the wider type need not have it.
                fill_nulls(bitmap, skipped_bits, &element[..self.dtype.size()], stored);
                widen(self.dtype, self.wide, out, &*self.blob)?;
            }
            if !bitmap.is_empty() {
                fill.repeat(self.wide, element);
                fill_nulls(bitmap, skipped_bits, element, out);
            }
        }
        Ok(())
    }

    /// As `read_integers`, for the few that bound one row.
    #[inline]
    pub fn integers<const N: usize>(&self, first: u64, input: &mut Input) -> Result<[i64; N]> {
        let mut out = [0; N];
        if !self.are_plain() {
            return self.read_integers(first, &mut out, input).map(|()| out);
        }
        let bytes = input.get(&*self.blob, self.span(first..first + N as u64))?;
        Ok(std::array::from_fn(|at| match self.dtype {
            DType::I32 => i32::from_le_bytes(bytes.as_chunks().0[at]).into(),
            _ => i64::from_le_bytes(bytes.as_chunks().0[at]),
        }))
    }

    /// As `read`, for `int32` or `int64` values.
    pub fn read_integers(&self, first: u64, out: &mut [i64], input: &mut Input) -> Result<()> {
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

/// Gives each bit a byte, from bit number `skipped` of the first byte on.
fn unpack_bits(bitmap: &[u8], skipped: usize, out: &mut [u8]) {
    for (index, out) in out.chunks_mut(8).enumerate() {
        let pair = [bitmap[index], bitmap.get(index + 1).copied().unwrap_or(0)];
        let bits = (u16::from_le_bytes(pair) >> skipped) as u8;
        let bytes: [u8; 8] = std::array::from_fn(|bit| bits >> bit & 1);
        out.copy_from_slice(&bytes[..out.len()]);
    }
}

/// Writes `fill` over each element whose bit is 0, visiting only those.
fn fill_nulls(bitmap: &[u8], skipped: usize, fill: &[u8], out: &mut [u8]) {
    for (&byte, first) in bitmap.iter().zip((0_usize..).step_by(8)) {
        let mut nulls = !byte;
        while nulls != 0 {
            let index = (first + nulls.trailing_zeros() as usize).checked_sub(skipped);
            let place = index.and_then(|at| out.get_mut(at * fill.len()..(at + 1) * fill.len()));
            place.into_iter().for_each(|place| place.copy_from_slice(fill));
            nulls &= nulls - 1;
        }
    }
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
