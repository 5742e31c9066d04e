//! One-hot encoding. Codes and results are only bits, so there is a kernel for each pair of sizes.
//!
//! A unit is `features` codes, which make `width` results. One thread makes one group of results,
//! or one result where the column is part of a wider matrix.

use cuda_std::{kernel, thread};

use super::vector::{Vector, lanes};
use crate::{Divisor, Place, line_group_len};

macro_rules! entries {
    ($($source:ty: $($name:ident $target:ty),*;)*) => {$($(
        /// `one` has the bits of 1 in the delivered type, and `pitch` is the matrix's width or else 0.
        #[kernel]
        pub unsafe fn $name(
            source: *const $source, target: *mut $target, groups: u32, places: *const Place,
            features: u32, width: Divisor, last_unit: u32, one: u64, pitch: u32,
        ) {
            let group = thread::index_1d();
            if group >= groups {
                return;
            }
            let result = #[inline(always)] |unit: u32, column: u32| {
                // SAFETY: there is a place for each column, and it names one of a unit's codes.
                let is_set = unsafe {
                    let place = places.add(column as usize).read();
                    let code = source.add(unit as usize * features as usize + place.feature as usize).read();
                    u64::from(code) == u64::from(place.class)
                };
                if is_set { one as $target } else { 0 }
            };
            if pitch != 0 {
                let (unit, column) = width.div_rem(group);
                // SAFETY: a unit is a row of the matrix, in which the column lies from `target` on.
                return unsafe { target.add(unit as usize * pitch as usize + column as usize).write(result(unit, column)) };
            }
            let len = const { line_group_len(size_of::<$target>()) };
            let mut vector = Vector::default();
            // SAFETY: a group fits a vector, and the target is padded to whole groups.
            unsafe {
                lanes(len, #[inline(always)] |lane| {
                    let (unit, column) = width.div_rem(group * len as u32 + lane as u32);
                    // The padding repeats the last unit.
                    vector.set(lane, result(unit.min(last_unit), column));
                });
                vector.store(target, group as usize, len);
            }
        }
    )*)*};
}

entries! {
    u8: one_hot_1_to_1 u8, one_hot_1_to_2 u16, one_hot_1_to_4 u32, one_hot_1_to_8 u64;
    u16: one_hot_2_to_1 u8, one_hot_2_to_2 u16, one_hot_2_to_4 u32, one_hot_2_to_8 u64;
    u32: one_hot_4_to_1 u8, one_hot_4_to_2 u16, one_hot_4_to_4 u32, one_hot_4_to_8 u64;
    u64: one_hot_8_to_1 u8, one_hot_8_to_2 u16, one_hot_8_to_4 u32, one_hot_8_to_8 u64;
}
