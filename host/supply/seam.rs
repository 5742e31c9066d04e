//! What every supply does for the prefetch threads.

use std::sync::Arc;
use std::time::Duration;

use super::Assembly;
use crate::Result;
use crate::order::Step;
use crate::store::{Cancel, Traffic};

/// The rows of one feed, which all prefetch threads share.
pub trait Supply: Send + Sync {
    /// One thread's way to them, with its scratch memory.
    fn tap(self: Arc<Self>) -> Result<Box<dyn Tap>>;

    /// Whether it needs [`Job::numbers`].
    fn asks_for_numbers(&self) -> bool {
        true
    }

    /// What it chose on finding out more than the plan knew, and why.
    fn reason(&self) -> Option<String> {
        None
    }

    /// Where it counts its requests, if it reads through a loader of its own.
    fn traffic(&self) -> Option<Arc<Traffic>> {
        None
    }

    /// Wakes the threads that wait in it, because their jobs have been cancelled.
    fn interrupt(&self) {}
}

pub trait Tap: Send {
    /// Puts its columns of all the job's rows into `assembly`.
    fn give(&mut self, job: &Job, assembly: &mut Assembly, effort: &mut Effort) -> Result<()>;

    /// Does a little for jobs that are yet to come, and says whether there was anything to do.
    fn work_ahead(&mut self, _effort: &mut Effort) -> bool {
        false
    }
}

/// One batch, or several that follow each other within an epoch.
///
/// The jobs of a generation follow each other in the order, and threads begin them in that order.
/// One that fails ends its generation.
pub struct Job<'a> {
    pub step: Step,
    pub cancel: &'a Cancel,
    /// Its number within its generation.
    pub turn: u64,
    /// The position at which its generation began.
    pub origin: u64,
    /// The rows' numbers in the dataset, if anything asks for them.
    pub numbers: &'a [u64],
}

/// What a thread did beside gathering.
#[derive(Default)]
pub struct Effort {
    /// The time spent on reading rows and decoding their format.
    pub read: Duration,
    /// The part of that which went to each track, at the number of its first column.
    pub read_by_column: Vec<Duration>,
    /// The time spent on decoding and cutting images.
    pub decode: Duration,
    pub decoded_rows: u64,
    /// The time spent in a user's map.
    pub map: Duration,
    /// The parts of `read` and `decode` that helpers did for it.
    pub helped_read: Duration,
    pub helped_decode: Duration,
    /// The time spent waiting for another thread.
    pub idle: Duration,
    pub bytes_read: u64,
}

/// Is told of the reads that are made while the prefetch threads do other work.
pub trait Watcher: Send + Sync {
    /// Says that the calling thread is one of those that decode, so that its processor time is
    /// counted.
    fn thread_begun(&self);

    /// Where requests are counted.
    fn traffic(&self) -> Arc<Traffic>;

    fn read_begun(&self);

    fn read_ended(&self, bytes: u64);
}
