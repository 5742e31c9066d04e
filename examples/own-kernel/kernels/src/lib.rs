#![no_std]
#![feature(abi_ptx)]

use cuda_std::{kernel, thread};

/// Adds each row of a batch to `sums`. One thread takes one feature.
///
/// # Safety
/// `batch` holds `rows` rows of `width` floats, and `sums` holds `width`.
#[kernel]
pub unsafe fn add_rows(batch: *const f32, rows: u32, width: u32, sums: *mut f32) {
    let feature = thread::index_1d();
    if feature < width {
        for row in 0..rows {
            // SAFETY: both indexes are in range, and no other thread has this feature.
            unsafe { *sums.add(feature as usize) += *batch.add((row * width + feature) as usize) };
        }
    }
}
