//! How a camera was held, as EXIF records it.

use crate::picture::Area;

const TAG: usize = 0x112;
const ENTRY_BYTES: usize = 12;

/// The steps from the stored pixels to the upright picture.
#[derive(Clone, Copy, Default)]
pub struct Orientation {
    /// Whether the stored rows, and the stored columns, run backwards.
    pub reverses: [bool; 2],
    /// Whether the stored rows are the picture's columns.
    is_transposed: bool,
}

impl Orientation {
    /// Reads an EXIF block. `None` is a picture that is stored upright. Only the one field is looked
    /// at, so a damaged field elsewhere, which is common in makers' notes, does not hide it.
    pub fn read(block: &[u8]) -> Option<Self> {
        let tiff = block.strip_prefix(b"Exif\0\0").unwrap_or(block);
        let is_big_endian = match tiff.get(..2)? {
            b"MM" => true,
            b"II" => false,
            _ => return None,
        };
        let number = |at: usize, len: usize| {
            let bytes = tiff.get(at..at + len)?.iter();
            let push = |number: usize, &byte: &u8| number << 8 | usize::from(byte);
            Some(if is_big_endian { bytes.fold(0, push) } else { bytes.rfold(0, push) })
        };
        let directory = number(4, 4)?;
        let mut entries = (0..number(directory, 2)?).map(|at| directory + 2 + at * ENTRY_BYTES);
        let entry = entries.find(|&entry| number(entry, 2) == Some(TAG))?;
        let len = match number(entry + 2, 2)? {
            1 => 1,
            3 | 8 => 2,
            4 | 9 => 4,
            _ => return None,
        };
        let code = number(entry + 8, len)?;
        (2..=8).contains(&code).then_some(Self {
            reverses: [matches!(code, 3 | 4 | 6 | 7), matches!(code, 2 | 3 | 7 | 8)],
            is_transposed: code >= 5,
        })
    }

    /// From the stored order of the axes to the upright one, or back.
    pub fn swapped<T>(self, [first, second]: [T; 2]) -> [T; 2] {
        if self.is_transposed { [second, first] } else { [first, second] }
    }

    /// Where an area of the upright picture is stored.
    pub fn stored(self, area: &Area, stored_size: [usize; 2]) -> Area {
        let area = self.swapped(area.clone());
        std::array::from_fn(|axis| match self.reverses[axis] {
            true => stored_size[axis] - area[axis].end..stored_size[axis] - area[axis].start,
            false => area[axis].clone(),
        })
    }

    /// Whether squares of this side, laid from the stored corner, also start at the upright corner.
    pub fn keeps_grid(self, stored_size: [usize; 2], side: usize) -> bool {
        (0..2).all(|axis| !self.reverses[axis] || stored_size[axis].is_multiple_of(side))
    }
}
