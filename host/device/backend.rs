//! The seam between the loader and a device.

use std::ffi::c_void;
use std::ops::Range;
use std::time::{Duration, Instant};

use gpufeed_kernels::fetch::Drawing;

use super::{Buffer, ListRows, Rows, WholeBatch};
use crate::Result;

/// A device, set up for one loader's columns.
pub(crate) trait Backend: Send + Sync {
    /// A buffer for one column of a batch.
    fn allocate(&self, bytes: usize) -> Result<Buffer>;

    /// What one prefetch thread fills buffers with, unless the device has slots.
    fn filler(&self) -> Result<Option<Box<dyn Filler>>> {
        Ok(None)
    }

    /// The slots that batches travel in, if it has any.
    fn slots(&self) -> Result<Vec<Box<dyn Slot>>> {
        Ok(Vec::new())
    }
}

/// Turns stored rows into batches, a ticket at a time: `begin`, `gather` all rows, `submit` each batch.
pub(crate) trait Filler: Send {
    /// Waits until there is room for another batch, and says what an earlier one cost the device.
    fn begin(&mut self) -> Result<Option<DeviceTimes>>;

    /// Takes some rows of one stored column. `buffers` are where the batch will be delivered, and
    /// a slot has none.
    fn gather(&mut self, column: usize, rows: Rows, buffers: &mut [Buffer]) -> Result<()>;

    /// Is called in place of `gather` for a ragged column, once for all columns that are made of
    /// it.
    fn spread(&mut self, leader: usize, rows: &ListRows, buffers: &mut [Buffer]) -> Result<()>;

    /// Is called in place of `gather` on the CPU device, for a column whose rows are mixed with
    /// each other.
    fn mix(&mut self, _column: usize, _batch: WholeBatch, _buffers: &mut [Buffer]) -> Result<()> {
        unreachable!("a GPU's kernel does the mixing")
    }

    /// Where a column's rows go end to end, if nothing else is done with them. Writing them there
    /// takes the place of `gather`.
    fn untransformed<'a>(
        &self,
        _column: usize,
        _buffers: &'a mut [Buffer],
    ) -> Option<&'a mut [u8]> {
        None
    }

    /// Starts whatever remains to be done. The batch may be handed to the consumer at once.
    fn submit(&mut self, rows: usize, buffers: &mut [Buffer]) -> Result<()>;
}

/// One batch's stored rows on their way to a GPU. A prefetch thread fills it, and the transforms
/// are launched when the consumer takes it, since only then is it known where the batch goes.
pub(crate) trait Slot: Filler + Sync {
    /// Has `submit` draw these rows from those that are resident, in place of any gathering. Any
    /// `numbers` take the place of the row numbers that the drawing's order gives.
    fn draw(&mut self, drawing: Drawing, numbers: &[u64]);

    /// Queues the transforms into a buffer for each column.
    fn deliver(&mut self, buffers: &mut [Buffer]) -> Result<()>;

    /// Queues the transforms on the consumer's stream, into an address for each column, or 0 for none.
    ///
    /// # Safety
    /// As for [`Pending::write_raw`](crate::Pending::write_raw), whose checks have passed.
    #[allow(unsafe_code)]
    unsafe fn write(&mut self, targets: &[u64], stream: *mut c_void) -> Result<()>;

    /// The device memory that `unstage` would free, or dropping it.
    fn staging_bytes(&self) -> u64;

    /// Frees the device's copy of the slot. From then on, kernels read the pinned memory itself.
    fn unstage(&mut self);
}

/// A GPU's memory for all of a dataset's rows.
pub(crate) trait Residence: Send + Sync {
    /// Checks and uploads one stored column of these neighbouring rows. The index is only checked.
    fn keep(&self, column: usize, numbers: &[u64], bytes: &[u8]) -> Result<()>;
}

/// What a slot's last batch cost the GPU.
#[derive(Clone, Debug, Default)]
pub(crate) struct DeviceTimes {
    /// When the batch was copied, and when its kernels ran, by the GPU's clock. Only a sample of
    /// the batches is timed.
    pub copy: Option<Range<Instant>>,
    pub kernel: Option<Range<Instant>>,
    /// How long the thread waited for the device to catch up.
    pub stall: Duration,
}

/// How a loader uses a GPU.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub(crate) struct GpuSetup {
    pub slots: usize,
    /// Whether each slot is copied to device memory of its own.
    pub is_staged: bool,
    /// The batches whose buffers are allocated at the start.
    pub stocked: usize,
    /// A benchmark's baseline copies from ordinary memory.
    pub is_pageable: bool,
    /// A benchmark times every batch, and not a sample.
    pub times_all: bool,
}
