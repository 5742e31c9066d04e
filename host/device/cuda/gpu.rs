//! An opened GPU, with its streams and its clock.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::context::{Context, Current};
use super::module::{self, Function};
use super::stream::{Event, Stream};
use super::{kernel, memory};
use crate::Result;
use crate::nvidia::ptx::{OWN_PTX, own_kernel};

/// A GPU that is known to take our kernels.
pub(crate) struct Gpu {
    pub(super) copy: Stream,
    pub(super) compute: Stream,
    /// Batches are read back on a stream of their own, so that a read does not queue behind later
    /// batches.
    pub(super) download: Stream,
    /// The same moment on the GPU's clock and on the host's, to convert between the two.
    origin: (Event, Instant),
    /// This kernel is loaded only so that a broken JIT shows while `auto` can still choose the CPU.
    _probe: Arc<Function>,
    pub(super) context: Arc<Context>,
}

impl Gpu {
    pub fn open(ordinal: u32) -> Result<Self> {
        let context = Context::open(ordinal, |cuda, capability| {
            module::check("gpufeed's kernels", OWN_PTX, cuda, capability)
        })?;
        let (copy, origin) = (Stream::urgent(&context)?, Event::timed(&context)?);
        context.enter().and_then(|current| {
            copy.record(&current, &origin).and_then(|()| origin.synchronize(&current))
        })?;
        Ok(Self {
            origin: (origin, Instant::now()),
            copy,
            compute: Stream::urgent(&context)?,
            download: Stream::new(&context)?,
            _probe: kernel::shared(&context, own_kernel("step"), "step")?,
            context,
        })
    }

    pub fn name(&self) -> &str {
        &self.context.name
    }

    pub fn node(&self) -> Option<&crate::system::NumaNode> {
        self.context.node.as_ref()
    }

    pub fn free_bytes(&self) -> Result<u64> {
        self.context.free_bytes()
    }

    pub fn holders(&self) -> String {
        memory::holders(&self.context)
    }

    pub(super) fn kernel(&self, name: &str) -> Result<Arc<Function>> {
        kernel::shared(&self.context, own_kernel(name), name)
    }

    /// Two timed events that have happened, on the host's clock.
    pub(super) fn between(
        &self,
        current: &Current,
        start: &Event,
        end: &Event,
    ) -> Result<Range<Instant>> {
        let began = self.origin.1 + start.since(current, &self.origin.0)?;
        Ok(began..began + end.since(current, start)?)
    }
}
