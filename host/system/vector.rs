//! Vector instructions, chosen at run time.
//!
//! The work is plain Rust in an `#[inline(always)]` closure, so each set of instructions gets its
//! own copy of one source, and all give the same values.

/// The bytes of a cache line.
pub const LINE: usize = 64;

/// The vector instructions that `vectorised` uses here.
pub fn instructions() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    return if is_x86_feature_detected!("avx2") { "AVX2" } else { "SSE2" };
    // Every 64-bit Arm processor has NEON, so the plain loop is compiled with it.
    #[cfg(not(target_arch = "x86_64"))]
    return if cfg!(target_arch = "aarch64") { "NEON" } else { "scalar" };
}

/// Runs a loop that is bound by memory, for which vectors wider than AVX2's have little to offer.
#[inline(always)]
pub fn vectorised(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(work: impl FnOnce()) {
            work();
        }
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(work) };
    }
    work();
}

/// Runs a loop that is bound by arithmetic. AVX-512 multiplies eight 64-bit numbers in one
/// instruction, where AVX2 takes seven for four.
#[inline(always)]
pub fn widely_vectorised(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vl")
    {
        #[target_feature(enable = "avx512dq,avx512bw,avx512vl")]
        fn with_avx512(work: impl FnOnce()) {
            work();
        }
        // SAFETY: the processor has these three, each of which implies AVX-512F.
        return unsafe { with_avx512(work) };
    }
    vectorised(work);
}

/// Asks for the cache line at `address`, which need not be valid. It comes as far as the second-level
/// cache, which can wait for more lines at once than the first.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect that a program can see, and never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T1);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch has no effect that a program can see, and never faults.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
}

/// Asks for the cache line at `address`, which need not be valid, and is about to be written.
#[inline(always)]
pub fn prefetch_output(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect that a program can see, and never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch has no effect that a program can see, and never faults.
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
}

/// Rounds the first of `values` to `float16`, if the processor can, and says how many. Any NaN
/// becomes 0x7fff.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn narrow(values: &[f32], out: &mut [u8]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("f16c") {
        #[target_feature(enable = "f16c")]
        fn with_f16c(values: &[[f32; 8]], out: &mut [[u8; 16]]) -> usize {
            use std::arch::x86_64::*;
            for (values, out) in values.iter().zip(&mut *out) {
                let values = values
                    .map(|value| if value.is_nan() { u32::MAX >> 1 } else { value.to_bits() });
                *out = bytemuck::cast(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(
                    bytemuck::cast(values),
                ));
            }
            8 * values.len().min(out.len())
        }
        // SAFETY: the processor has F16C.
        return unsafe { with_f16c(values.as_chunks().0, out.as_chunks_mut().0) };
    }
    0
}

/// The most indexes that `look_up` takes.
pub const LOOKED_UP: usize = 256;

/// Finds the entries of at least the first `len` indexes. The table's length is a power of two.
#[inline(always)]
pub fn look_up(
    table: &[u16],
    indexes: &[u16; LOOKED_UP],
    entries: &mut [u16; LOOKED_UP],
    len: usize,
) {
    #[cfg(target_arch = "x86_64")]
    if table.len() <= 256 && table.len().is_multiple_of(64) && is_x86_feature_detected!("avx512bw")
    {
        // SAFETY: the processor has AVX-512BW.
        return unsafe { look_up_in_registers(table, indexes, entries, len) };
    }
    // This mask changes no index, and spares the bounds checks.
    let mask = table.len().checked_sub(1).expect("a table has an entry");
    let groups = entries.as_chunks_mut::<8>().0.iter_mut().zip(indexes.as_chunks::<8>().0);
    for (entries, indexes) in groups.take(len.div_ceil(8)) {
        for at in 0..8 {
            entries[at] = table[usize::from(indexes[at]) & mask];
        }
    }
}

/// One instruction looks up 32 indexes among 64 entries.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw")]
fn look_up_in_registers(
    table: &[u16],
    indexes: &[u16; LOOKED_UP],
    entries: &mut [u16; LOOKED_UP],
    len: usize,
) {
    use std::arch::x86_64::*;
    let vector = |values: &[u16; 32]| -> __m512i {
        // SAFETY: both types are 64 bytes of plain integers.
        unsafe { std::mem::transmute(*values) }
    };
    let groups = entries.as_chunks_mut::<32>().0.iter_mut().zip(indexes.as_chunks::<32>().0);
    for (entries, indexes) in groups.take(len.div_ceil(32)) {
        let (indexes, mut found) = (vector(indexes), _mm512_setzero_si512());
        for ([low, high], first) in
            table.as_chunks::<32>().0.as_chunks::<2>().0.iter().zip((0..).step_by(64))
        {
            let is_here = _mm512_cmpge_epu16_mask(indexes, _mm512_set1_epi16(first));
            found = _mm512_mask_mov_epi16(
                found,
                is_here,
                _mm512_permutex2var_epi16(vector(low), indexes, vector(high)),
            );
        }
        // SAFETY: as above.
        *entries = unsafe { std::mem::transmute::<__m512i, [u16; 32]>(found) };
    }
}
