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

/// Each sample's difference from the one before, times `gain`. One thread makes one element.
///
/// # Safety
/// `samples` holds `rows` rows of `width`, and `slopes` has room for `rows` rows of `width - 1`.
#[kernel]
pub unsafe fn slopes(samples: *const i16, slopes: *mut f32, rows: u32, width: u32, gain: f32) {
    let index = thread::index_1d();
    // A plain `/` could panic, and a kernel has nowhere to panic to.
    let Some(row) = index.checked_div(width - 1).filter(|&row| row < rows) else { return };
    // SAFETY: `row` is in range, and each earlier row has one more sample than it has slopes.
    unsafe {
        let pair = samples.add((index + row) as usize);
        *slopes.add(index as usize) = (f32::from(*pair.add(1)) - f32::from(*pair)) * gain;
    }
}
