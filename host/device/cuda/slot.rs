//! A prefetch thread's ring of pinned slots, and a batch's way from there to its buffers.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use gpufeed_kernels::{Placement, VECTOR_BYTES};

use super::GpuBuffer;
use super::context::{Current, call};
use super::kernel::Addresses;
use super::layout::SlotLayout;
use super::memory::{DeviceMemory, PinnedMemory};
use super::stream::{Event, StreamRef};
use crate::Result;
use crate::device::{self, DeviceTimes, Filler, Rows, SLOTS_PER_THREAD, copy_rows};
use crate::transform::Operation;

enum HostMemory {
    Pinned(PinnedMemory),
    Pageable(Vec<u8>),
}

impl HostMemory {
    fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Pinned(memory) => memory.bytes_mut(),
            Self::Pageable(memory) => memory,
        }
    }

    /// # Safety
    /// As for [`PinnedMemory::upload`].
    unsafe fn upload(
        &self,
        current: &Current,
        offset: usize,
        len: usize,
        target: u64,
        stream: StreamRef,
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            match self {
                Self::Pinned(memory) => memory.upload(current, offset, len, target, stream),
                Self::Pageable(memory) => call!(cuMemcpyHtoDAsync_v2(
                    target,
                    memory[offset..][..len].as_ptr().cast(),
                    len,
                    stream.raw()
                )),
            }
        }
    }
}

struct StagingSlot {
    host: HostMemory,
    /// Where the columns that have a kernel land.
    staging: Option<DeviceMemory>,
    copy_start: Event,
    uploaded: Event,
    kernel_start: Event,
    /// Follows every use of the slot's memory.
    done: Event,
    is_queued: bool,
}

pub struct SlotRing {
    /// The front one is being filled, and the back one was queued last.
    slots: VecDeque<StagingSlot>,
    layout: Arc<SlotLayout>,
}

impl SlotRing {
    pub fn new(layout: &Arc<SlotLayout>) -> Result<Self> {
        let context = &layout.gpu.context;
        let slot = |_| {
            Ok(StagingSlot {
                host: if layout.pinned {
                    HostMemory::Pinned(PinnedMemory::new(context, layout.slot_bytes)?)
                } else {
                    HostMemory::Pageable(crate::system::zeros(layout.slot_bytes)?)
                },
                staging: (layout.staging_bytes > 0)
                    .then(|| DeviceMemory::new(context, layout.staging_bytes))
                    .transpose()?,
                copy_start: Event::timed(context)?,
                uploaded: Event::timed(context)?,
                kernel_start: Event::timed(context)?,
                done: Event::timed(context)?,
                is_queued: false,
            })
        };
        Ok(Self {
            slots: (0..SLOTS_PER_THREAD).map(slot).collect::<Result<_>>()?,
            layout: Arc::clone(layout),
        })
    }

    fn drain(&self) {
        let gpu = &self.layout.gpu;
        gpu.context
            .settle(|current| gpu.copy.synchronize(current).and(gpu.compute.synchronize(current)));
    }
}

impl Filler for SlotRing {
    fn begin(&mut self) -> Result<Option<DeviceTimes>> {
        let (gpu, slot) = (&self.layout.gpu, &self.slots[0]);
        if !slot.is_queued {
            return Ok(None);
        }
        let (current, start) = (gpu.context.enter()?, Instant::now());
        slot.done.synchronize(&current)?;
        let times = DeviceTimes {
            stall: start.elapsed(),
            copy: gpu.between(&current, &slot.copy_start, &slot.uploaded)?,
            kernel: gpu.between(&current, &slot.kernel_start, &slot.done)?,
        };
        self.slots[0].is_queued = false;
        Ok(Some(times))
    }

