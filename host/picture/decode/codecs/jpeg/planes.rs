//! The samples of each component that a window is made of.

use super::super::canvas::StoredWindow;
use super::frame::JpegFrame;
use crate::picture::Area;

#[derive(Clone, Default)]
pub struct PlaneShape {
    /// The rows and columns of blocks that it holds.
    pub blocks: Area,
    /// The rows and columns of samples in a block: 8, or 4 when shrinking.
    pub sides: [usize; 2],
    /// The rows and columns of the window that a sample covers.
    pub stretch: [usize; 2],
    /// The rows and columns of samples in the whole image, without those that pad its last blocks.
    pub size: [usize; 2],
}

impl PlaneShape {
    pub fn all(frame: &JpegFrame, window: &StoredWindow) -> impl Iterator<Item = Self> {
        frame.components().iter().map(|component| {
            let mut stretch = [0, 1].map(|axis| frame.sampling[axis] / component.sampling[axis]);
            let mut sides = [8 / window.shrink; 2];
            // A subsampled component is shrunk less, in place of being stretched afterwards.
            for (side, times) in sides.iter_mut().zip(&mut stretch) {
                if *side < 8 && *times % 2 == 0 {
                    (*side, *times) = (2 * *side, *times / 2);
                }
            }
            let size = [0, 1].map(|axis| frame.size[axis].div_ceil(window.shrink * stretch[axis]));
            let blocks = [0, 1].map(|axis| {
                // Doubling blends in a neighbour on each side.
                let (wanted, margin) = (&window.area[axis], usize::from(stretch[axis] == 2));
                let first = (wanted.start / stretch[axis]).saturating_sub(margin);
                let end = (wanted.end.div_ceil(stretch[axis]) + margin).min(size[axis]);
                first / sides[axis]..end.div_ceil(sides[axis])
            });
            Self { blocks, sides, stretch, size }
        })
    }

    /// The frequencies of a block that count, along each axis.
    pub fn frequencies(&self) -> usize {
        self.sides[0].max(self.sides[1])
    }

    pub fn stride(&self) -> usize {
        self.blocks[1].len() * self.sides[1]
    }

    pub fn bytes(&self) -> usize {
        self.blocks[0].len() * self.sides[0] * self.stride()
    }

    /// Its first row and column of samples.
    pub fn origin(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.blocks[axis].start * self.sides[axis])
    }

    /// The row and column of a block among those that it holds, if it is one of them.
    #[inline(always)]
    pub fn find(&self, row: usize, column: usize) -> Option<[usize; 2]> {
        let [rows, columns] = &self.blocks;
        (rows.contains(&row) && columns.contains(&column))
            .then(|| [row - rows.start, column - columns.start])
    }
}

#[derive(Default)]
pub struct Plane<'a> {
    pub shape: PlaneShape,
    pub samples: &'a mut [u8],
}

impl Plane<'_> {
    /// What it holds of a row of the image.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u8] {
        let stride = self.shape.stride();
        &self.samples[(row - self.shape.origin()[0]) * stride..][..stride]
    }
}
