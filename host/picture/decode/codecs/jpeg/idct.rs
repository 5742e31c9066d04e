//! A block's coefficients to its samples, at full size or shrunk.

use std::array::from_fn;

use super::basis::{BIASES, SHIFTS, ZIGZAG, weight};
use super::planes::Plane;

/// Takes a block and its quantiser in the file's order, and writes the samples at this row and column
/// of the blocks that the plane holds.
#[inline(always)]
pub fn write_block(block: &[i16; 64], steps: &[i16; 64], plane: &mut Plane, at: [usize; 2]) {
    let (side, stride) = (plane.shape.frequencies(), plane.shape.stride());
    let [rows, columns] = plane.shape.sides;
    let to = &mut plane.samples[at[0] * rows * stride + at[1] * columns..];
    if rows == columns {
        return square(side, block, steps, to, stride);
    }
    let mut samples = [[0; 8]; 8];
    square(side, block, steps, samples.as_flattened_mut(), 8);
    // Halves are rounded up and down by turns, or all colours would shift.
    let mean =
        |a: u8, b: u8, turn: usize| ((u16::from(a) + u16::from(b) + turn as u16 % 2) / 2) as u8;
    for row in 0..rows {
        let to = &mut to[row * stride..];
        if rows == 4 {
            let line: [u8; 8] =
                from_fn(|at| mean(samples[2 * row][at], samples[2 * row + 1][at], at));
            to[..8].copy_from_slice(&line);
        } else {
            let line: [u8; 4] =
                from_fn(|at| mean(samples[row][2 * at], samples[row][2 * at + 1], at));
            to[..4].copy_from_slice(&line);
        }
    }
}

#[inline(always)]
fn square(side: usize, block: &[i16; 64], steps: &[i16; 64], to: &mut [u8], stride: usize) {
    #[cfg(target_arch = "x86_64")]
    if super::x86::idct(side, block, steps, to, stride) {
        return;
    }
    match side {
        8 => plain::<8>(block, steps, to, stride),
        _ => plain::<4>(block, steps, to, stride),
    }
}

fn plain<const N: usize>(block: &[i16; 64], steps: &[i16; 64], to: &mut [u8], stride: usize) {
    let values: [i16; 64] = from_fn(|at| block[at].wrapping_mul(steps[at]));
    let (mut from, mut samples) = ([[0; N]; N], [[0; N]; N]);
    for at in 0..N * N {
        from[at / N][at % N] = values[usize::from(ZIGZAG[at / N][at % N]) % 64];
    }
    pass::<N, 0>(&from, &mut samples);
    for at in 0..N * N {
        from[at / N][at % N] = samples[at % N][at / N];
    }
    pass::<N, 1>(&from, &mut samples);
    for (at, row) in samples.iter().enumerate() {
        let line: [u8; N] = from_fn(|column| row[column].clamp(0, 255) as u8);
        to[at * stride..][..N].copy_from_slice(&line);
    }
}

/// From a vector for each frequency to one for each sample. Inlined, it would not be vectorised.
#[inline(never)]
fn pass<const N: usize, const PASS: usize>(frequencies: &[[i16; N]; N], to: &mut [[i16; N]; N]) {
    let narrow = |sum: i32| (sum >> SHIFTS[PASS]).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
    for lane in 0..N {
        for sample in 0..N / 2 {
            // A sample's mirror image has as much of the even frequencies, and the opposite of the odd.
            let mut sums = [BIASES[PASS], 0];
            for (frequency, values) in frequencies.iter().enumerate() {
                let part = i32::from(weight(N, sample, frequency)) * i32::from(values[lane]);
                sums[frequency % 2] = sums[frequency % 2].wrapping_add(part);
            }
            to[sample][lane] = narrow(sums[0].wrapping_add(sums[1]));
            to[N - 1 - sample][lane] = narrow(sums[0].wrapping_sub(sums[1]));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{FRAC_1_SQRT_2, PI};

    use super::super::planes::PlaneShape;
    use super::*;

    fn both_ways<const N: usize>(block: &[i16; 64], steps: &[i16; 64]) -> Vec<u8> {
        let (mut chosen, mut portable) = (vec![0; N * N], vec![0; N * N]);
        let shape = PlaneShape { blocks: [0..1, 0..1], sides: [N; 2], ..PlaneShape::default() };
        write_block(block, steps, &mut Plane { shape, samples: &mut chosen }, [0, 0]);
        plain::<N>(block, steps, &mut portable, N);
        assert_eq!(chosen, portable);
        chosen
    }

    fn check<const N: usize>(random: &mut fastrand::Rng) {
        both_ways::<N>(&from_fn(|_| random.i16(..)), &from_fn(|_| random.i16(..)));
        let (block, steps) = (from_fn(|_| random.i16(-20..20)), from_fn(|_| random.i16(1..9)));
        let wave = |sample: usize, frequency: usize| match frequency {
            0 => FRAC_1_SQRT_2,
            _ => ((2 * sample + 1) as f64 * frequency as f64 * PI / (2 * N) as f64).cos(),
        };
        for (at, found) in both_ways::<N>(&block, &steps).into_iter().enumerate() {
            let terms = (0..N * N).map(|term| {
                let place = usize::from(ZIGZAG[term % N][term / N]);
                f64::from(block[place] * steps[place])
                    * wave(at / N, term / N)
                    * wave(at % N, term % N)
            });
            let exact = (terms.sum::<f64>() / 4.0 + 128.0).clamp(0.0, 255.0);
            assert!((f64::from(found) - exact).abs() < 0.75, "{found}, not {exact}, of side {N}");
        }
    }

    #[test]
    fn each_size_follows_the_formula_with_any_instructions() {
        let mut random = fastrand::Rng::with_seed(1);
        for check in [check::<8>, check::<4>] {
            (0..50).for_each(|_| check(&mut random));
        }
    }
}
