//! A job's results on their way from the GPU, through pinned memory.

use std::ffi::c_void;
use std::sync::Arc;

use cust::sys::CUdeviceptr;

use super::context::{Context, call};
use super::memory::PinnedMemory;
use super::stream::{Event, Stream, StreamRef};
use crate::writer::Place;
use crate::{DType, Output, Result};

/// An array in somebody else's device memory.
pub struct Remote {
    ordinal: u32,
    address: CUdeviceptr,
    /// Follows the work that computes it.
    computed: Event,
    _owner: Box<dyn Send>,
    context: Arc<Context>,
}

impl Output {
    /// A C-ordered array on GPU number `ordinal`, as the work now queued on `stream` leaves it.
    /// Null is the legacy default stream. The calling thread does not wait for that work.
    ///
    /// The writer drops `owner` on its own thread, once it has copied the array.
    ///
    /// # Safety
    /// `stream` is a live stream of that GPU's primary context. Until `owner` is dropped, `address`
    /// holds an array of this type and shape, and no later work changes it.
    pub unsafe fn from_device(
        dtype: DType,
        shape: impl Into<Vec<usize>>,
        ordinal: u32,
        address: u64,
        stream: *mut c_void,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        let context = Context::open(ordinal, |_, _| Ok(()))?;
        let computed = Event::untimed(&context)?;
        // SAFETY: the caller answers for the stream, which is not kept.
        unsafe { StreamRef::new(stream.cast()) }.record(&context.enter()?, &computed)?;
        let remote = Remote { ordinal, address, computed, _owner: Box::new(owner), context };
        Self::new(dtype, shape.into(), Place::Gpu(remote))
    }
}

/// A stream and a pinned buffer, which grows to the largest array and is then reused.
#[derive(Default)]
pub struct Downloader(Option<(u32, Stream, PinnedMemory)>);

impl Downloader {
    /// The array's `len` bytes. It waits for that array alone.
    pub fn fetch(&mut self, remote: &Remote, len: usize) -> Result<&[u8]> {
        let kept = self.0.take().and_then(|(ordinal, stream, mut pinned)| {
            let fits = ordinal == remote.ordinal && pinned.bytes_mut().len() >= len;
            fits.then_some((ordinal, stream, pinned))
        });
        let context = &remote.context;
        let (_, stream, pinned) = self.0.insert(match kept {
            Some(kept) => kept,
            None => (remote.ordinal, Stream::new(context)?, PinnedMemory::new(context, len)?),
        });
        let (current, out) = (context.enter()?, &mut pinned.bytes_mut()[..len]);
        stream.wait(&current, &remote.computed)?;
        // SAFETY: `from_device`'s caller answers for the source, and `out` has room. Neither is
        // touched until the next line has waited.
        unsafe {
            call!(cuMemcpyDtoHAsync_v2(out.as_mut_ptr().cast(), remote.address, len, stream.raw()))?
        };
        stream.synchronize(&current)?;
        Ok(out)
    }
}
