//! Non-temporal stores, which write memory without first fetching it into the cache.

/// The bytes of one store, and their alignment.
pub const STORE_BYTES: usize = 16;

/// Fills a buffer from the front.
pub struct Appender<'a>(&'a mut [u8]);

impl<'a> Appender<'a> {
    pub fn new(buffer: &'a mut [u8]) -> Self {
        assert!(buffer.as_ptr().addr().is_multiple_of(STORE_BYTES));
        Self(buffer)
    }

    #[inline(always)]
    pub fn append(&mut self, bytes: &[u8]) {
        assert!(bytes.len().is_multiple_of(STORE_BYTES));
        let out = self.0.split_off_mut(..bytes.len()).expect("the buffer holds a whole batch");
        #[cfg(target_arch = "x86_64")]
        for (out, bytes) in out.chunks_exact_mut(STORE_BYTES).zip(bytes.chunks_exact(STORE_BYTES)) {
            use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
            // SAFETY: both chunks are 16 bytes long, and `out` is aligned, by the assertions above.
            // Nothing can touch `out` again before `drop`, which has the fence that this store needs.
            unsafe {
                _mm_stream_si128(out.as_mut_ptr().cast(), _mm_loadu_si128(bytes.as_ptr().cast()));
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        out.copy_from_slice(bytes);
    }
}

#[cfg(target_arch = "x86_64")]
impl Drop for Appender<'_> {
    fn drop(&mut self) {
        // SAFETY: every x86-64 processor has SSE.
        unsafe { std::arch::x86_64::_mm_sfence() };
    }
}
