//! Kernels' constants, put in device memory.

use gpufeed_kernels::Divisor;

use super::Gpu;
use super::memory::{DeviceMemory, PinnedMemory};
use crate::{Error, Result};

/// Copies a table to the device. An empty one gives `None`, since the driver refuses to allocate
/// nothing.
pub fn upload<T: Copy>(gpu: &Gpu, values: &[T]) -> Result<Option<DeviceMemory>> {
    let len = size_of_val(values);
    if len == 0 {
        return Ok(None);
    }
    let (memory, mut pinned) =
        (DeviceMemory::new(&gpu.context, len)?, PinnedMemory::new(&gpu.context, len)?);
    // SAFETY: both have this length, and only the driver reads the copy.
    unsafe {
        pinned.bytes_mut().as_mut_ptr().copy_from_nonoverlapping(values.as_ptr().cast(), len)
    };
    let current = gpu.context.enter()?;
    // SAFETY: both have this length, and the next line waits for the copy.
    unsafe { pinned.upload(&current, 0, len, memory.address, *gpu.compute)? };
    gpu.compute.synchronize(&current).map(|()| Some(memory))
}

/// Checks that a count fits the 31 bits that the kernels count in, and prepares it for division.
pub fn divisor(count: usize) -> Result<Divisor> {
    let problem = || {
        format!(
            "gives one column of a batch more than {} elements, which is the limit on a GPU; lower it",
            Divisor::MAX
        )
    };
    Divisor::new(count).ok_or_else(|| Error::setting("batch_size", problem()))
}
