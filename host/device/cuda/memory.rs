//! Device memory and pinned host memory. Their owners wait for queued work before dropping them.

use std::ffi::c_void;
use std::sync::Arc;
use std::{ptr, slice};

use cust::sys::CUdeviceptr;

use super::context::{Context, Current, DriverHandle, bus_id, call};
use super::stream::StreamRef;
use crate::nvidia::memory::describe_holders;
use crate::text::size;
use crate::{Error, Result};

const OUT_OF_MEMORY: u32 = 2;

/// Adds what was asked for, and what to lower, to the driver's bare refusal.
fn shortage(error: Error, describe: impl FnOnce() -> String) -> Error {
    match error {
        Error::Cuda { call, code: OUT_OF_MEMORY, .. } => {
            Error::Memory(format!("{call} failed: {}", describe()))
        }
        other => other,
    }
}

/// Who holds the GPU's memory, as the end of a message.
pub fn holders(context: &Context) -> String {
    // NVML numbers the GPUs in its own way, so the GPU is named by its address.
    let holders = bus_id(context.device).and_then(|address| describe_holders(&address).ok());
    holders.unwrap_or_else(|| "; `gpufeed doctor` shows what else uses it".to_owned())
}

pub struct DeviceMemory {
    pub address: CUdeviceptr,
    context: Arc<Context>,
}

impl DeviceMemory {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let _current = context.enter()?;
        let mut address = 0;
        // SAFETY: the context is current, and the pointer is to a local.
        unsafe { call!(cuMemAlloc_v2(&mut address, bytes)) }.map_err(|error| {
            shortage(error, || {
                let free = context.free_bytes().map_or("too little".to_owned(), |free| size(free).to_string());
                format!("{} is out of memory: {} was asked for and {free} is free; lower batch_size or prefetch, or hold fewer batches{}", context.name, size(bytes as u64), holders(context))
            })
        })?;
        Ok(Self { address, context: Arc::clone(context) })
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and is not used again.
        self.context.dispose(|| unsafe { call!(cuMemFree_v2(self.address)) });
    }
}

/// Page-locked memory, which the GPU's copy engine reads while the host goes on.
pub struct PinnedMemory {
    base: DriverHandle<*mut c_void>,
    len: usize,
    context: Arc<Context>,
}

impl PinnedMemory {
    /// On the GPU's NUMA node where it can be, so that copies do not cross between sockets.
    pub fn new(context: &Arc<Context>, len: usize) -> Result<Self> {
        let allocate = || Self::on_this_node(context, len);
        context.node.as_ref().map_or_else(allocate, |node| node.run(allocate))
    }

    fn on_this_node(context: &Arc<Context>, len: usize) -> Result<Self> {
        let _current = context.enter()?;
        let mut base = ptr::null_mut();
        // SAFETY: the context is current, and the pointer is to a local.
        unsafe { call!(cuMemHostAlloc(&mut base, len, 0)) }.map_err(|error| {
            shortage(error, || {
                let available = size(crate::system::available_memory());
                format!("out of pinned host memory: {} was asked for, with {available} of host memory available; lower batch_size or prefetch", size(len as u64))
            })
        })?;
        // SAFETY: the driver has just allocated `len` bytes there.
        unsafe { base.cast::<u8>().write_bytes(0, len) };
        Ok(Self { base: DriverHandle(base), len, context: Arc::clone(context) })
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: `new` allocated and zeroed them, and by `upload`'s contract no copy is reading them.
        unsafe { slice::from_raw_parts_mut(self.base.0.cast(), self.len) }
    }

    /// Queues a copy of `len` bytes from `offset` to the device.
    ///
    /// # Safety
    /// `target` has room for them. Until the copy is done, both stay allocated and this is not written.
    pub unsafe fn upload(
        &self,
        _: &Current,
        offset: usize,
        len: usize,
        target: CUdeviceptr,
        stream: StreamRef,
    ) -> Result<()> {
        assert!(offset + len <= self.len);
        // SAFETY: the source was just checked, and the caller answers for the rest.
        unsafe {
            call!(cuMemcpyHtoDAsync_v2(target, self.base.0.byte_add(offset), len, stream.raw()))
        }
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and is not used again.
        self.context.dispose(|| unsafe { call!(cuMemFreeHost(self.base.0)) });
    }
}
