//! Bilinear resizing, as Pillow and PyTorch do it.

use std::ops::Range;

use super::Pixels;

/// A resize along one axis.
#[derive(Clone, Debug)]
pub struct Scaling {
    /// The positions of the full size that are resized. None outside them counts.
    pub from: Range<usize>,
    /// How many they become.
    pub len: usize,
    /// Those of the `len` that are wanted. Not empty.
    pub part: Range<usize>,
    /// Whether shrinking averages all positions, and not only the nearest two.
    pub antialias: bool,
}

impl Scaling {
    /// The positions within `from` that `part` is made of.
    pub fn needs(&self) -> Range<usize> {
        self.from.clone()
    }
}

/// One thread's scratch memory.
#[derive(Default)]
pub struct Resampler {}

impl Resampler {
    /// The most memory that `resize` takes, for this many channels of this many bytes each.
    pub fn memory(_scalings: &[Scaling; 2], _channels: usize, _element_bytes: usize) -> usize {
        0
    }

    /// Fills `out`, which may be unaligned, with no gaps: with `uint8` from `uint8`, and otherwise
    /// with `float32`. `from` has what the scalings need. Its channels are last if and only if
    /// `channels_last`, and so are those of `out`.
    pub fn resize(
        &mut self,
        _from: &Pixels,
        _: &[Scaling; 2],
        _channels_last: bool,
        _out: &mut [u8],
    ) {
        todo!()
    }

    /// Frees its memory, if it keeps more than this.
    pub fn trim(&mut self, _bytes: usize) {}
}
