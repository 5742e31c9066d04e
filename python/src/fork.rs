//! Values that belong to the process that made them.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::error::{Raised, Result};

/// How many forks lie between the module's import and this process.
static DEPTH: AtomicU32 = AtomicU32::new(0);

pub fn watch() {
    extern "C" fn in_child() {
        DEPTH.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler is async-signal-safe, and Python never unloads a module's code.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// A value that a forked child can neither use nor drop.
pub struct Local<T> {
    /// This is `None` only during the drop.
    value: Option<T>,
    depth: u32,
}

impl<T> Local<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), depth: DEPTH.load(Relaxed) }
    }

    pub fn get(&self) -> Result<&T> {
        self.value.as_ref().filter(|_| self.depth == DEPTH.load(Relaxed)).ok_or_else(|| {
            let message = "this was made before the process forked, and its threads stayed behind; \
                make it in the child, or start children with the spawn method";
            Raised::Named("StateError", message.into())
        })
    }
}

impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        if self.get().is_err() {
            std::mem::forget(self.value.take());
        }
    }
}
