//! Where a codec puts its pixels, and the memory that it works in.

use bytemuck::Pod;

use super::orientation::Orientation;
use crate::DType;
use crate::picture::{Area, Pixels};

pub type Rgb = [u8; 3];

/// Memory to cut buffers from. It holds whatever the last image left there.
pub struct Scratch<'a>(&'a mut [u8]);

impl<'a> Scratch<'a> {
    const ALIGNMENT: usize = 64;

    pub fn new(memory: &'a mut [u8]) -> Self {
        Self(memory)
    }

    /// Enough for buffers of these many bytes.
    pub fn bytes_for(buffers: impl IntoIterator<Item = usize>) -> usize {
        buffers.into_iter().map(|bytes| bytes + Self::ALIGNMENT).sum()
    }

    pub fn take<T: Pod>(&mut self, len: usize) -> &'a mut [T] {
        let gap = self.0.as_ptr().addr().wrapping_neg() % Self::ALIGNMENT;
        let (taken, rest) = std::mem::take(&mut self.0)[gap..].split_at_mut(len * size_of::<T>());
        self.0 = rest;
        bytemuck::cast_slice_mut(taken)
    }
}

/// The part of an image that is decoded.
pub struct StoredWindow {
    /// Where it lies in the image as that is stored, counted in shrunk pixels.
    pub area: Area,
    pub shrink: usize,
    orientation: Orientation,
    /// Its first row and column in the upright image at its full size.
    origin: [usize; 2],
}

impl StoredWindow {
    pub fn new(
        upright: &Area,
        stored_size: [usize; 2],
        orientation: Orientation,
        shrink: usize,
    ) -> Self {
        let stored = orientation.stored(upright, stored_size);
        let area = stored.map(|range| range.start / shrink..range.end.div_ceil(shrink));
        let origin = upright.clone().map(|range| range.start / shrink * shrink);
        Self { area, shrink, orientation, origin }
    }

    pub fn size(&self) -> [usize; 2] {
        [self.area[0].len(), self.area[1].len()]
    }
}

/// Takes a window's pixels by their stored places, and lays them upright.
pub struct Canvas<'a> {
    pub window: StoredWindow,
    pub met_transparency: bool,
    pixels: &'a mut [Rgb],
    /// A stored row on its way to be turned.
    line: &'a mut [Rgb],
    /// Where the window's first stored pixel goes.
    first: usize,
    /// How far it is from there to the next stored row, and to the next stored column.
    steps: [isize; 2],
}

impl<'a> Canvas<'a> {
    pub fn bytes(window: &StoredWindow) -> usize {
        let [rows, columns] = window.size();
        (rows + 1) * columns * size_of::<Rgb>()
    }

    pub fn new(bytes: &'a mut [u8], window: StoredWindow) -> Self {
        let (size, orientation) = (window.size(), window.orientation);
        let (pixels, line) = bytes.as_chunks_mut().0.split_at_mut(size[0] * size[1]);
        let mut steps = orientation.swapped([orientation.swapped(size)[1] as isize, 1]);
        let mut first = 0;
        for axis in (0..2).filter(|&axis| orientation.reverses[axis]) {
            first += (size[axis] - 1) * steps[axis] as usize;
            steps[axis] = -steps[axis];
        }
        Self { window, met_transparency: false, pixels, line, first, steps }
    }

    /// Has `fill` make the window's part of a stored row.
    #[inline(always)]
    pub fn paint_row(&mut self, row: usize, fill: impl FnOnce(&mut [Rgb])) {
        let mut at = self.place(row, self.window.area[1].start);
        let is_in_place = self.steps[1] == 1;
        fill(if is_in_place { &mut self.pixels[at..at + self.line.len()] } else { self.line });
        if !is_in_place {
            for &pixel in &*self.line {
                self.pixels[at] = pixel;
                at = at.wrapping_add_signed(self.steps[1]);
            }
        }
    }

    pub fn paint(&mut self, row: usize, column: usize, pixel: Rgb) {
        self.pixels[self.place(row, column)] = pixel;
    }

    fn place(&self, row: usize, column: usize) -> usize {
        let [rows, columns] = &self.window.area;
        let down = (row - rows.start) as isize * self.steps[0];
        self.first.wrapping_add_signed(down + (column - columns.start) as isize * self.steps[1])
    }

    pub fn into_pixels(self) -> Pixels<'a> {
        let StoredWindow { shrink, orientation, origin, .. } = self.window;
        let size = orientation.swapped(self.window.size());
        let strides = [1, size[1] * size_of::<Rgb>(), size_of::<Rgb>()];
        let bytes = self.pixels.as_flattened();
        Pixels { bytes, dtype: DType::U8, channels: 3, strides, size, origin, shrink }
    }
}
