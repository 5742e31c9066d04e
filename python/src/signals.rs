//! Hearing of Ctrl-C during long work that runs without the GIL.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::error::Result;

/// How long a wait goes before it looks for Ctrl-C.
pub const SLICE: Duration = Duration::from_millis(20);

/// Raises what a signal handler raises, from code that runs without the GIL.
pub fn check_signals() -> Result<()> {
    Ok(Python::attach(|py| py.check_signals())?)
}

/// Tells a user's callback of progress, and looks for Ctrl-C.
pub fn tell(callback: Option<&Py<PyAny>>, done: u64, total: u64) -> Result<()> {
    if let Some(callback) = callback {
        Python::attach(|py| callback.call1(py, (done, total)))?;
    }
    check_signals()
}

/// Runs `work` without the GIL. Ctrl-C ends its waits for a network, and its long decodings.
pub fn interruptibly<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> gpufeed::Result<T> + Send,
) -> Result<T> {
    // When signals were last looked for, and what one of them raised.
    let state = Arc::new(Mutex::new((Instant::now(), None)));
    let shared = Arc::clone(&state);
    let is_interrupted = Arc::new(move || {
        let (looked, raised) = &mut *shared.lock();
        if raised.is_none() && looked.elapsed() >= SLICE {
            (*raised, *looked) = (check_signals().err(), Instant::now());
        }
        raised.is_some()
    });
    let outcome = py.detach(|| gpufeed::internal::interruptible(is_interrupted, work));
    let raised = state.lock().1.take();
    raised.map_or_else(|| Ok(outcome?), Err)
}
