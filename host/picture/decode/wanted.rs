//! What may be asked of a decoder.

use crate::picture::Area;
use crate::text::size;

/// An image with more pixels is refused from its header.
pub const MAX_PIXELS: u64 = 1 << 27;

/// Refuses an image's file by its length, so that no memory is taken for it.
pub fn check_file_bytes(len: u64) -> Result<(), String> {
    // That holds the most pixels in four channels of 16 bits, not compressed at all.
    const MOST: u64 = 8 * MAX_PIXELS;
    match len <= MOST {
        true => Ok(()),
        false => Err(format!("it has {}, and the limit is {}", size(len), size(MOST))),
    }
}

/// What a decoder must give. It may give more.
#[derive(Clone, Debug)]
pub struct Wanted {
    /// The part that is needed. It is never empty, and lies within the image.
    pub area: Area,
    /// By how much an averaging resize will shrink it along both axes, or 1 if every pixel counts.
    pub reduction: f64,
}
