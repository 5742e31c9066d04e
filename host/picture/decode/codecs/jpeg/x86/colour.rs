//! YCbCr to RGB, 16 pixels at a time.

use std::arch::x86_64::*;

use bytemuck::cast;

/// Returns false, having written nothing, if the line is too short or the processor lacks AVX2.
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
