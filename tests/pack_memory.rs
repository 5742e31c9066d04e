//! The memory that planning packs takes. This program has one test, so that nothing else takes any.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use gpufeed::Dataset;

static USED: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Measuring;

// SAFETY: passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(USED.fetch_add(layout.size(), SeqCst) + layout.size(), SeqCst);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        USED.fetch_sub(layout.size(), SeqCst);
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

#[test]
fn planning_takes_under_16_bytes_a_document_at_its_peak() {
    const DOCUMENTS: u64 = 300_000;
    // The worst case: each document fills whole packs, and its end needs one to itself.
    let offsets = Vec::from_iter((0..=DOCUMENTS).map(|document| 15 * document));
    let tokens = vec![0_u8; 15 * DOCUMENTS as usize];
    let data = Dataset::from_lists("ids", &[], tokens, offsets).unwrap();
    let before = USED.load(SeqCst);
    PEAK.store(before, SeqCst);
    assert_eq!(data.pack("ids", 4).unwrap().len(), 4 * DOCUMENTS);
    let each = (PEAK.load(SeqCst) - before) as f64 / DOCUMENTS as f64;
    assert!(each < 16.0, "{each}");
}
