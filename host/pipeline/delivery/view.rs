//! A column as the consumer's kernels see it.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;

use cust::memory::{DeviceCopy, DevicePointer, DeviceSlice};
use cust::stream::Stream;

use crate::device::Buffer;
use crate::device::cuda::{GpuBuffer, StreamRef};
use crate::{Column, DType, Error, Result};

/// A column in device memory, ready for work on one stream.
///
/// Work queued on that stream before the column is dropped sees this batch, however late it runs.
#[derive(Clone, Copy, Debug)]
pub struct CudaView<'a> {
    column: &'a Column,
    address: u64,
    /// The stream may be one thread's own.
    thread: PhantomData<*const ()>,
}

impl Column {
    /// Makes `stream` wait for this column, without blocking the calling thread.
    ///
    /// The stream belongs to the GPU's primary context, as cust's do. The column shares it so that,
    /// when dropped, it can hold its memory back until the stream's queued kernels are done.
    pub fn on_stream(&self, stream: &Arc<Stream>) -> Result<CudaView<'_>> {
        // SAFETY: the buffer keeps the `Arc` for as long as it uses the handle.
        self.view(unsafe { StreamRef::new(stream.as_inner()) }, Some(stream))
    }

    /// As [`on_stream`](Self::on_stream), for a `CUstream` from cudarc, candle or the CUDA runtime.
    /// Null is the legacy default stream.
    ///
    /// # Safety
    /// `stream` is a stream of the GPU's primary context, and lives until this column is dropped.
    /// If it is the per-thread default stream, the column is dropped on this thread.
    pub unsafe fn on_raw_stream(&self, stream: *mut c_void) -> Result<CudaView<'_>> {
        // SAFETY: the buffer uses the handle until the column is dropped, which the caller covers.
        self.view(unsafe { StreamRef::new(stream.cast()) }, None)
    }

    /// For a consumer whose streams are not known, such as a framework that is given the address.
    /// `first` waits for this column, and the consumer orders its other streams after that one.
    ///
    /// The batch that next gets this memory is made after all work in the GPU's context, which costs
    /// some overlap. Taking that batch breaks a CUDA graph capture that is under way, and before
    /// CUDA 12.5 it waits for the GPU.
    ///
    /// # Safety
    /// `first` is a stream of the GPU's primary context, and lives until this call returns.
    pub unsafe fn on_any_stream(&self, first: Option<*mut c_void>) -> Result<CudaView<'_>> {
        let buffer = self.cuda_buffer()?;
        // SAFETY: `share` does not keep the handle.
        buffer.share(first.map(|stream| unsafe { StreamRef::new(stream.cast()) }))?;
        Ok(CudaView { column: self, address: buffer.address(), thread: PhantomData })
    }

    /// Sleeps until the GPU has written this column, for a consumer that names no stream to wait on.
    pub fn wait(&self) -> Result<()> {
        self.cuda_buffer()?.wait()
    }

    fn view(&self, stream: StreamRef, owner: Option<&Arc<Stream>>) -> Result<CudaView<'_>> {
        let buffer = self.cuda_buffer()?;
        buffer.lend(stream, owner)?;
        Ok(CudaView { column: self, address: buffer.address(), thread: PhantomData })
    }

    fn cuda_buffer(&self) -> Result<&GpuBuffer> {
        match self.buffer() {
            Buffer::Cuda(buffer) => Ok(buffer),
            Buffer::Host(_) => Err(Error::Data(format!(
                "column {:?} is in host memory; use as_slice, or build the loader with Device::Cuda",
                self.name()
            ))),
        }
    }
}

impl CudaView<'_> {
    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.column.dtype()
    }

    /// The batch's rows, followed by the shape of one row. The layout is C order.
    pub fn shape(&self) -> &[usize] {
        self.column.shape()
    }

    /// The `CUdeviceptr`, which is aligned to 256 bytes.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The first element, as an argument for `cust::launch!`.
    ///
    /// `T` must be the column's type. cust has no 16-bit floats, so those are asked for as `u16`.
    pub fn device_ptr<T: crate::Scalar + DeviceCopy>(&self) -> Result<DevicePointer<T>> {
        if !(T::DTYPE == DType::U16 && matches!(self.dtype(), DType::F16 | DType::Bf16)) {
            self.column.field().expect::<T>()?;
        }
        Ok(DevicePointer::from_raw(self.address))
    }

    /// All the elements, as a cust slice.
    ///
    /// # Safety
    /// The slice has no lifetime. It must not be used after the column is dropped, nor on another stream.
    pub unsafe fn device_slice<T: crate::Scalar + DeviceCopy>(&self) -> Result<DeviceSlice<T>> {
        // SAFETY: the buffer holds this many elements, and the caller answers for how long it is used.
        Ok(unsafe {
            DeviceSlice::from_raw_parts(self.device_ptr()?, self.shape().iter().product())
        })
    }
}
