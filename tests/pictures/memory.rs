//! What decoding allocates, counted for each thread.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use gpufeed::internal::{Decoder, Header, Wanted};

use crate::*;

thread_local! {
    /// The bytes that are held, and the most that were.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

fn count(change: isize) {
    let (now, most) = HELD.get();
    HELD.set((now + change, most.max(now + change)));
}

// SAFETY: passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// What the work leaves allocated, and the most that it had.
fn measure(work: impl FnOnce()) -> (isize, usize) {
    HELD.set((0, 0));
    work();
    (HELD.get().0, HELD.get().1 as usize)
}

pub fn assert_bounds_hold(folder: &Path) {
    for (name, file) in variants(folder) {
        let header = Header::read(&file, true).unwrap();
        let size = header.size();
        let part = size.map(|len| len / 4..len / 2 + 1);
        for (area, reduction) in [(all_of(size), 1.0), (all_of(size), 30.0), (part, 1.0)] {
            let wanted = Wanted { area, reduction };
            let work = || assert!(Decoder::default().decode(&file, &header, &wanted).is_ok());
            let (bound, (_, taken)) = (header.memory(&wanted), measure(work));
            // libwebp allocates past this count.
            let slack = (2 << 20)
                + if name.ends_with(".webp") { 8 * size[0] * size[1] + (4 << 20) } else { 0 };
            let is_fair = taken <= bound && bound < 2 * taken + slack;
            assert!(is_fair, "{name} takes {taken} bytes for {wanted:?}, and says {bound}");
        }
    }
}

#[test]
fn the_header_tells_the_most_that_is_allocated() {
    assert_bounds_hold(&fixtures());
}

#[test]
fn headers_and_ordinary_jpegs_allocate_nothing_in_the_steady_state() {
    let (files, mut decoder) = (variants(&fixtures()), Decoder::default());
    let mut round = || {
        for (name, file) in &files {
            let header = Header::read(file, true).unwrap();
            if ["baseline", "progressive", "sampled"].iter().any(|kind| name.starts_with(kind)) {
                let wanted = Wanted { area: all_of(header.size()), reduction: 1.0 };
                decoder.decode(file, &header, &wanted).unwrap();
            }
        }
    };
    let (kept, _) = measure(&mut round);
    assert_eq!(measure(round), (0, 0));
    assert_eq!(measure(|| decoder.trim(kept as usize)).0, 0);
    assert_eq!(measure(|| decoder.trim(kept as usize - 1)).0, -kept);
}
