//! Raw memory behind an allocation.
//!
//! The program under test holds pointers into pinned blocks, so they are only ever reached through
//! raw copies, and never through references.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

use crate::POISON;

const PAGE_BYTES: usize = 4096;

pub struct Block {
    base: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a block owns its memory, which any thread may free.
unsafe impl Send for Block {}

impl Block {
    /// A page-aligned block full of poison, unless the host has no room for it.
    pub fn new(bytes: usize) -> Option<Self> {
        let layout = Layout::from_size_align(bytes.max(1), PAGE_BYTES).ok()?;
        // SAFETY: the layout's size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc(layout) })?;
        // SAFETY: `base` was just allocated with that size.
        unsafe { base.write_bytes(POISON, layout.size()) };
        Some(Self { base, layout })
    }

    pub fn address(&self) -> u64 {
        self.base.as_ptr().expose_provenance() as u64
    }

    #[inline]
    pub fn read(&self, offset: usize, into: &mut [u8]) {
        let from = self.span(offset, into.len());
        // SAFETY: `span` checked the range, and the driver makes no slices of a block.
        unsafe { ptr::copy_nonoverlapping(from, into.as_mut_ptr(), into.len()) }
    }

    #[inline]
    pub fn write(&self, offset: usize, from: &[u8]) {
        let into = self.span(offset, from.len());
        // SAFETY: `span` checked the range, and the driver makes no slices of a block.
        unsafe { ptr::copy_nonoverlapping(from.as_ptr(), into, from.len()) }
    }

    #[inline]
    fn span(&self, offset: usize, bytes: usize) -> *mut u8 {
        assert!(offset <= self.layout.size() && bytes <= self.layout.size() - offset);
        self.base.as_ptr().wrapping_add(offset)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated `base` with this layout.
        unsafe { alloc::dealloc(self.base.as_ptr(), self.layout) }
    }
}
