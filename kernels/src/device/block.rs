//! A sum over the threads of a block.

use core::arch::asm;

use super::vector::unroll;
use crate::task::MEAN_THREADS;

const WARPS: u32 = MEAN_THREADS / 32;

/// The sum of all threads' values.
///
/// # Safety
/// All `MEAN_THREADS` threads of the block call this, once. `thread` is this one's number among them.
#[inline(always)]
pub unsafe fn sum(value: i64, thread: u32) -> i64 {
    let lane = thread % 32;
    let share;
    // The array is declared here, and not for the module, so that it goes where the walker is spliced.
    // SAFETY: the contract. Each warp's first thread writes its own place, before the barrier.
    unsafe {
        asm!(
            "{{",
            ".shared .align 8 .b8 warp_sums[{bytes}];",
            ".reg .b32 %sums, %own;",
            ".reg .pred %leads;",
            "mov.u32 %sums, warp_sums;",
            "mad.lo.u32 %own, {warp}, 8, %sums;",
            "setp.eq.u32 %leads, {lane}, 0;",
            "@%leads st.shared.b64 [%own], {sum};",
            "bar.sync 0;",
            "mad.lo.u32 %own, {other}, 8, %sums;",
            "ld.shared.b64 {share}, [%own];",
            "}}",
            bytes = const 8 * WARPS,
            warp = in(reg32) thread / 32,
            lane = in(reg32) lane,
            other = in(reg32) lane % WARPS,
            sum = in(reg64) across(value, 32),
            share = out(reg64) share,
            options(nostack),
        );
        across(share, WARPS)
    }
}

/// The sum over each run of `lanes` threads, which is a power of two. The whole warp calls this.
#[inline(always)]
unsafe fn across(mut value: i64, lanes: u32) -> i64 {
    let halvings = lanes.trailing_zeros() as usize;
    unroll!(for halving in 0..halvings {
        let (low, high): (u32, u32);
        // SAFETY: the contract.
        unsafe {
            asm!(
                "shfl.sync.bfly.b32 {0}, {2}, {4}, 31, -1;",
                "shfl.sync.bfly.b32 {1}, {3}, {4}, 31, -1;",
                out(reg32) low, out(reg32) high, in(reg32) value as u32,
                in(reg32) (value >> 32) as u32, in(reg32) 1_u32 << halving, options(nostack),
            )
        };
        value += (u64::from(high) << 32 | u64::from(low)) as i64;
    });
    value
}
