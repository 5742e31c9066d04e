//! A chain of arithmetic and a cast, fused.
//!
//! One thread converts one group of elements. The host pads both buffers to whole groups, so there
//! is no tail. A column that is part of a wider matrix has unaligned rows, and groups of one.

use cuda_std::{kernel, thread};

use super::program::finish;
use super::vector::{Vector, lanes};
use crate::{Bf16, Bool, Delivered, Divisor, Element, F16, Program, Real, group_len};

#[inline(always)]
unsafe fn convert<S: Element, R: Real, T: Delivered>(
    source: *const S,
    target: *mut T,
    group: u32,
    len: usize,
    table: *const u8,
    program: Program,
) {
    let mut values = [R::ZERO; 8];
    // SAFETY: the caller passes a group that the source holds, and its place in the target.
    unsafe {
        let stored = Vector::load(source, group as usize, len);
        lanes(
            len,
            #[inline(always)]
            |lane| values[lane] = R::read(stored.get::<S>(lane)),
        );
        finish(values, len, group, table.cast(), program, target);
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
        /// `pitch` is the width of the matrix that the column is part of, or else 0.
        #[kernel]
        pub unsafe fn $name(source: *const $source, target: *mut $target, groups: u32, table: *const u8, program: Program, row_len: Divisor, pitch: u32) {
            let group = thread::index_1d();
            if group >= groups {
                return;
            }
            let convert = const {
                if <$source>::WIDE || <$target>::WIDE { convert::<$source, f64, $target> } else { convert::<$source, f32, $target> }
            };
            // SAFETY: `group` is in range, and the host chose the table's type by the same rule.
            unsafe {
                if pitch == 0 {
                    let len = const { group_len(size_of::<$source>(), size_of::<$target>()) };
                    convert(source, target.add(group as usize * len), group, len, table, program);
                } else {
                    let (row, column) = row_len.div_rem(group);
                    convert(source, target.add(row as usize * pitch as usize + column as usize), group, 1, table, program);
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
