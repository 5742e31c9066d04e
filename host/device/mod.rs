//! The CPU and CUDA devices, behind one pair of traits.

mod choice;
mod cpu;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
#[allow(unsafe_code)]
mod gather;

use std::time::Duration;

pub use choice::{Device, DeviceInfo};
pub(crate) use choice::{Opened, open};
use cpu::HostBuffer;

use crate::Result;

/// One column of one batch, in the device's memory.
pub(crate) enum Buffer {
    Host(HostBuffer),
    #[cfg(feature = "cuda")]
    Cuda(cuda::Buffer),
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

    /// Copies the first `out.len()` bytes to the host, waiting for this buffer alone.
    pub fn read(&self, out: &mut [u8]) -> Result<()> {
        match self {
            Self::Host(buffer) => out.copy_from_slice(&buffer.bytes()[..out.len()]),
            #[cfg(feature = "cuda")]
            Self::Cuda(buffer) => buffer.download(out)?,
        }
        Ok(())
    }

    /// Called when the consumer lets go, before the buffer can be filled again.
    pub fn release(&mut self) {
        #[cfg(feature = "cuda")]
        if let Self::Cuda(buffer) = self {
            buffer.release();
        }
    }
}

/// A device, set up for one loader's columns.
pub(crate) trait Backend: Send + Sync {
    /// A buffer for one column of a batch.
    fn allocate(&self, bytes: usize) -> Result<Buffer>;

    /// What one prefetch thread fills batches with.
    fn filler(&self) -> Result<Box<dyn Filler>>;
}

/// Turns stored rows into batches, one at a time: `begin`, `gather` all rows, `submit`.
pub(crate) trait Filler: Send {
    /// Waits until there is room for another batch, and says what an earlier one cost the device.
    fn begin(&mut self) -> Result<DeviceTimes>;

    /// Takes rows `first..` of one column. `buffer` is where that column will be delivered.
    fn gather(&mut self, column: usize, first: usize, rows: &[&[u8]], buffer: &mut Buffer);

    /// Starts whatever remains to be done. The buffers may be handed to the consumer at once.
    fn submit(&mut self, rows: usize, buffers: &mut [Buffer]) -> Result<()>;
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DeviceTimes {
    pub copy: Duration,
    pub kernel: Duration,
    /// How long the thread waited for the device to catch up.
    pub stall: Duration,
}

/// The staging slots that each prefetch thread has on a GPU: it fills one while the other crosses the bus.
pub(crate) const SLOTS_PER_THREAD: usize = 2;

/// The alignment of `cuMemAlloc`, to which every column's buffer is padded.
pub(crate) const ALIGNMENT: usize = 256;
