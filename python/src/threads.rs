//! A loader or a writer: something that has threads, and that several Python threads may call.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::error::{Raised, Result};
use crate::fork::Local;
use crate::signals::SLICE;

/// How long dropping waits for threads to end.
const PATIENCE: Duration = Duration::from_secs(1);

/// The threads that dropping has not waited for.
static CLOSERS: Mutex<Vec<Local<JoinHandle<()>>>> = Mutex::new(Vec::new());

pub struct Threaded<T: Send + 'static> {
    /// A thread that has the GIL never waits for this lock.
    value: Local<Mutex<Option<T>>>,
    noun: &'static str,
}

impl<T: Send + 'static> Threaded<T> {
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
        let answer = self
            .value
            .get()?
            .try_lock()
            .and_then(|mut held| attempt(held.as_mut()?, Duration::ZERO));
        answer.map_or_else(|| self.until_detached(py, attempt), Ok)
    }

    /// As `until`, for an attempt that may wait for longer than it is given, and so never has the GIL.
    pub fn until_detached<R: Send>(
        &self,
        py: Python<'_>,
        mut attempt: impl FnMut(&mut T, Duration) -> Option<R> + Send,
    ) -> Result<R> {
        loop {
            py.check_signals()?;
            if let Some(answer) = self.with(py, |value| attempt(value, SLICE))? {
                return Ok(answer);
            }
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
        let _ =
            self.consume(py, |value| if is_our_thread() { drop_apart(value) } else { drop(value) });
    }
}

impl<T: Send + 'static> Drop for Threaded<T> {
    fn drop(&mut self) {
        Python::try_attach(|py| self.consume(py, drop_apart));
    }
}

fn is_our_thread() -> bool {
    thread::current().name().is_some_and(|name| name.starts_with("gpufeed-"))
}

/// Drops a thread's owner on another thread, and waits a while for that.
///
/// The collector frees objects wherever it happens to run: on one of their own threads, or under a
/// lock that those are waiting for. Joining them there would never end.
fn drop_apart<T: Send + 'static>(value: T) {
    let (done, ended) = mpsc::channel::<()>();
    let work = move || drop((value, done));
    let Ok(closer) = thread::Builder::new().name("gpufeed-close".into()).spawn(work) else {
        return;
    };
    let patience = if is_our_thread() { Duration::ZERO } else { PATIENCE };
    if ended.recv_timeout(patience) == Err(mpsc::RecvTimeoutError::Timeout) {
        let mut closers = CLOSERS.lock();
        closers.retain(|closer| closer.get().is_ok_and(|closer| !closer.is_finished()));
        closers.push(Local::new(closer));
    } else {
        let _ = closer.join();
    }
}

/// Waits for the threads of all that has been dropped, since they may still call Python.
#[pyfunction]
pub fn wait_for_closing(py: Python<'_>) {
    let is_running =
        |closer: &Local<JoinHandle<()>>| closer.get().is_ok_and(|it| !it.is_finished());
    while CLOSERS.lock().iter().any(is_running) {
        py.detach(|| thread::sleep(SLICE));
    }
}
