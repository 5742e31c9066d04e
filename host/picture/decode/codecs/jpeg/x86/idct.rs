//! The inverse DCT, with a row or a column of a block in each vector.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::super::basis::{BIASES, SHIFTS, ZIGZAG, weight};

/// Returns false if it has not written the block, which the portable code must then do.
#[inline(always)]
pub fn idct(
    side: usize,
    block: &[i16; 64],
    steps: &[i16; 64],
    to: &mut [u8],
    stride: usize,
) -> bool {
    if !is_x86_feature_detected!("avx2") {
        return false;
    }
    let transform = if side == 8 { idct_8 } else { idct_4 };
    // SAFETY: the processor has AVX2.
    unsafe { transform(block, steps, to, stride) };
    true
}

/// One instruction weighs two frequencies and adds them, so they travel in these pairs.
const PAIRS: [[usize; 2]; 4] = [[0, 4], [2, 6], [1, 3], [5, 7]];
const SHRUNK_PAIRS: [[usize; 2]; 2] = [[0, 2], [1, 3]];

/// For each eight coefficients in the file's order, where the bytes of a pair of columns lie in them.
/// The rows are in the order of the pairs too, as the second pass needs them.
const fn gathers(pairs: &[[usize; 2]], pair: usize) -> [[i8; 32]; 8] {
    let (mut gathers, mut at) = ([[-1; 32]; 8], 0);
    while at < 4 * pairs.len() {
        let from = ZIGZAG[pairs[pair][at % 2]][pairs[at / 4][at / 2 % 2]] as usize;
        gathers[from / 8][2 * at] = (from % 8 * 2) as i8;
        gathers[from / 8][2 * at + 1] = (from % 8 * 2 + 1) as i8;
        at += 1;
    }
    gathers
}

/// The compiler leaves out the parts from which nothing is taken.
#[inline]
#[target_feature(enable = "avx2")]
fn gather(block: &[i16; 64], steps: &[i16; 64], gathers: &[[i8; 32]; 8]) -> __m256i {
    let mut pair = _mm256_setzero_si256();
    for (at, &order) in gathers.iter().enumerate() {
        let load = |all: &[i16; 64]| _mm256_broadcastsi128_si256(cast(all.as_chunks::<8>().0[at]));
        let part = _mm256_mullo_epi16(load(block), load(steps));
        pair = _mm256_or_si256(pair, _mm256_shuffle_epi8(part, cast(order)));
    }
    pair
}

#[inline]
#[target_feature(enable = "avx2")]
fn weigh(pair: __m256i, side: usize, sample: usize, [first, second]: [usize; 2]) -> __m256i {
    _mm256_madd_epi16(pair, cast([[weight(side, sample, first), weight(side, sample, second)]; 8]))
}

/// A sample, and its mirror image.
#[inline]
#[target_feature(enable = "avx2")]
fn mirror<const PASS: usize>(even: __m256i, odd: __m256i) -> [__m256i; 2] {
    let narrow = |sum| _mm256_sra_epi32(sum, _mm_cvtsi32_si128(SHIFTS[PASS]));
    [narrow(_mm256_add_epi32(even, odd)), narrow(_mm256_sub_epi32(even, odd))]
}

/// Gives the samples in 16 bits: in each half of a vector, four lanes of one and then of the next.
#[inline]
#[target_feature(enable = "avx2")]
fn pass_8<const PASS: usize>(pairs: [__m256i; 4]) -> [__m256i; 4] {
    let part = |pair: usize, sample| weigh(pairs[pair], 8, sample, PAIRS[pair]);
    let outer = |sample| _mm256_add_epi32(part(0, sample), _mm256_set1_epi32(BIASES[PASS]));
    let odd = |sample| _mm256_add_epi32(part(2, sample), part(3, sample));
    let [s0, s7] = mirror::<PASS>(_mm256_add_epi32(outer(0), part(1, 0)), odd(0));
    let [s1, s6] = mirror::<PASS>(_mm256_add_epi32(outer(1), part(1, 1)), odd(1));
    let [s2, s5] = mirror::<PASS>(_mm256_sub_epi32(outer(1), part(1, 1)), odd(2));
    let [s3, s4] = mirror::<PASS>(_mm256_sub_epi32(outer(0), part(1, 0)), odd(3));
    let pack = |a, b| _mm256_packs_epi32(a, b);
    [pack(s0, s1), pack(s2, s3), pack(s4, s5), pack(s6, s7)]
}

#[inline]
#[target_feature(enable = "avx2")]
fn pass_4<const PASS: usize>(pairs: [__m256i; 2]) -> [__m256i; 2] {
    let part = |pair: usize, sample| weigh(pairs[pair], 4, sample, SHRUNK_PAIRS[pair]);
    let even = |sample| _mm256_add_epi32(part(0, sample), _mm256_set1_epi32(BIASES[PASS]));
    let [s0, s3] = mirror::<PASS>(even(0), part(1, 0));
    let [s1, s2] = mirror::<PASS>(even(1), part(1, 1));
    [_mm256_packs_epi32(s0, s1), _mm256_packs_epi32(s2, s3)]
}

/// From four samples with two pairs of lanes in each half, to two pairs of four samples.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose(first: __m256i, second: __m256i) -> [__m256i; 2] {
    let (first, second) = (cast(first), cast(second));
    [cast(_mm256_shuffle_ps::<0x88>(first, second)), cast(_mm256_shuffle_ps::<0xdd>(first, second))]
}

#[target_feature(enable = "avx2")]
fn idct_8(block: &[i16; 64], steps: &[i16; 64], to: &mut [u8], stride: usize) {
    let [a, b, c, d] = pass_8::<0>([
        gather(block, steps, &const { gathers(&PAIRS, 0) }),
        gather(block, steps, &const { gathers(&PAIRS, 1) }),
        gather(block, steps, &const { gathers(&PAIRS, 2) }),
        gather(block, steps, &const { gathers(&PAIRS, 3) }),
    ]);
    let (left, right) = (transpose(a, b), transpose(c, d));
    let even = |at: usize| _mm256_permute2x128_si256::<0x20>(left[at], right[at]);
    let odd = |at: usize| _mm256_permute2x128_si256::<0x31>(left[at], right[at]);
    let rows = pass_8::<1>([even(0), even(1), odd(0), odd(1)]);
    for half in 0..2 {
        let bytes = _mm256_packus_epi16(rows[2 * half], rows[2 * half + 1]);
        let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
        let lines: [[u8; 8]; 4] = cast(_mm256_permutevar8x32_epi32(bytes, order));
        for (at, line) in lines.iter().enumerate() {
            to[(4 * half + at) * stride..][..8].copy_from_slice(line);
        }
    }
}

/// Only the lower half of each vector is of use.
#[target_feature(enable = "avx2")]
fn idct_4(block: &[i16; 64], steps: &[i16; 64], to: &mut [u8], stride: usize) {
    let [a, b] = pass_4::<0>([
        gather(block, steps, &const { gathers(&SHRUNK_PAIRS, 0) }),
        gather(block, steps, &const { gathers(&SHRUNK_PAIRS, 1) }),
    ]);
    let [upper, lower] = pass_4::<1>(transpose(a, b));
    let lines: [[u8; 4]; 8] = cast(_mm256_packus_epi16(upper, lower));
    for (at, line) in lines[..4].iter().enumerate() {
        to[at * stride..][..4].copy_from_slice(line);
    }
}
