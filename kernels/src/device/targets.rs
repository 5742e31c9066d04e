//! Next-token targets, made from the inputs so that the tokens cross the bus once.

use cuda_std::{kernel, thread};

use super::vector::{Vector, lanes};
use crate::{Divisor, Integer, line_group_len};

macro_rules! entries {
    ($($name:ident $source:ty),*) => {$(
        /// `lasts` has each row's last target, which its inputs lack.
        #[kernel]
        pub unsafe fn $name(
            inputs: *const $source, target: *mut i64, groups: u32, lasts: *const $source,
            row_len: Divisor, last_index: u32,
        ) {
            let group = thread::index_1d();
            if group >= groups {
                return;
            }
            let len = const { line_group_len(size_of::<i64>()) };
            let mut vector = Vector::default();
            // SAFETY: a token that does not begin a row lies in `inputs`, and the row before one
            // that does has an entry in `lasts`. The target is padded to whole groups.
            unsafe {
                lanes(len, #[inline(always)] |lane| {
                    // The padding repeats the last target.
                    let next = (group * len as u32 + lane as u32).min(last_index) + 1;
                    let from = match row_len.div_rem(next) {
                        (row, 0) => lasts.add(row as usize - 1),
                        _ => inputs.add(next as usize),
                    };
                    vector.set(lane, from.read().to_i64());
                });
                vector.store(target, group as usize, len);
            }
        }
    )*};
}

entries! {
    targets_uint8 u8, targets_int8 i8, targets_uint16 u16, targets_int16 i16,
    targets_uint32 u32, targets_int32 i32
}
