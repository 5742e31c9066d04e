//! One column of a batch in device memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use cust::sys::CUdeviceptr;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::context::call;
use super::fence;
use super::guard::{Guard, StreamOwner};
use super::memory::DeviceMemory;
use super::site::Site;
use super::stream::StreamRef;
use crate::Result;
use crate::device::Caller;

pub struct GpuBuffer {
    memory: DeviceMemory,
    len: usize,
    /// The guard of the batch that was last written to it.
    pub(super) guard: Option<Arc<Guard>>,
    /// Which of the guard's borrowers have this column.
    loans: Mutex<Vec<usize>>,
    /// Whether streams that we do not know may use this batch.
    shared: AtomicBool,
    /// When a shared batch was released, until the next one has been ordered after that.
    pub(super) unfenced: Option<Instant>,
    site: Arc<Site>,
}

impl GpuBuffer {
    pub(super) fn new(site: &Arc<Site>, len: usize) -> Result<Self> {
        Ok(Self {
            memory: DeviceMemory::new(&site.gpu.context, len)?,
            len,
            guard: None,
            loans: Mutex::new(Vec::with_capacity(1)),
            shared: AtomicBool::new(false),
            unfenced: None,
            site: Arc::clone(site),
        })
    }

    pub fn address(&self) -> CUdeviceptr {
        self.memory.address
    }

    fn guard(&self) -> &Guard {
        self.guard.as_ref().expect("a buffer is written before it is handed out")
    }

    /// Orders `stream` after the fill, and the next fill after what `stream` queues until `release`.
    /// `owner` keeps the stream alive until then.
    pub fn lend(&self, stream: StreamRef, owner: Option<&StreamOwner>) -> Result<()> {
        let lend = || self.guard().lend(stream, owner, &mut self.loans.lock());
        self.site.clock.time(Caller::Using, lend).map_err(|error| self.site.launcher.blame(error))
    }

    /// Orders `stream` after the fill, and the next fill after what any stream queues until `release`.
    pub fn share(&self, stream: Option<StreamRef>) -> Result<()> {
        self.shared.store(true, Relaxed);
        let Some(stream) = stream else { return Ok(()) };
        self.site.queue(Caller::Using, |current| self.guard().share(current, stream))
    }

    /// Takes back columns of one batch from the streams that read them.
    pub fn release<'a>(buffers: impl Iterator<Item = &'a mut Self>) {
        let (mut loans, mut last) = (SmallVec::<[usize; 64]>::new(), None);
        for buffer in buffers {
            if std::mem::take(buffer.shared.get_mut()) {
                buffer.unfenced = Some(Instant::now());
            }
            loans.extend(buffer.loans.get_mut().drain(..));
            last = Some(buffer);
        }
        if let Some(buffer) = last.filter(|_| !loans.is_empty()) {
            buffer.site.clock.time(Caller::Using, || buffer.guard().release(&loans));
        }
    }

    /// Sleeps until the batch has been written.
    pub fn wait(&self) -> Result<()> {
        self.site.enter(|current| self.guard().ready.event().synchronize(current))
    }

    pub fn download(&self, out: &mut [u8]) -> Result<()> {
        assert!(out.len() <= self.len);
        let stream = *self.site.gpu.download;
        self.site.enter(|current| {
            stream.wait(current, self.guard().ready.event())?;
            // SAFETY: both have room, and the next line waits for the copy.
            unsafe {
                call!(cuMemcpyDtoHAsync_v2(
                    out.as_mut_ptr().cast(),
                    self.address(),
                    out.len(),
                    stream.raw()
                ))?
            };
            stream.synchronize(current)
        })
    }
}

impl Drop for GpuBuffer {
    fn drop(&mut self) {
        self.site.gpu.context.settle(|current| {
            self.unfenced.map_or(Ok(()), |_| fence::synchronize(current))?;
            self.guard.as_ref().map_or(Ok(()), |guard| guard.synchronize(current))
        });
    }
}
