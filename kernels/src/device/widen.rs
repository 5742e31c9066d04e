//! Integer widening. One thread widens one group of elements.
//!
//! A lossless cast gives the same bits whether its target is signed or not, so the signed kernels
//! serve both.

use cuda_std::{kernel, thread};

use super::vector::Vector;
use crate::{Bool, Integer, group_len};

#[inline(always)]
unsafe fn widen<S: Integer, T: Integer>(source: *const S, target: *mut T, group: usize) {
    let len = const { group_len(size_of::<S>(), size_of::<T>()) };
    // SAFETY: the host launches with aligned buffers that hold `group`. No index passes `len`,
    // whose elements fit a vector in both types.
    unsafe {
        let stored = Vector::load(source, group, len);
        let mut result = Vector::default();
        for index in 0..len {
            result.set(index, T::from_i64(stored.get::<S>(index).to_i64()));
        }
        result.store(target, group, len);
    }
}

macro_rules! entries {
    ($($source:ty: $($name:ident $target:ty),*;)*) => {$($(
        #[kernel]
        pub unsafe fn $name(source: *const $source, target: *mut $target, groups: u32) {
            let group = thread::index_1d();
            if group < groups {
                // SAFETY: `group` is in range.
                unsafe { widen(source, target, group as usize) };
            }
        }
    )*)*};
}

entries! {
    Bool: bool_to_int8 i8, bool_to_int16 i16, bool_to_int32 i32, bool_to_int64 i64;
    u8: uint8_to_int16 i16, uint8_to_int32 i32, uint8_to_int64 i64;
    i8: int8_to_int16 i16, int8_to_int32 i32, int8_to_int64 i64;
    u16: uint16_to_int32 i32, uint16_to_int64 i64;
    i16: int16_to_int32 i32, int16_to_int64 i64;
    u32: uint32_to_int64 i64;
    i32: int32_to_int64 i64;
}
