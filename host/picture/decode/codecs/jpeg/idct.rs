//! A block's coefficients to its samples, at full size or shrunk.

use std::array::from_fn;
use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::butterflies::{ZIGZAG, eight, four};
use super::planes::Plane;

/// The cosines of 0 to 8 sixteenths of a half turn.
const COSINES: [f32; 9] =
    [1.0, 0.98078525, 0.9238795, 0.8314696, FRAC_1_SQRT_2, 0.55557024, 0.38268343, 0.19509032, 0.0];

/// The inverse transform for one component.
#[derive(Default)]
#[repr(align(32))]
pub struct Idct {
    /// The quantiser's steps, with the factors that the butterflies leave out, column by column.
    /// They are for coefficients that stand in the upper half of 32 bits.
    factors: [[f32; 8]; 8],
}

impl Idct {
    pub fn new(quantiser: &[u16; 64], side: usize) -> Self {
        // A shrunk block is its low frequencies alone, sampled at the centres of its larger pixels.
        let scale = |at: usize| match at {
            0 => 1.0,
            _ => SQRT_2 * COSINES[(at * 8 / side).min(8)],
        };
        let scales: [f32; 8] = from_fn(scale);
        let factor = |column: usize, row: usize| {
            let step = f32::from(quantiser[usize::from(ZIGZAG[column][row])]);
            step * scales[column] * scales[row] / (8 << 16) as f32
        };
        Self { factors: from_fn(|column| from_fn(|row| factor(column, row))) }
    }

    /// Takes a block in the file's order, and writes it at this row and column of those that the plane holds.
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
        let value = |column: usize, row: usize| {
            (i32::from(block[usize::from(ZIGZAG[column][row])]) << 16) as f32
        };
        let columns =
            pass(from_fn(|column| from_fn(|row| value(column, row) * self.factors[column][row])));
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
