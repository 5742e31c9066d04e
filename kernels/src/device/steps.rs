//! What is done to one element. The host strings these together in a walker's holes.
//!
//! Each is the function that the CPU device calls, so both give the same bits.

use cuda_std::kernel;

use super::holes::{self, input};
use crate::{Bf16, Bool, Element, F16, Integer, Op, Real};

/// Input number `N`, which is in the low bytes.
#[inline(always)]
fn take<const N: usize, T: Element>() -> T {
    // SAFETY: an element is at most 8 bytes, and every bit pattern is one.
    unsafe { core::mem::transmute_copy(&input::<N>()) }
}

#[inline(always)]
fn give<T: Element>(value: T) {
    let mut bits = 0_u64;
    // SAFETY: an element is at most 8 bytes and has no padding, and a step has one result.
    unsafe {
        (&raw mut bits).cast::<T>().write(value);
        holes::output(0, bits);
    }
}

macro_rules! steps {
    ($($name:ident = $result:expr;)*) => {$(
        #[kernel]
        pub unsafe fn $name() {
            give($result);
        }
    )*};
}

macro_rules! reads {
    ($real:ty: $($name:ident $stored:ty),*) => {
        steps!($($name = <$real>::read(take::<0, $stored>());)*);
    };
}

// An element's high bits are zeros already. Told to clear them, the assembler does so again.
reads!(f32: bool_as_float32 Bool, uint8_as_float32 u32, int8_as_float32 i8, uint16_as_float32 u32,
    int16_as_float32 i16, float16_as_float32 F16, bfloat16_as_float32 Bf16);
reads!(f64: bool_as_float64 Bool, uint8_as_float64 u32, int8_as_float64 i8, uint16_as_float64 u32,
    int16_as_float64 i16, uint32_as_float64 u32, int32_as_float64 i32, uint64_as_float64 u64,
    int64_as_float64 i64, float16_as_float64 F16, bfloat16_as_float64 Bf16, float32_as_float64 f32);

macro_rules! operations {
    ($real:ty: $($name:ident $op:ident),*) => {
        steps!($($name = Op::$op.apply::<$real>(take::<0, _>(), take::<1, _>(), take::<2, _>());)*);
    };
}

operations!(f32: affine_float32 Affine, fill_nan_float32 FillNan, clip_float32 Clip, log1p_float32 Log1p);
operations!(f64: affine_float64 Affine, fill_nan_float64 FillNan, clip_float64 Clip, log1p_float64 Log1p);

steps! {
    float32_as_float16 = Real::round::<F16>(take::<0, f32>());
    float32_as_bfloat16 = Real::round::<Bf16>(take::<0, f32>());
    float64_as_float16 = Real::round::<F16>(take::<0, f64>());
    float64_as_bfloat16 = Real::round::<Bf16>(take::<0, f64>());
    float64_as_float32 = Real::round::<f32>(take::<0, f64>());

    // Only for values that the delivered integer holds exactly.
    float32_as_integer = take::<0, f32>() as i32;

    // Unsigned integers need no step.
    bool_as_int64 = take::<0, Bool>().to_i64();
    int8_as_int64 = take::<0, i8>().to_i64();
    int16_as_int64 = take::<0, i16>().to_i64();
    int32_as_int64 = take::<0, i32>().to_i64();

    // The inputs are a code, a class, and the bits of 1 in the delivered type.
    one_hot = if input::<0>() == input::<1>() { input::<2>() } else { 0 };
}
