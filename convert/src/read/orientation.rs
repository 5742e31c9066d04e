//! How a camera was held, as EXIF records it.

use exif::{In, Reader, Tag};

/// The steps from the stored pixels to the upright picture.
#[derive(Clone, Copy)]
pub struct Orientation {
    /// Whether the stored rows are the picture's columns.
    pub is_transposed: bool,
    reverses_columns: bool,
    reverses_rows: bool,
}

impl Orientation {
    /// Reads an EXIF block. `None` is a picture that is stored upright.
    pub fn read(block: &[u8]) -> Option<Self> {
        // A damaged field elsewhere, which is common in makers' notes, does not hide this one.
        let exif = Reader::new().continue_on_error(true).read_raw(block.to_vec());
        let exif = exif.or_else(|error| error.distill_partial_result(drop)).ok()?;
        let code = exif.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0)?;
        (2..=8).contains(&code).then_some(Self {
            is_transposed: code >= 5,
            reverses_columns: matches!(code, 2 | 3 | 7 | 8),
            reverses_rows: matches!(code, 3 | 4 | 6 | 7),
        })
    }

    /// The upright pixels of a stored picture of this size.
    pub fn apply(self, pixels: &[[u8; 3]], height: usize, width: usize) -> Vec<u8> {
        let stored = |row: usize, column: usize| {
            let row = if self.reverses_rows { height - 1 - row } else { row };
            let column = if self.reverses_columns { width - 1 - column } else { column };
            pixels[row * width + column]
        };
        let upright = (0..pixels.len()).map(|index| match self.is_transposed {
            true => stored(index % height, index / height),
            false => stored(index / width, index % width),
        });
        upright.collect::<Vec<_>>().into_flattened()
    }
}
