//! The memory that threads share for large images.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::Result;
use crate::store::Cancel;

/// How long a thread that waits takes to notice that its job was cancelled.
const PATIENCE: Duration = Duration::from_millis(20);

pub struct Budget {
    pub total: usize,
    state: Mutex<Shares>,
    freed: Condvar,
    /// Those who wait do so one at a time, so that smaller needs cannot keep a large one out.
    queue: Mutex<()>,
}

struct Shares {
    free: usize,
    is_awaited: bool,
}

impl Budget {
    pub fn new(total: usize) -> Self {
        let state = Mutex::new(Shares { free: total, is_awaited: false });
        Self { total, state, freed: Condvar::new(), queue: Mutex::new(()) }
    }

    pub fn is_awaited(&self) -> bool {
        self.state.lock().is_awaited
    }

    pub fn try_take(&self, bytes: usize) -> bool {
        let mut state = self.state.lock();
        let left = state.free.checked_sub(bytes).filter(|_| !state.is_awaited);
        left.map(|left| state.free = left).is_some()
    }

    /// The caller holds none, so threads cannot wait for each other. `bytes` is at most the total.
    pub fn take(&self, bytes: usize, cancel: &Cancel) -> Result<()> {
        let (_turn, mut state) = (self.queue.lock(), self.state.lock());
        state.is_awaited = true;
        while state.free < bytes && !cancel.is_cancelled() {
            self.freed.wait_for(&mut state, PATIENCE);
        }
        state.is_awaited = false;
        cancel.check().map(|()| state.free -= bytes)
    }

    pub fn give_back(&self, bytes: usize) {
        self.state.lock().free += bytes;
        self.freed.notify_all();
    }
}
