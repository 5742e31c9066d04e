//! Bilinear resizing, as Pillow and PyTorch do it.

mod bands;
mod blend;
mod filter;
#[cfg(test)]
mod tests;
#[allow(unsafe_code)]
mod vectors;

use std::ops::Range;

use gpufeed_kernels::F16;

use self::bands::BandMemory;
use self::blend::{Blend, FixedPoint, Floats};
pub use self::filter::Scaling;
use self::filter::{Filter, Ruler};
use self::vectors::with_vectors;
use super::Pixels;
use crate::DType;

/// One thread's scratch memory.
#[derive(Default)]
pub struct Resampler {
    filters: [Filter; 2],
    workspace: BandMemory,
}

impl Resampler {
    /// The most memory that `resize` takes, for this many channels of any type.
    pub fn memory(scalings: &[Scaling; 2], channels: usize) -> usize {
        let columns = &scalings[1];
        scalings.iter().map(Filter::memory).sum::<usize>()
            + BandMemory::memory(
                columns.needs().len() * (channels + 1),
                columns.part.len() * channels,
                channels,
            )
    }

    /// Fills `out`, which may be unaligned, with no gaps: with `uint8` from `uint8`, and otherwise
    /// with `float32`. Its channels are last if `channels_last`, wherever those of `from` are.
    /// `from` has what the scalings need, and a small stride from one column to the next.
    pub fn resize(
        &mut self,
        from: &Pixels,
        scalings: &[Scaling; 2],
        channels_last: bool,
        out: &mut [u8],
    ) {
        let rulers = [0, 1].map(|axis| Ruler::new(&scalings[axis], from.origin[axis], from.shrink));
        self.resize_along(from, &rulers, channels_last, out);
    }

    /// As Pillow's `resize(size, box=edges)`, with the channels last: the edges may fall within
    /// pixels of the full size, and the pixels of `from` that lie just beyond them count too.
    pub fn resize_box(
        &mut self,
        from: &Pixels,
        edges: [Range<f64>; 2],
        size: [usize; 2],
        out: &mut [u8],
    ) {
        let rulers = [0, 1].map(|axis| {
            Ruler::fractional(&edges[axis], size[axis], from.origin[axis], from.shrink)
        });
        self.resize_along(from, &rulers, true, out);
    }

    fn resize_along(
        &mut self,
        from: &Pixels,
        rulers: &[Ruler; 2],
        channels_last: bool,
        out: &mut [u8],
    ) {
        let is_fixed = from.dtype == DType::U8
            && rulers.iter().all(|ruler| ruler.most_taps <= FixedPoint::MOST_TAPS);
        for (axis, filter) in self.filters.iter_mut().enumerate() {
            filter.set(&rulers[axis], from.size[axis], is_fixed);
        }
        let planes = match from.dtype {
            _ if is_fixed => Self::planes::<FixedPoint>,
            DType::U8 => Self::planes::<Floats<u8>>,
            DType::U16 => Self::planes::<Floats<u16>>,
            DType::I16 => Self::planes::<Floats<i16>>,
            DType::F16 => Self::planes::<Floats<F16>>,
            DType::F32 => Self::planes::<Floats<f32>>,
            other => unreachable!("no image is stored as {other}"),
        };
        planes(self, from, channels_last, out);
    }

    fn planes<B: Blend>(&mut self, from: &Pixels, channels_last: bool, out: &mut [u8]) {
        let [rows, columns] = self.filters.each_ref().map(|filter| filter.windows.len());
        let plane_bytes = rows * columns * B::RESULT_BYTES;
        assert_eq!(out.len(), from.channels * plane_bytes);
        // A band of many planes would not stay in the cache.
        let together = if channels_last || from.strides[2] > 1 { from.channels } else { 4 };
        for (index, out) in out.chunks_mut(together * plane_bytes).enumerate() {
            let bytes = &from.bytes[index * together * from.strides[0] * B::STORED_BYTES..];
            let from = Pixels { bytes, channels: out.len() / plane_bytes, ..*from };
            with_vectors(self.workspace.bands::<B>(from, &self.filters, channels_last, out));
        }
    }

    /// Frees its memory, if it keeps more than this.
    pub fn trim(&mut self, bytes: usize) {
        if self.kept() > bytes {
            *self = Self::default();
        }
    }

    fn kept(&self) -> usize {
        self.filters.iter().map(Filter::kept).sum::<usize>() + self.workspace.kept()
    }
}
