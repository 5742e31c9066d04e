//! What a binding to another language needs of a loader. It is no part of the API.
//!
//! A binding converts each batch after taking it. That can fail or be interrupted, and a batch that
//! never reached the user must not count as delivered.

use std::time::{Duration, Instant};

use super::{Bookmark, Checkpoint, Loader};

#[doc(hidden)]
impl Loader {
    pub fn mark(&self) -> Bookmark {
        self.mark
    }

    /// Takes back the batch that led from `before` to `after`, unless the loader has moved on since.
    /// If it `failed`, the next pass goes on from there, as after the loader's own errors.
    pub fn take_back(&mut self, [before, after]: [Bookmark; 2], failed: bool) {
        if self.mark == after {
            self.mark = if failed { before.after_failure() } else { before };
        }
    }

    pub fn checkpoint_at(&self, mark: Bookmark) -> Checkpoint {
        Checkpoint::new(&self.demand().given, self.demand().order, mark.cursor)
    }

    /// The warning that `set_epoch`, or with no epoch `end_pass`, would log.
    pub fn loss(&self, epoch: Option<u64>) -> Option<String> {
        self.mark.loss(self.schedule(), epoch)
    }

    /// Waits up to `timeout`, and says whether `peek` would now return at once.
    pub fn wait_to_peek(&mut self, timeout: Duration) -> bool {
        let Some(step) = self.schedule().step_from(self.mark.cursor) else { return true };
        self.engine.wait(&step, Instant::now().checked_add(timeout)).unwrap_or(true)
    }
}
