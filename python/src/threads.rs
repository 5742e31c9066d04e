//! A loader or a writer: something that has threads, and that several Python threads may call.

use std::time::Duration;

use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::error::{Raised, Result};
use crate::fork::Local;

/// How long a wait goes before it looks for Ctrl-C.
const SLICE: Duration = Duration::from_millis(20);

pub struct Threaded<T: Send> {
    /// Never waited for with the GIL.
    value: Local<Mutex<Option<T>>>,
    noun: &'static str,
}

impl<T: Send> Threaded<T> {
    pub fn new(noun: &'static str, value: T) -> Self {
        Self { value: Local::new(Mutex::new(Some(value))), noun }
    }

    fn closed(&self) -> Raised {
        Raised::Named("StateError", format!("the {} is closed; make a new one", self.noun))
    }

    /// Runs `work` without the GIL.
    pub fn with<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut T) -> R + Send,
    ) -> Result<R> {
        let value = self.value.get()?;
        py.detach(|| value.lock().as_mut().map(work)).ok_or_else(|| self.closed())
    }

    /// Repeats `attempt`, which may wait for the time that it is given, until it has an answer.
    ///
    /// The first try keeps the GIL, because getting it back from a busy thread takes milliseconds.
    pub fn until<R: Send>(
        &self,
        py: Python<'_>,
        mut attempt: impl FnMut(&mut T, Duration) -> Option<R> + Send,
    ) -> Result<R> {
        let mut answer = self
            .value
            .get()?
            .try_lock()
            .and_then(|mut held| attempt(held.as_mut()?, Duration::ZERO));
        loop {
            if let Some(answer) = answer {
                return Ok(answer);
            }
            py.check_signals()?;
            answer = self.with(py, |value| attempt(value, SLICE))?;
        }
    }

    /// Closes it, and gives it to `work` without the GIL.
    pub fn consume<R: Send>(&self, py: Python<'_>, work: impl FnOnce(T) -> R + Send) -> Result<R> {
        let value = self.value.get()?;
        let taken = py.detach(|| value.lock().take()).ok_or_else(|| self.closed())?;
        Ok(py.detach(|| work(taken)))
    }

    /// Joins its threads, unless they are gone or belong to the parent process.
    pub fn close(&self, py: Python<'_>) {
        let _ = self.consume(py, drop);
    }
}

impl<T: Send> Drop for Threaded<T> {
    fn drop(&mut self) {
        Python::try_attach(|py| self.close(py));
    }
}

/// Raises what a signal handler raises, from code that runs without the GIL.
pub fn check_signals() -> Result<()> {
    Ok(Python::attach(|py| py.check_signals())?)
}
