//! Giving up work that is no longer wanted.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{Error, Result};

/// Counts generations of work. Beginning one cancels all that belongs to the last.
#[derive(Clone, Default)]
pub struct Canceller(Arc<AtomicU64>);

/// Tells one piece of work whether it is still wanted. The default always is.
#[derive(Clone, Default)]
pub struct Cancel {
    canceller: Canceller,
    generation: u64,
}

impl Canceller {
    /// Returns a token for work that is given out now, which the next `cancel` cancels.
    pub fn token(&self) -> Cancel {
        Cancel { canceller: self.clone(), generation: self.0.load(Relaxed) }
    }

    pub fn cancel(&self) {
        self.0.fetch_add(1, Relaxed);
    }
}

impl Cancel {
    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn is_cancelled(&self) -> bool {
        self.canceller.0.load(Relaxed) != self.generation
    }

    /// The error only unwinds the work. Whoever cancelled it does not look at its outcome.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Thread("was cancelled".into())) } else { Ok(()) }
    }
}
