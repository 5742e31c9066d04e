//! What compilers do not vectorise well by themselves: transposing squares, and products of bytes.
//!
//! A vector's two halves belong to two squares, since AVX2 shuffles within halves.

use std::array;

use bytemuck::{Pod, cast};

pub type Half = [u8; 16];

pub trait Vectors: Copy {
    type Register: Pod;

    fn join(self, halves: [&Half; 2]) -> Self::Register;
    fn split(self, register: Self::Register) -> [Half; 2];
    /// Takes elements of 1 or 4 bytes from each in turn.
    fn zip(self, element_bytes: usize, pair: [Self::Register; 2]) -> [Self::Register; 2];

    /// Adds 256ths of the even bytes' products to the first sums, and of the odd ones' to the second.
    /// Each half of `weight` is the same number of 65,536ths.
    fn add_bytes(
        self,
        sums: [Self::Register; 2],
        bytes: Self::Register,
        weight: u32,
    ) -> [Self::Register; 2];
    /// The whole parts of those sums, as bytes again.
    fn whole_bytes(self, sums: [Self::Register; 2]) -> Self::Register;

    /// `N` is 16 for bytes, and 4 for floats.
    #[inline(always)]
    fn transpose<const N: usize>(self, rows: [Self::Register; N]) -> [Self::Register; N] {
        let twice = self.riffle(self.riffle(rows));
        if N == 4 { twice } else { self.riffle(self.riffle(twice)) }
    }

    #[inline(always)]
    fn riffle<const N: usize>(self, rows: [Self::Register; N]) -> [Self::Register; N] {
        let mut out = rows;
        for at in 0..N / 2 {
            [out[2 * at], out[2 * at + 1]] = self.zip(16 / N, [rows[at], rows[at + N / 2]]);
        }
        out
    }
}

/// Work that is compiled once for each set of instructions. `run` is `#[inline(always)]`.
pub trait VectorWork {
    fn run(self, simd: impl Vectors);
}

/// Runs `work` with the best instructions that there are.
pub fn with_vectors(work: impl VectorWork) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(work: impl VectorWork) {
            work.run(x86::Avx2);
        }
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(work) };
    }
    work.run(Baseline);
}

/// The instructions that every processor of its kind has.
#[derive(Clone, Copy)]
pub struct Baseline;

impl Vectors for Baseline {
    type Register = [Half; 2];

    #[inline(always)]
    fn join(self, [low, high]: [&Half; 2]) -> Self::Register {
        [*low, *high]
    }

    #[inline(always)]
    fn split(self, register: Self::Register) -> [Half; 2] {
        register
    }

    #[inline(always)]
    fn zip(self, element_bytes: usize, [a, b]: [Self::Register; 2]) -> [Self::Register; 2] {
        let (low, high) = (zip(element_bytes, a[0], b[0]), zip(element_bytes, a[1], b[1]));
        [[low[0], high[0]], [low[1], high[1]]]
    }

    #[inline(always)]
    fn add_bytes(
        self,
        sums: [Self::Register; 2],
        bytes: Self::Register,
        weight: u32,
    ) -> [Self::Register; 2] {
        let ([mut even, mut odd], pairs): ([[u16; 16]; 2], [u16; 16]) = (cast(sums), cast(bytes));
        let part = |value: u16| ((u32::from(value) * (weight & 0xffff)) >> 16) as u16;
        for lane in 0..16 {
            even[lane] += part(pairs[lane] << 8);
            odd[lane] += part(pairs[lane] & 0xff00);
        }
        cast([even, odd])
    }

    #[inline(always)]
    fn whole_bytes(self, sums: [Self::Register; 2]) -> Self::Register {
        let [even, odd]: [[u16; 16]; 2] = cast(sums);
        cast::<[u16; 16], _>(array::from_fn(|lane| even[lane] >> 8 | odd[lane] & 0xff00))
    }
}

#[inline(always)]
#[allow(unreachable_code)]
fn zip(element_bytes: usize, a: Half, b: Half) -> [Half; 2] {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2.
    return unsafe {
        use std::arch::x86_64::*;
        let [a, b] = cast([a, b]);
        cast(match element_bytes {
            1 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
            _ => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
        })
    };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every 64-bit Arm processor has NEON, and all of these types are plain integers.
    return unsafe {
        use std::arch::aarch64::*;
        use std::mem::transmute;
        if element_bytes == 1 {
            let [a, b] = transmute::<[Half; 2], [uint8x16_t; 2]>([a, b]);
            transmute::<[uint8x16_t; 2], [Half; 2]>([vzip1q_u8(a, b), vzip2q_u8(a, b)])
        } else {
            let [a, b] = transmute::<[Half; 2], [uint32x4_t; 2]>([a, b]);
            transmute::<[uint32x4_t; 2], [Half; 2]>([vzip1q_u32(a, b), vzip2q_u32(a, b)])
        }
    };
    cast::<[u8; 32], _>(array::from_fn(|at| {
        let (element, byte) = (at / element_bytes, at % element_bytes);
        [a, b][element % 2][element / 2 * element_bytes + byte]
    }))
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Half, Vectors};

    /// Only `with_vectors` makes one, on a processor that has AVX2.
    #[derive(Clone, Copy)]
    pub struct Avx2;

    impl Vectors for Avx2 {
        type Register = __m256i;

        #[inline(always)]
        fn join(self, [low, high]: [&Half; 2]) -> __m256i {
            // SAFETY: `self` shows that the processor has AVX2.
            unsafe { _mm256_set_m128i(cast(*high), cast(*low)) }
        }

        #[inline(always)]
        fn split(self, register: __m256i) -> [Half; 2] {
            // SAFETY: as above.
            unsafe {
                [
                    cast(_mm256_castsi256_si128(register)),
                    cast(_mm256_extracti128_si256::<1>(register)),
                ]
            }
        }

        #[inline(always)]
        fn zip(self, element_bytes: usize, [a, b]: [__m256i; 2]) -> [__m256i; 2] {
            // SAFETY: as above.
            unsafe {
                match element_bytes {
                    1 => [_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)],
                    _ => [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)],
                }
            }
        }

        #[inline(always)]
        fn add_bytes(self, [even, odd]: [__m256i; 2], bytes: __m256i, weight: u32) -> [__m256i; 2] {
            // SAFETY: as above.
            unsafe {
                let (weight, high) = (_mm256_set1_epi32(weight as i32), _mm256_set1_epi16(!0xff));
                [
                    _mm256_add_epi16(
                        even,
                        _mm256_mulhi_epu16(_mm256_slli_epi16::<8>(bytes), weight),
                    ),
                    _mm256_add_epi16(
                        odd,
                        _mm256_mulhi_epu16(_mm256_and_si256(bytes, high), weight),
                    ),
                ]
            }
        }

        #[inline(always)]
        fn whole_bytes(self, [even, odd]: [__m256i; 2]) -> __m256i {
            // SAFETY: as above.
            unsafe {
                let odd = _mm256_and_si256(odd, _mm256_set1_epi16(!0xff));
                _mm256_or_si256(_mm256_srli_epi16::<8>(even), odd)
            }
        }
    }
}
