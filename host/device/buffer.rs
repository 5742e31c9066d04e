//! A batch's memory, on either device.

use super::cpu::HostBuffer;
#[cfg(feature = "cuda")]
use super::cuda;
use crate::Result;

/// One column of one batch, in the device's memory.
pub(crate) enum Buffer {
    Host(HostBuffer),
    #[cfg(feature = "cuda")]
    Cuda(Box<cuda::GpuBuffer>),
}

impl Buffer {
    /// The contents, if they are in host memory.
    pub fn host(&self) -> Option<&[u8]> {
        match self {
            Self::Host(buffer) => Some(buffer.bytes()),
            #[cfg(feature = "cuda")]
            Self::Cuda(_) => None,
        }
    }

    pub fn host_mut(&mut self) -> Option<&mut [u8]> {
        match self {
            Self::Host(buffer) => Some(buffer.bytes_mut()),
            #[cfg(feature = "cuda")]
            Self::Cuda(_) => None,
        }
    }

    /// Copies the first `out.len()` bytes to the host, waiting for this buffer alone.
    pub fn read(&self, out: &mut [u8]) -> Result<()> {
        match self {
            Self::Host(buffer) => out.copy_from_slice(&buffer.bytes()[..out.len()]),
            #[cfg(feature = "cuda")]
            Self::Cuda(buffer) => buffer.download(out)?,
        }
        Ok(())
    }

    /// Called when the consumer lets go of columns of one batch, before they can be filled again.
    #[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
    #[inline]
    pub fn release<'a>(buffers: impl Iterator<Item = &'a mut Self>) {
        #[cfg(feature = "cuda")]
        {
            let mut on_gpu = buffers.map_while(|buffer| match buffer {
                Self::Cuda(buffer) => Some(&mut **buffer),
                Self::Host(_) => None,
            });
            if let Some(first) = on_gpu.next() {
                cuda::GpuBuffer::release([first].into_iter().chain(on_gpu));
            }
        }
    }
}
