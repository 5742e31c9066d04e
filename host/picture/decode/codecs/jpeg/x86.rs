//! The loops that the compiler does not vectorise well, for AVX2. They give what the plain ones give.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::butterflies::{ZIGZAG, eight, four};

/// Runs a loop that shifts and counts bits.
#[inline(always)]
pub fn with_bmi<T>(work: impl FnOnce() -> T) -> T {
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn with_all<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    #[inline(never)]
    fn with_none<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    let has_all = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt");
    // SAFETY: the processor has all four.
    if has_all { unsafe { with_all(work) } } else { with_none(work) }
}

/// Tells whether it has written the block.
#[inline(always)]
pub fn idct(
    side: usize,
    block: &[i16; 64],
    factors: &[[f32; 8]; 8],
    to: &mut [u8],
    stride: usize,
) -> bool {
    if side < 4 || !is_x86_feature_detected!("avx2") {
        return false;
    }
    let transform = if side == 8 { idct_8 } else { idct_4 };
    // SAFETY: the processor has AVX2.
    unsafe { transform(block.as_chunks().0.try_into().expect("8 x 8"), factors, to, stride) };
    true
}

/// For each pair of columns, and each eight coefficients in the file's order, where the bytes of the
/// former lie in the latter. The first half has the upper four rows of both columns.
const GATHERS: [[[i8; 32]; 8]; 4] = {
    let (mut gathers, mut at) = ([[[-1; 32]; 8]; 4], 0);
    while at < 64 {
        let (column, row) = (at / 8, at % 8);
        let (from, to) = (ZIGZAG[column][row] as usize, row / 4 * 8 + column % 2 * 4 + row % 4);
        gathers[column / 2][from / 8][2 * to] = (from % 8 * 2) as i8;
        gathers[column / 2][from / 8][2 * to + 1] = (from % 8 * 2 + 1) as i8;
        at += 1;
    }
    gathers
};

/// Two neighbouring columns, times their factors, from the first `8 * PARTS` coefficients.
#[inline]
#[target_feature(enable = "avx2")]
fn columns<const PAIR: usize, const PARTS: usize>(
    block: &[[i16; 8]; 8],
    factors: &[[f32; 8]; 8],
) -> [__m256; 2] {
    let (zero, mut both) = (_mm256_setzero_si256(), _mm256_setzero_si256());
    for (&part, &gather) in block[..PARTS].iter().zip(&GATHERS[PAIR]) {
        let part = _mm256_broadcastsi128_si256(cast(part));
        both = _mm256_or_si256(both, _mm256_shuffle_epi8(part, cast(gather)));
    }
    let scaled = |values, at: usize| _mm256_mul_ps(_mm256_cvtepi32_ps(values), cast(factors[at]));
    let (left, right) = (_mm256_unpacklo_epi16(zero, both), _mm256_unpackhi_epi16(zero, both));
    [scaled(left, 2 * PAIR), scaled(right, 2 * PAIR + 1)]
}

#[target_feature(enable = "avx2")]
fn idct_8(block: &[[i16; 8]; 8], factors: &[[f32; 8]; 8], to: &mut [u8], stride: usize) {
    let pass = |vectors| {
        let multiply = |a, factor| _mm256_mul_ps(a, _mm256_set1_ps(factor));
        eight(vectors, |a, b| _mm256_add_ps(a, b), |a, b| _mm256_sub_ps(a, b), multiply)
    };
    let ([f0, f1], [f2, f3]) = (columns::<0, 8>(block, factors), columns::<1, 8>(block, factors));
    let ([f4, f5], [f6, f7]) = (columns::<2, 8>(block, factors), columns::<3, 8>(block, factors));
    let [c0, c1, c2, c3, c4, c5, c6, c7] = pass([f0, f1, f2, f3, f4, f5, f6, f7]);
    let transpose_halves = |a, b, c, d| {
        let (low, high) = (|a, b| _mm256_unpacklo_ps(a, b), |a, b| _mm256_unpackhi_ps(a, b));
        let (p, q, r, s) = (low(a, c), low(b, d), high(a, c), high(b, d));
        [low(p, q), high(p, q), low(r, s), high(r, s)]
    };
    let (left, right) = (transpose_halves(c0, c1, c2, c3), transpose_halves(c4, c5, c6, c7));
    let top = |at: usize| _mm256_permute2f128_ps::<0x20>(left[at], right[at]);
    let low = |at: usize| _mm256_permute2f128_ps::<0x31>(left[at], right[at]);
    let rows = pass([top(0), top(1), top(2), top(3), low(0), low(1), low(2), low(3)]);
    let whole = |at: usize| _mm256_cvttps_epi32(_mm256_add_ps(rows[at], _mm256_set1_ps(128.5)));
    for first in [0, 4] {
        let two = |at| _mm256_packs_epi32(whole(at), whole(at + 1));
        let bytes = _mm256_packus_epi16(two(first), two(first + 2));
        let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
        let lines: [[u8; 8]; 4] = cast(_mm256_permutevar8x32_epi32(bytes, order));
        for (at, line) in lines.iter().enumerate() {
            to[(first + at) * stride..][..8].copy_from_slice(line);
        }
    }
}

