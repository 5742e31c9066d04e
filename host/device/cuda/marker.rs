//! The event that follows a piece of work, which now and then also times it.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::Gpu;
use super::context::{Context, Current};
use super::stream::{Event, StreamRef};
use crate::Result;

pub struct Marker {
    /// An event that records no time is cheaper to wait for. So `start` and `end` are used only for
    /// the few batches that are timed.
    untimed: Event,
    start: Event,
    end: Event,
    is_timed: bool,
}

impl Marker {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            untimed: Event::untimed(context)?,
            start: Event::timed(context)?,
            end: Event::timed(context)?,
            is_timed: false,
        })
    }

    /// Has `work` queue itself on `stream`, and marks its end.
    pub fn around(
        &mut self,
        current: &Current,
        stream: StreamRef,
        is_timed: bool,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.is_timed = is_timed;
        let start = if is_timed { stream.record(current, &self.start) } else { Ok(()) };
        let marked =
            start.and_then(|()| work()).and_then(|()| stream.record(current, self.event()));
        marked.inspect_err(|_| {
            // No event follows what was queued, so only a finished stream is safe.
            self.is_timed = false;
            drop(stream.synchronize(current));
        })
    }

    pub fn event(&self) -> &Event {
        if self.is_timed { &self.end } else { &self.untimed }
    }

    /// When the work ran, if it was timed. It must be done.
    pub fn span(&self, current: &Current, gpu: &Gpu) -> Result<Option<Range<Instant>>> {
        self.is_timed.then(|| gpu.between(current, &self.start, &self.end)).transpose()
    }
}
