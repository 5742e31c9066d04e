//! Scratch memory that really goes back to the system.

use std::ops::{Deref, DerefMut};

use super::{HUGE_PAGE, zeros};
use crate::Result;

/// A multiple of every size of page that Linux has on x86-64 and Arm.
const PAGE_MULTIPLE: usize = 64 << 10;

/// glibc keeps freed blocks of up to 32 MiB in each thread's own heap, where no other thread can use
/// them. So this gives up its pages before it is freed.
#[derive(Default)]
pub struct Workspace(Vec<u8>);

impl Workspace {
    /// Makes it at least this long, which may lose its contents.
    pub fn grow(&mut self, len: usize) -> Result<()> {
        if self.len() < len {
            // The old memory goes first, so that the two are never held together.
            *self = Self::default();
            self.0 = zeros(len)?;
            // Faulting in small pages is a large part of what a large image costs.
            self.advise::<HUGE_PAGE>(libc::MADV_HUGEPAGE);
        }
        Ok(())
    }

    /// Gives Linux this advice about the whole pages within the list. A refusal does no harm.
    fn advise<const PAGE: usize>(&mut self, advice: libc::c_int) {
        let gap = self.as_ptr().addr().wrapping_neg() % PAGE;
        let (pages, _) = self.get_mut(gap..).unwrap_or_default().as_chunks_mut::<PAGE>();
        if !pages.is_empty() {
            // SAFETY: these pages are borrowed from the list, and at most turn into zeros.
            unsafe { libc::madvise(pages.as_mut_ptr().cast(), size_of_val(pages), advice) };
        }
    }
}

impl Deref for Workspace {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Workspace {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.advise::<PAGE_MULTIPLE>(libc::MADV_DONTNEED);
    }
}
