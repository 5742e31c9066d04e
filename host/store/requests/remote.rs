//! The seam between the ways of reading and a client of some network store.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::Result;

/// Takes the outcome of a request. It is called on another thread than the one that asked.
pub type Arrival = Box<dyn FnOnce(Result<Bytes>) + Send>;

/// A request that is under way. Dropping it gives the request up, and does not wait.
pub type InFlight = Box<dyn Any + Send>;

/// One object, as it was when it was opened.
pub trait Remote: Send + Sync {
    /// Asks for a range that lies within the object and is not empty. `done` gets exactly those bytes,
    /// or the error that is left after any retries.
    fn request(&self, bytes: Range<usize>, traffic: &Arc<Traffic>, done: Arrival) -> InFlight;
}

/// What one loader's requests have come to. The client counts it.
#[derive(Default)]
pub struct Traffic {
    /// This includes the requests that were made again.
    pub requests: AtomicU64,
    pub bytes: AtomicU64,
    /// The requests that were made again, by their cause.
    pub throttled: AtomicU64,
    pub server_errors: AtomicU64,
    pub timeouts: AtomicU64,
    pub cut_connections: AtomicU64,
    waits: Mutex<Waits>,
}

#[derive(Default)]
struct Waits {
    /// How many threads are waiting now, and since when at least one has been.
    now: Option<(usize, Instant)>,
    any: Duration,
    summed: Duration,
}

impl Traffic {
    /// Counts the time of `wait` as time that this thread has waited for bytes.
    pub fn waiting<T>(&self, wait: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        self.waits.lock().now.get_or_insert((0, start)).0 += 1;
        let outcome = wait();
        let waits = &mut *self.waits.lock();
        waits.summed += start.elapsed();
        match waits.now.take() {
            Some((1, since)) => waits.any += since.elapsed(),
            others => waits.now = others.map(|(count, since)| (count - 1, since)),
        }
        outcome
    }

    /// The time during which any thread has waited, and the sum over the threads.
    pub fn waited(&self) -> (Duration, Duration) {
        let Waits { now, any, summed } = *self.waits.lock();
        (any + now.map_or(Duration::ZERO, |(_, since)| since.elapsed()), summed)
    }
}
