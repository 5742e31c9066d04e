//! The benchmark's stand-in for a training step.

use core::arch::asm;

use cuda_std::kernel;

/// Keeps its stream busy for this long.
#[kernel]
pub unsafe fn step(nanoseconds: u64) {
    let start = now();
    while now().wrapping_sub(start) < nanoseconds {}
}

#[inline(always)]
fn now() -> u64 {
    let nanoseconds;
    // SAFETY: reads a special register.
    unsafe { asm!("mov.u64 {}, %globaltimer;", out(reg64) nanoseconds, options(nomem, nostack)) };
    nanoseconds
}
