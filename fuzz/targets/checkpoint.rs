//! A checkpoint, restored on each kind of view.
#![no_main]

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use gpufeed_fuzz::folder;
use gpufeed_fuzz::trials::checkpoints::{View, resume, views};

thread_local! {
    // A loader cannot join its threads while the process is ending.
    static VIEWS: RefCell<ManuallyDrop<Vec<View>>> = ManuallyDrop::new(views(folder()).unwrap()).into();
}

libfuzzer_sys::fuzz_target!(|json: &str| {
    VIEWS.with_borrow_mut(|views| resume(views, json));
});
