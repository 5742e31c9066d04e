//! Telling the caller how far the work is, and hearing whether to stop.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{Error, Result};

/// How far a conversion is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// The work done, counted in bytes of the sources. It never falls.
    pub done_bytes: u64,
    /// The size of the sources.
    pub total_bytes: u64,
}

pub(crate) struct Meter<'a> {
    callback: &'a mut dyn FnMut(Progress) -> ControlFlow<()>,
    signalled: Arc<AtomicBool>,
    progress: Progress,
    /// The part of the total that the step under way stands for.
    step_start: u64,
    step_bytes: u64,
}

impl<'a> Meter<'a> {
    pub fn new(
        callback: &'a mut dyn FnMut(Progress) -> ControlFlow<()>,
        total_bytes: u64,
        cancel_on_signals: bool,
    ) -> Self {
        let signalled = Arc::default();
        if cancel_on_signals {
            for signal in [SIGINT, SIGTERM] {
                signal_hook::flag::register(signal, Arc::clone(&signalled))
                    .expect("these signals may be handled");
            }
        }
        let progress = Progress { done_bytes: 0, total_bytes };
        Self { callback, signalled, progress, step_start: 0, step_bytes: 0 }
    }

    /// Ends the last step, and begins one that stands for `bytes` of the total.
    pub fn step(&mut self, bytes: u64) {
        self.step_start += self.step_bytes;
        self.step_bytes = bytes;
    }

    /// Reports that `done` parts of the step's `parts` are done.
    pub fn reach(&mut self, done: u64, parts: u64) -> Result<()> {
        let share =
            u128::from(self.step_bytes) * u128::from(done.min(parts)) / u128::from(parts.max(1));
        let Progress { done_bytes, total_bytes } = &mut self.progress;
        *done_bytes = (self.step_start + share as u64).clamp(*done_bytes, *total_bytes);
        if (self.callback)(self.progress).is_break() || self.signalled.load(Ordering::Relaxed) {
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    /// Reports that all the sources have been read.
    pub fn finish(&mut self) -> Result<()> {
        self.step(self.progress.total_bytes);
        self.reach(1, 1)
    }
}
