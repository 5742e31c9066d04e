//! A borrowed part of an image.

use std::ops::Range;

use crate::DType;

/// Rows and columns of an image at its full size.
pub type Area = [Range<usize>; 2];

/// Some or all of an image's pixels, perhaps shrunk by its decoder.
#[derive(Clone, Copy)]
pub struct Pixels<'a> {
    /// These need not be aligned for `dtype`.
    pub bytes: &'a [u8],
    /// The type of the elements.
    pub dtype: DType,
    /// The elements of a pixel that count.
    pub channels: usize,
    /// The elements from one channel, row and column to the next. A decoder may leave an unused
    /// element after each pixel.
    pub strides: [usize; 3],
    /// The rows and columns that `bytes` has.
    pub size: [usize; 2],
    /// Where the first of them lies in the image at its full size.
    pub origin: [usize; 2],
    /// How many rows, and how many columns, of the full size each of them stands for.
    pub shrink: usize,
}
