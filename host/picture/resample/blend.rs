//! Weighted sums of whole vectors, in arithmetic that is the same on every processor.

use std::array;
use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable, cast, pod_read_unaligned};
use gpufeed_kernels::{Element, F16};

use super::vectors::{Baseline, Vectors};

pub const VECTOR_BYTES: usize = 32;

/// As many `uint8` or `float32` as fit.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Packet(pub [[u8; VECTOR_BYTES / 2]; 2]);

/// A way of adding up one stored type.
pub trait Blend {
    const STORED_BYTES: usize;
    const RESULT_BYTES: usize;
    /// The elements of a vector.
    const LANES: usize;
    /// The way that its own sums are added up.
    type Again: Blend;
    type Sum<V: Vectors>: Copy;

    fn start<V: Vectors>(taps: usize) -> Self::Sum<V>;
    /// `stored` has `LANES` elements.
    fn add<V: Vectors>(simd: V, sum: Self::Sum<V>, stored: &[u8], weight: u32) -> Self::Sum<V>;
    fn end<V: Vectors>(simd: V, sum: Self::Sum<V>) -> Packet;

    /// Turns half of a vector into results, which take the start of what is returned.
    #[inline(always)]
    fn results(half: [u8; 16]) -> [u8; 16] {
        half
    }
}

/// Adds up `N` vectors' worth of elements from the start of `bytes`, and from each `pitch` bytes on.
#[inline(always)]
pub fn blend<B: Blend, V: Vectors, const N: usize>(
    simd: V,
    bytes: &[u8],
    pitch: usize,
    weights: &[u32],
) -> [Packet; N] {
    let len = B::LANES * B::STORED_BYTES;
    let mut sums = [B::start::<V>(weights.len()); N];
    for (tap, &weight) in weights.iter().enumerate() {
        let stored = &bytes[tap * pitch..][..N * len];
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = B::add(simd, *sum, &stored[index * len..][..len], weight);
        }
    }
    let mut vectors = [Packet::zeroed(); N];
    for (vector, sum) in vectors.iter_mut().zip(sums) {
        *vector = B::end(simd, sum);
    }
    vectors
}

/// As `blend` of one vector, but `bytes` may end within it.
#[cold]
pub fn blend_at_end<B: Blend>(bytes: &[u8], pitch: usize, weights: &[u32]) -> Packet {
    let len = B::LANES * B::STORED_BYTES;
    let mut sum = B::start::<Baseline>(weights.len());
    for (tap, &weight) in weights.iter().enumerate() {
        let (rest, mut padded) = (&bytes[tap * pitch..], [0; VECTOR_BYTES]);
        let present = rest.len().min(len);
        padded[..present].copy_from_slice(&rest[..present]);
        sum = B::add(Baseline, sum, &padded[..len], weight);
    }
    B::end(Baseline, sum)
}

/// `uint8`, added up in 256ths. Even and odd bytes are kept apart, which takes no shuffle.
pub struct FixedPoint;

impl FixedPoint {
    /// Each product is rounded down, which with more of them could add up to a quarter of a level.
    pub const MOST_TAPS: usize = 128;
}

impl Blend for FixedPoint {
    const STORED_BYTES: usize = 1;
    const RESULT_BYTES: usize = 1;
    const LANES: usize = VECTOR_BYTES;
    type Again = Self;
    type Sum<V: Vectors> = [V::Register; 2];

    #[inline(always)]
    fn start<V: Vectors>(taps: usize) -> Self::Sum<V> {
        // This rounds the sum, and makes up for what the products lose on average.
        [cast([129 + taps as u16 / 2; 16]); 2]
    }

    #[inline(always)]
    fn add<V: Vectors>(simd: V, sum: Self::Sum<V>, stored: &[u8], weight: u32) -> Self::Sum<V> {
        simd.add_bytes(sum, pod_read_unaligned(stored), weight)
    }

    #[inline(always)]
    fn end<V: Vectors>(simd: V, sum: Self::Sum<V>) -> Packet {
        cast(simd.whole_bytes(sum))
    }
}

/// Any type, added up as `float32`.
pub struct Floats<S>(PhantomData<S>);

macro_rules! floats {
    ($($type:ty, $result:ty, $read:expr;)*) => {$(
        impl Blend for Floats<$type> {
            const STORED_BYTES: usize = size_of::<$type>();
            const RESULT_BYTES: usize = size_of::<$result>();
            const LANES: usize = 8;
            type Again = Floats<f32>;
            type Sum<V: Vectors> = [f32; 8];

            #[inline(always)]
            fn start<V: Vectors>(_: usize) -> Self::Sum<V> {
                [0.0; 8]
            }

            #[inline(always)]
            fn add<V: Vectors>(_: V, sum: Self::Sum<V>, stored: &[u8], weight: u32) -> Self::Sum<V> {
                let values: [_; 8] = pod_read_unaligned(stored);
                array::from_fn(|lane| sum[lane] + $read(values[lane]).to_f32() * f32::from_bits(weight))
            }

            #[inline(always)]
            fn end<V: Vectors>(_: V, sum: Self::Sum<V>) -> Packet {
                cast(sum)
            }

            #[inline(always)]
            fn results(half: [u8; 16]) -> [u8; 16] {
                let level = |at: usize| (cast::<_, [f32; 4]>(half)[at % 4] + 0.5) as u8;
                if Self::RESULT_BYTES == 1 { array::from_fn(level) } else { half }
            }
        }
    )*};
}

floats! {
    u8, u8, u8::from_le;
    u16, f32, u16::from_le;
    i16, f32, i16::from_le;
    F16, f32, F16;
    f32, f32, f32::from_bits;
}
