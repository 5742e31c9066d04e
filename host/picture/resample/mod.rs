//! Bilinear resizing, as Pillow and PyTorch do it.

mod bands;
mod blend;
mod filter;
#[cfg(test)]
mod tests;
#[allow(unsafe_code)]
mod vectors;

use gpufeed_kernels::F16;

use self::bands::{Plane, Workspace};
use self::blend::{Blend, FixedPoint, Floats};
use self::filter::Filter;
pub use self::filter::Scaling;
use super::Pixels;
use crate::DType;

/// One thread's scratch memory.
#[derive(Default)]
pub struct Resampler {
    filters: [Filter; 2],
    workspace: Workspace,
}

impl Resampler {
    /// The most memory that `resize` takes, for this many channels of any type.
    pub fn memory(scalings: &[Scaling; 2], channels: usize, _element_bytes: usize) -> usize {
        let columns = &scalings[1];
        scalings.iter().map(Filter::memory).sum::<usize>()
            + Workspace::memory(
                columns.needs().len() * (channels + 1),
                columns.part.len() * channels,
            )
    }

    /// Fills `out`, which may be unaligned, with no gaps: with `uint8` from `uint8`, and otherwise
    /// with `float32`. `from` has what the scalings need. Its channels are last if and only if
    /// `channels_last`, and so are those of `out`. The elements of one of its rows lie side by side.
    pub fn resize(
        &mut self,
        from: &Pixels,
        scalings: &[Scaling; 2],
        channels_last: bool,
        out: &mut [u8],
    ) {
        let is_fixed = from.dtype == DType::U8
            && scalings.iter().all(|scaling| scaling.most_taps() <= FixedPoint::MOST_TAPS);
        for (axis, filter) in self.filters.iter_mut().enumerate() {
            filter.set(&scalings[axis], from.origin[axis], from.size[axis], from.shrink, is_fixed);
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
        let [channel_stride, row_stride, column_stride] = from.strides;
        let (planes, channels) =
            if channels_last { (1, from.channels) } else { (from.channels, 1) };
        assert!(channels == 1 || channel_stride == 1, "a pixel's channels are apart");
        let [rows, columns] = self.filters.each_ref().map(|filter| filter.windows.len());
        let plane_bytes = rows * columns * channels * B::RESULT_BYTES;
        assert_eq!(out.len(), planes * plane_bytes);
        for (index, out) in out.chunks_exact_mut(plane_bytes).enumerate() {
            let bytes = &from.bytes[index * channel_stride * B::STORED_BYTES..];
            let plane = Plane { bytes, channels, row_stride, column_stride };
            self.workspace.resize::<B>(&plane, &self.filters, out);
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
