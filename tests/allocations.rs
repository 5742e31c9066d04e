//! The steady state allocates nothing. This program has one test, so that nothing else does either.

#![allow(unsafe_code)]

mod support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use gpufeed::{Io, Shuffle, Transform};
use support::*;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, SeqCst);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn the_steady_state_allocates_nothing() {
    let (data, _folder) = numbered_files(&[700, 300], 16);
    for (io, shuffle) in [
        (Io::Map, Shuffle::Full),
        (Io::Read, Shuffle::Block),
        (Io::Direct, Shuffle::None),
        (Io::Read, Shuffle::Full),
    ] {
        let builder =
            on_cpu(&data, 16).io(io).shuffle(shuffle).lanes(8).block_rows(16).index("row");
        let mut loader = builder.transform("x", [Transform::scale(0.5)]).build().unwrap();
        let mut batches = loader.repeat();
        // A thread also allocates once when it first has to sleep, which may be in any round.
        let quiet_round = (0..20).find(|_| {
            let before = ALLOCATIONS.load(SeqCst);
            batches.by_ref().take(200).for_each(|batch| drop(batch.unwrap()));
            ALLOCATIONS.load(SeqCst) == before
        });
        assert!(quiet_round.is_some(), "{io}, {shuffle}");
    }
}