#[target_feature(enable = "avx2")]
fn idct_4(block: &[[i16; 8]; 8], factors: &[[f32; 8]; 8], to: &mut [u8], stride: usize) {
    let pass = |vectors| {
        let multiply = |a, factor| _mm_mul_ps(a, _mm_set1_ps(factor));
        four(vectors, |a, b| _mm_add_ps(a, b), |a, b| _mm_sub_ps(a, b), multiply)
    };
    let ([f0, f1], [f2, f3]) = (columns::<0, 2>(block, factors), columns::<1, 4>(block, factors));
    let top = |column| _mm256_castps256_ps128(column);
    let [mut a, mut b, mut c, mut d] = pass([top(f0), top(f1), top(f2), top(f3)]);
    _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
    let rows = pass([a, b, c, d]);
    let whole = |at: usize| _mm_cvttps_epi32(_mm_add_ps(rows[at], _mm_set1_ps(128.5)));
    let two = |at| _mm_packs_epi32(whole(at), whole(at + 1));
    let lines: [[u8; 4]; 4] = cast(_mm_packus_epi16(two(0), two(2)));
    for (at, line) in lines.iter().enumerate() {
        to[at * stride..][..4].copy_from_slice(line);
    }
}

/// YCbCr to RGB. Tells whether it has done it.
pub fn convert(lines: [&[u8]; 3], factors: [i16; 4], to: &mut [[u8; 3]]) -> bool {
    let is_possible = to.len() >= 16 && is_x86_feature_detected!("avx2");
    if is_possible {
        // SAFETY: the processor has AVX2.
        unsafe { convert_by_16(lines, factors, to) };
    }
    is_possible
}

#[target_feature(enable = "avx2")]
fn convert_by_16(lines: [&[u8]; 3], factors: [i16; 4], to: &mut [[u8; 3]]) {
    let len = to.len();
    let (luma, blue, red) = (&lines[0][..len], &lines[1][..len], &lines[2][..len]);
    for at in 0..len.div_ceil(16) {
        // The last vector overlaps the one before it.
        let at = (16 * at).min(len - 16);
        let load =
            |line: &[u8]| _mm256_cvtepu8_epi16(bytemuck::pod_read_unaligned(&line[at..at + 16]));
        let centred = |line| {
            _mm256_xor_si256(_mm256_slli_epi16::<8>(load(line)), _mm256_set1_epi16(i16::MIN))
        };
        let (blue, red) = (centred(blue), centred(red));
        let luma = _mm256_add_epi16(_mm256_slli_epi16::<6>(load(luma)), _mm256_set1_epi16(32));
        let plus = |sum, chroma, factor: usize| {
            _mm256_add_epi16(sum, _mm256_mulhi_epi16(chroma, _mm256_set1_epi16(factors[factor])))
        };
        let whole = |sum| _mm256_srai_epi16::<6>(sum);
        let outer = _mm256_packus_epi16(whole(plus(luma, red, 0)), whole(plus(luma, blue, 3)));
        let green = whole(plus(plus(luma, blue, 1), red, 2));
        let inner = _mm256_packus_epi16(green, green);
        // Each half has eight pixels, whose 24 bytes are picked in two goes.
        let pick = |[from_outer, from_inner]: [[i8; 16]; 2]| {
            let shuffle = |from, order| _mm256_shuffle_epi8(from, cast([order; 2]));
            let bytes = _mm256_or_si256(shuffle(outer, from_outer), shuffle(inner, from_inner));
            cast::<_, [[u8; 16]; 2]>(bytes)
        };
        let (front, back) = (pick(const { picks(0) }), pick(const { picks(16) }));
        for (half, to) in to[at..at + 16].as_flattened_mut().chunks_exact_mut(24).enumerate() {
            to[..16].copy_from_slice(&front[half]);
            to[16..].copy_from_slice(&back[half][..8]);
        }
    }
}

/// Where 16 bytes of RGB, from this one on, lie in a vector of eight reds and eight blues, and in one
/// of greens.
const fn picks(first: usize) -> [[i8; 16]; 2] {
    let (mut picks, mut at) = ([[-1; 16]; 2], 0);
    while at < 16 {
        let (pixel, channel) = ((first + at) / 3, (first + at) % 3);
        picks[channel % 2][at] = (pixel + channel / 2 * 8) as i8;
        at += 1;
    }
    picks
}
