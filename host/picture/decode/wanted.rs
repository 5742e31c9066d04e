//! What may be asked of a decoder.

use crate::picture::Area;

/// An image with more pixels is refused from its header.
pub const MAX_PIXELS: u64 = 1 << 27;

/// What a decoder must give. It may give more.
#[derive(Clone, Debug)]
pub struct Wanted {
    /// Not empty, and within the image.
    pub area: Area,
    /// By how much an averaging resize will shrink it along both axes, or 1 if every pixel counts.
    pub reduction: f64,
}
