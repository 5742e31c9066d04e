//! JPEG, PNG and WebP, to the RGB that Pillow gives.

use super::{Area, Pixels};

/// An image with more pixels is refused from its header.
pub const MAX_PIXELS: u64 = 1 << 27;

/// What an image's file says of itself. An error follows the words "cannot be decoded: ".
pub struct Header {
    size: [usize; 2],
}

impl Header {
    /// Refuses what is no image, or has too many pixels. With `is_upright`, sizes, areas and pixels
    /// are those of the image after it has been turned as its EXIF tag says.
    pub fn read(_file: &[u8], _is_upright: bool) -> Result<Self, String> {
        todo!()
    }

    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The most memory that decoding this takes, with the pixels that it gives.
    pub fn memory(&self, _wanted: &Wanted) -> usize {
        todo!()
    }
}

/// What a decoder must give. It may give more.
#[derive(Clone, Debug)]
pub struct Wanted {
    /// Not empty, and within the image.
    pub area: Area,
    /// By how much an averaging resize will shrink it along both axes, or 1 if every pixel counts.
    pub reduction: f64,
}

/// One thread's decoder, which keeps its memory from one image to the next.
#[derive(Default)]
pub struct Decoder {}

impl Decoder {
    /// Gives three channels of `uint8`. It never panics, and a file that is cut short fails whatever
    /// is wanted of it.
    pub fn decode(&mut self, _: &[u8], _: &Header, _: &Wanted) -> Result<Pixels<'_>, String> {
        todo!()
    }

    /// Frees its memory, if it keeps more than this.
    pub fn trim(&mut self, _bytes: usize) {}
}
