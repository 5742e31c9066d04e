//! What a loader's slots and buffers have in common, and keep alive until their work is done.

use std::sync::Arc;

use super::Gpu;
use super::context::Current;
use super::launcher::Launcher;
use crate::Result;
use crate::device::{CallClock, Caller};

pub struct Site {
    pub launcher: Launcher,
    pub clock: Arc<CallClock>,
    pub gpu: Arc<Gpu>,
}

impl Site {
    /// Makes calls in the GPU's context. Any of them may be the first to hear of a kernel's fault.
    pub fn enter<T>(&self, calls: impl FnOnce(&Current) -> Result<T>) -> Result<T> {
        let result = self.gpu.context.enter().and_then(|current| calls(&current));
        result.map_err(|error| self.launcher.blame(error))
    }

    /// As `enter`, for calls that only queue work. Their time is counted for `caller`.
    pub fn queue<T>(&self, caller: Caller, calls: impl FnOnce(&Current) -> Result<T>) -> Result<T> {
        self.clock.time(caller, || self.enter(calls))
    }
}
