//! The loops that the compiler does not vectorise well, for AVX2. They give what the plain ones give.

mod colour;
mod idct;

pub use colour::convert;
pub use idct::idct;

/// Runs a loop that shifts and counts bits.
#[inline(always)]
pub fn with_bmi<T>(work: impl FnOnce() -> T) -> T {
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn with_all<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    #[inline(never)]
    fn with_none<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    let has_all = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt");
    // SAFETY: the processor has all four.
    if has_all { unsafe { with_all(work) } } else { with_none(work) }
}
