//! A job's results on their way from the GPU, through pinned memory.

use std::ffi::c_void;
use std::sync::Arc;

use cust::sys::CUdeviceptr;

use super::context::{Context, call};
use super::memory::PinnedMemory;
use super::stream::{Event, Stream, StreamRef};
use crate::Result;

/// An array in somebody else's device memory.
pub struct OnGpu {
    ordinal: u32,
    address: CUdeviceptr,
    /// Follows the work that computes it.
    computed: Event,
    _owner: Box<dyn Send>,
    context: Arc<Context>,
}

impl OnGpu {
    /// The array at `address`, as the work now queued on `stream` leaves it.
    ///
    /// # Safety
    /// `stream` is a live stream of the primary context of GPU number `ordinal`. Until `owner` is
    /// dropped, `address` holds as many bytes as are fetched, and no later work changes them.
    pub unsafe fn new(
        ordinal: u32,
        address: u64,
        stream: *mut c_void,
        owner: Box<dyn Send>,
    ) -> Result<Self> {
        let context = Context::open(ordinal, |_, _| Ok(()))?;
        let computed = Event::untimed(&context)?;
        // SAFETY: the caller answers for the stream, which is not kept.
        unsafe { StreamRef::new(stream.cast()) }.record(&context.enter()?, &computed)?;
        Ok(Self { ordinal, address, computed, _owner: owner, context })
    }
}

/// A stream, an event that follows its latest copy, and a pinned buffer, which grows to the largest
/// array and is then reused.
#[derive(Default)]
pub struct Downloader(Option<(u32, Stream, Event, PinnedMemory)>);

impl Downloader {
    /// The array's `len` bytes. It waits for that array alone.
    pub fn fetch(&mut self, remote: &OnGpu, len: usize) -> Result<&[u8]> {
        let kept = self.0.take().and_then(|(ordinal, stream, copied, mut pinned)| {
            let fits = ordinal == remote.ordinal && pinned.bytes_mut().len() >= len;
            fits.then_some((ordinal, stream, copied, pinned))
        });
        let context = &remote.context;
        let (_, stream, copied, pinned) = self.0.insert(match kept {
            Some(kept) => kept,
            None => (
                remote.ordinal,
                Stream::new(context)?,
                Event::untimed(context)?,
                PinnedMemory::new(context, len)?,
            ),
        });
        let (current, out) = (context.enter()?, &mut pinned.bytes_mut()[..len]);
        stream.wait(&current, &remote.computed)?;
        // SAFETY: `OnGpu::new`'s caller answers for the source, and `out` has room. Neither is
        // touched until the copy has been waited for.
        unsafe {
            call!(cuMemcpyDtoHAsync_v2(out.as_mut_ptr().cast(), remote.address, len, stream.raw()))?
        };
        // A wait for a stream spins, here for as long as the training step takes. A wait for this
        // event sleeps. If it fails, only the stream can tell when the memory is free again.
        let slept = stream.record(&current, copied).and_then(|()| copied.synchronize(&current));
        slept.inspect_err(|_| drop(stream.synchronize(&current)))?;
        Ok(out)
    }
}
