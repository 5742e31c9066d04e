//! A block's coefficients to its samples, at full size or shrunk.

use std::array::from_fn;
use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::butterflies::{eight, four};
use super::planes::Plane;

/// Where each coefficient goes, from the file's zigzag order. A block is kept column by column,
/// which saves transposing it once. Steps past its end lead to a place that nothing reads.
pub static PLACES: [u8; 256] = {
    let (mut places, mut at, mut diagonal) = ([64; 256], 0, 0);
    while diagonal < 15 {
        let mut along = 0;
        while along <= diagonal {
            let row = if diagonal % 2 == 1 { along } else { diagonal - along };
            if row < 8 && diagonal - row < 8 {
                places[at] = (diagonal - row) * 8 + row;
                at += 1;
            }
            along += 1;
        }
        diagonal += 1;
    }
    places
};

/// The cosines of 0 to 8 sixteenths of a half turn.
const COSINES: [f32; 9] =
    [1.0, 0.98078525, 0.9238795, 0.8314696, FRAC_1_SQRT_2, 0.55557024, 0.38268343, 0.19509032, 0.0];

/// A block, and after it the place that nothing reads.
#[repr(align(32))]
pub struct Coefficients([i16; 256]);

impl Coefficients {
    pub fn new() -> Self {
        Self([0; 256])
    }

    #[inline(always)]
    pub fn set(&mut self, place: u8, value: i16) {
        self.0[usize::from(place)] = value;
    }

    #[inline(always)]
    pub fn block(&mut self) -> &mut [i16; 64] {
        self.0.first_chunk_mut().expect("it is longer")
    }
}

/// The inverse transform for one component.
#[derive(Default)]
#[repr(align(32))]
pub struct Idct {
    /// The quantiser's steps, with the factors that the butterflies leave out.
    factors: [[f32; 8]; 8],
}

impl Idct {
    pub fn new(quantiser: &[u16; 64], side: usize) -> Self {
        // A shrunk block is its low frequencies alone, sampled at the centres of its larger pixels.
        let scale = |at: usize| match at {
            0 => 1.0,
            _ => SQRT_2 * COSINES[(at * 8 / side).min(8)],
        };
        let (scales, mut new): ([f32; 8], _) = (from_fn(scale), Self::default());
        for (&step, &place) in quantiser.iter().zip(&PLACES) {
            let (column, row) = (usize::from(place / 8), usize::from(place % 8));
            new.factors[column][row] = f32::from(step) * scales[column] * scales[row] / 8.0;
        }
        new
    }

    /// Writes the block at this row and column of those that the plane holds.
    #[inline(always)]
    pub fn write(&self, block: &[i16; 64], plane: &mut Plane, [row, column]: [usize; 2]) {
        let (side, stride) = (plane.shape.side, plane.shape.stride());
        let to = &mut plane.samples[(row * stride + column) * side..];
        #[cfg(target_arch = "x86_64")]
        if super::x86::idct(side, block, &self.factors, to, stride) {
            return;
        }
        match side {
            8 => self.plain(block, to, stride, |it| eight(it, add, subtract, multiply)),
            4 => self.plain(block, to, stride, |it| four(it, add, subtract, multiply)),
            2 => self.plain(block, to, stride, |[a, b]| [add(a, b), subtract(a, b)]),
            _ => self.plain(block, to, stride, |it: [_; 1]| it),
        }
    }

    #[inline(always)]
    fn plain<const N: usize>(
        &self,
        block: &[i16; 64],
        to: &mut [u8],
        stride: usize,
        pass: impl Fn([[f32; N]; N]) -> [[f32; N]; N],
    ) {
        let columns = pass(from_fn(|column| {
            from_fn(|row| f32::from(block[column * 8 + row]) * self.factors[column][row])
        }));
        let rows = pass(from_fn(|row| from_fn(|column| columns[column][row])));
        for (at, row) in rows.into_iter().enumerate() {
            let samples = row.map(|sample| (sample + 128.5) as u8);
            to[at * stride..][..N].copy_from_slice(&samples);
        }
    }
}

#[inline(always)]
fn add<const N: usize>(a: [f32; N], b: [f32; N]) -> [f32; N] {
    from_fn(|at| a[at] + b[at])
}

#[inline(always)]
fn subtract<const N: usize>(a: [f32; N], b: [f32; N]) -> [f32; N] {
    from_fn(|at| a[at] - b[at])
}

#[inline(always)]
fn multiply<const N: usize>(a: [f32; N], factor: f32) -> [f32; N] {
    from_fn(|at| a[at] * factor)
}
