//! Cast and normalise, fused. One thread converts one group of elements.
//!
//! The host pads both buffers to whole groups, so there is no tail to handle. Group `g` takes its
//! constants from entry `g / repeat % period` of the table; an entry is a group of means followed
//! by a group of scales.

use cuda_std::{kernel, thread};

use super::vector::Vector;
use crate::{Bf16, Bool, Divisor, Element, F16, Float, Real, VECTOR_BYTES, group_len, normalize};

#[inline(always)]
unsafe fn convert<S: Element, R: Real, T: Float>(
    source: *const S,
    target: *mut T,
    group: u32,
    table: *const R,
    entry: u32,
) {
    let len = const { group_len(size_of::<S>(), size_of::<T>()) };
    let per_vector = const { VECTOR_BYTES / size_of::<R>() };
    let vectors =
        const { group_len(size_of::<S>(), size_of::<T>()) * size_of::<R>() / VECTOR_BYTES };
    // SAFETY: the host launches with aligned buffers that hold `group`, and a table that holds
    // `entry`. No index passes `len`, whose elements fit a vector in both types.
    unsafe {
        let stored = Vector::load(source, group, len);
        let constants = table.add(entry as usize * 2 * len);
        let mut result = Vector::default();
        for part in 0..vectors {
            let means = Vector::load(constants, part as u32, per_vector);
            let scales = Vector::load(constants, (vectors + part) as u32, per_vector);
            for lane in 0..per_vector {
                let index = part * per_vector + lane;
                let value =
                    normalize::<S, R, T>(stored.get(index), means.get(lane), scales.get(lane));
                result.set(index, value);
            }
        }
        result.store(target, group, len);
    }
}

macro_rules! entries {
    ($($source:ty: $f16:ident $bf16:ident $f32:ident $f64:ident;)*) => {$(
        entries!($f16, $source, F16);
        entries!($bf16, $source, Bf16);
        entries!($f32, $source, f32);
        entries!($f64, $source, f64);
    )*};
    ($name:ident, $source:ty, $target:ty) => {
        #[kernel]
        pub unsafe fn $name(source: *const $source, target: *mut $target, groups: u32, table: *const u8, repeat: Divisor, period: Divisor) {
            let group = thread::index_1d();
            if group >= groups {
                return;
            }
            let entry = period.div_rem(repeat.div_rem(group).0).1;
            // SAFETY: `group` is in range, and the host chose the table's type by the same rule.
            unsafe {
                if <$source>::WIDE || <$target>::WIDE {
                    convert(source, target, group, table.cast::<f64>(), entry);
                } else {
                    convert(source, target, group, table.cast::<f32>(), entry);
                }
            }
        }
    };
}

entries! {
    Bool: bool_to_float16 bool_to_bfloat16 bool_to_float32 bool_to_float64;
    u8: uint8_to_float16 uint8_to_bfloat16 uint8_to_float32 uint8_to_float64;
    i8: int8_to_float16 int8_to_bfloat16 int8_to_float32 int8_to_float64;
    u16: uint16_to_float16 uint16_to_bfloat16 uint16_to_float32 uint16_to_float64;
    i16: int16_to_float16 int16_to_bfloat16 int16_to_float32 int16_to_float64;
    u32: uint32_to_float16 uint32_to_bfloat16 uint32_to_float32 uint32_to_float64;
    i32: int32_to_float16 int32_to_bfloat16 int32_to_float32 int32_to_float64;
    u64: uint64_to_float16 uint64_to_bfloat16 uint64_to_float32 uint64_to_float64;
    i64: int64_to_float16 int64_to_bfloat16 int64_to_float32 int64_to_float64;
    F16: float16_to_float16 float16_to_bfloat16 float16_to_float32 float16_to_float64;
    Bf16: bfloat16_to_float16 bfloat16_to_bfloat16 bfloat16_to_float32 bfloat16_to_float64;
    f32: float32_to_float16 float32_to_bfloat16 float32_to_float32 float32_to_float64;
    f64: float64_to_float16 float64_to_bfloat16 float64_to_float32 float64_to_float64;
}