    fn gather(&mut self, column: usize, rows: Rows, _: &mut [device::Buffer]) -> Result<()> {
        let (slot, route) = (&mut self.slots[0], &self.layout.routes[column]);
        assert!(!slot.is_queued);
        let own = &mut slot.host.bytes_mut()[route.slot_offset..][..route.slot_bytes];
        let (stored, placements) = own.split_at_mut(route.placements_offset);
        let row_bytes = route.row_bytes;
        let bytes = &mut stored[rows.first * row_bytes..];
        copy_rows(rows.from.field(rows.from.row_bytes() - row_bytes, row_bytes), bytes, row_bytes);
        match &route.operation {
            Operation::Image(image, _) => {
                let places = placements.chunks_exact_mut(size_of::<Placement>()).skip(rows.first);
                for (index, place) in places.take(rows.from.len()).enumerate() {
                    // SAFETY: `place` has the size of a placement, which has no padding.
                    unsafe {
                        place
                            .as_mut_ptr()
                            .cast::<Placement>()
                            .write_unaligned(image.placement(rows.key(index)))
                    };
                }
                Ok(())
            }
            Operation::OneHot(one_hot) => rows
                .from
                .iter()
                .zip(rows.numbers)
                .try_for_each(|(row, &number)| one_hot.encode(row, number, drop)),
            _ => Ok(()),
        }
    }

    fn submit(&mut self, rows: usize, buffers: &mut [device::Buffer]) -> Result<()> {
        // After a failure midway, no event may cover what was queued.
        self.slots[0].queue(&self.layout, rows, buffers).inspect_err(|_| self.drain())?;
        self.slots[0].is_queued = true;
        self.slots.rotate_left(1);
        Ok(())
    }
}

impl StagingSlot {
    fn queue(
        &self,
        layout: &SlotLayout,
        rows: usize,
        buffers: &mut [device::Buffer],
    ) -> Result<()> {
        let (copy, compute) = (*layout.gpu.copy, *layout.gpu.compute);
        let staging = self.staging.as_ref().map_or(0, |memory| memory.address);
        let current = &layout.gpu.context.enter()?;
        let _queueing = layout.queueing.lock();

        // Waits come before the timed events, so that the consumer's step is not counted as ours.
        for (buffer, &is_computed) in buffers.iter_mut().zip(&layout.is_computed) {
            on_gpu(buffer).before_fill(current, if is_computed { compute } else { copy })?;
        }
        copy.record(current, &self.copy_start)?;
        for route in &layout.routes {
            let buffer = on_gpu(&mut buffers[route.buffer]);
            let target = route
                .kernel
                .as_ref()
                .map_or(buffer.address(), |(_, offset)| staging + *offset as u64);
            let is_image = route.slot_bytes > route.placements_offset;
            let len = if is_image {
                route.slot_bytes
            } else {
                (rows * route.row_bytes).next_multiple_of(VECTOR_BYTES)
            };
            // SAFETY: the target is padded for a whole batch. The slot is not written or dropped
            // until `begin` or `drop` has waited, and a buffer waits for `ready` when dropped.
            unsafe { self.host.upload(current, route.slot_offset, len, target, copy)? };
            if route.kernel.is_none() {
                buffer.after_fill(current, copy)?;
            }
        }
        copy.record(current, &self.uploaded)?;

        compute.wait(current, &self.uploaded)?;
        compute.record(current, &self.kernel_start)?;
        for route in &layout.routes {
            if let Some((kernel, offset)) = &route.kernel {
                let (buffer, own) = (on_gpu(&mut buffers[route.buffer]), staging + *offset as u64);
                let inputs = route.follows.and_then(|inputs| layout.routes[inputs].kernel.as_ref());
                let (source, extras) = match inputs {
                    Some((_, offset)) => (staging + *offset as u64, own),
                    None => (own, own + route.placements_offset as u64),
                };
                let addresses = Addresses { source, extras, target: buffer.address() };
                // SAFETY: all are padded for a whole batch, and live as said above.
                unsafe { kernel.launch(current, &addresses, rows, compute)? };
                buffer.after_fill(current, compute)?;
            }
        }
        compute.record(current, &self.done)
    }
}

fn on_gpu(buffer: &mut device::Buffer) -> &mut GpuBuffer {
    match buffer {
        device::Buffer::Cuda(buffer) => buffer,
        device::Buffer::Host(_) => unreachable!("the CUDA device allocates device buffers"),
    }
}

impl Drop for SlotRing {
    fn drop(&mut self) {
        self.drain();
    }
}
