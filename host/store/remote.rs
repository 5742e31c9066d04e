//! The seam between the ways of reading and a client of some network store.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use bytes::Bytes;

use crate::Result;

/// Takes the outcome of a request. It is called on another thread than the one that asked.
pub type Arrival = Box<dyn FnOnce(Result<Bytes>) + Send>;

/// A request that is under way. Dropping it gives the request up, and does not wait.
pub type InFlight = Box<dyn Any + Send>;

/// One object, as it was when it was opened.
pub trait Remote: Send + Sync {
    /// Asks for bytes that lie within the object, and are not none. `done` gets exactly those, or the
    /// error that is left after any retries.
    fn request(&self, bytes: Range<usize>, traffic: &Arc<Traffic>, done: Arrival) -> InFlight;
}

/// What one loader's requests have come to. The client counts it.
#[derive(Default)]
pub struct Traffic {
    /// With those that were made again.
    pub requests: AtomicU64,
    pub bytes: AtomicU64,
    /// The requests that were made again, by their cause.
    pub throttled: AtomicU64,
    pub server_errors: AtomicU64,
    pub timeouts: AtomicU64,
    pub cut_connections: AtomicU64,
    /// The time that threads have waited for bytes, which the depot counts.
    pub waited_nanos: AtomicU64,
}
