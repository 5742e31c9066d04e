//! Outputs that lie in a GPU's memory.

use std::ffi::c_void;

use super::output::{Output, Place};
use crate::device::cuda::download::OnGpu;
use crate::{DType, Result};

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
        // SAFETY: the caller's contract is the one that `OnGpu::new` asks for.
        let remote = unsafe { OnGpu::new(ordinal, address, stream, Box::new(owner)) }?;
        Self::new(dtype, shape.into(), Place::Gpu(remote))
    }
}
