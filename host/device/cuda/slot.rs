//! A prefetch thread's ring of pinned slots, and a batch's way from there to its buffers.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::context::Current;
use super::memory::{DeviceMemory, PinnedMemory};
use super::stream::Event;
use super::{Buffer, Layout, Route};
use crate::Result;
use crate::device::gather::{Bytes, gather};
use crate::device::{self, DeviceTimes, Filler, SLOTS_PER_THREAD};
use gpufeed_kernels::VECTOR_BYTES;

struct Slot {
    pinned: PinnedMemory,
    /// Where the columns that have a kernel land.
    staging: Option<DeviceMemory>,
    copy_start: Event,
    uploaded: Event,
    kernel_start: Event,
    /// Follows every use of the slot's memory.
    done: Event,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Free,
    Queued,
    /// A driver call failed midway, so `done` may not cover what was queued.
    Abandoned,
}

pub struct Ring {
    /// The front one is being filled, and the back one was queued last.
    slots: VecDeque<Slot>,
    layout: Arc<Layout>,
}

impl Ring {
    pub fn new(layout: &Arc<Layout>) -> Result<Self> {
        let context = &layout.gpu.context;
        let slot = |_| {
            Ok(Slot {
                pinned: PinnedMemory::new(context, layout.pinned_bytes)?,
                staging: (layout.staging_bytes > 0)
                    .then(|| DeviceMemory::new(context, layout.staging_bytes))
                    .transpose()?,
                copy_start: Event::timed(context)?,
                uploaded: Event::timed(context)?,
                kernel_start: Event::timed(context)?,
                done: Event::timed(context)?,
                state: State::Free,
            })
        };
        Ok(Self {
            slots: (0..SLOTS_PER_THREAD).map(slot).collect::<Result<_>>()?,
            layout: Arc::clone(layout),
        })
    }

    fn drain(&self, current: &Current) -> Result<()> {
        self.layout.gpu.copy.synchronize(current)?;
        self.layout.gpu.compute.synchronize(current)
    }
}

impl Filler for Ring {
    fn begin(&mut self) -> Result<DeviceTimes> {
        let current = self.layout.gpu.context.enter()?;
        let slot = &self.slots[0];
        let mut times = DeviceTimes::default();
        match slot.state {
            State::Free => {}
            State::Abandoned => self.drain(&current)?,
            State::Queued => {
                let start = Instant::now();
                slot.done.synchronize(&current)?;
                times.stall = start.elapsed();
                times.copy = slot.uploaded.since(&current, &slot.copy_start)?;
                times.kernel = slot.done.since(&current, &slot.kernel_start)?;
            }
        }
        self.slots[0].state = State::Free;
        Ok(times)
    }

    fn gather(&mut self, column: usize, first: usize, rows: &[&[u8]], _: &mut device::Buffer) {
        let (slot, route) = (&mut self.slots[0], &self.layout.routes[column]);
        assert!(slot.state == State::Free);
        gather(
            &Bytes,
            rows,
            &mut slot.pinned.bytes_mut()[route.pinned_offset + first * route.row_bytes..],
        );
    }

    fn submit(&mut self, rows: usize, buffers: &mut [device::Buffer]) -> Result<()> {
        self.slots[0].state = State::Abandoned;
        self.slots[0].queue(&self.layout, rows, buffers)?;
        self.slots[0].state = State::Queued;
        self.slots.rotate_left(1);
        Ok(())
    }
}

impl Slot {
    fn queue(&self, layout: &Layout, rows: usize, buffers: &mut [device::Buffer]) -> Result<()> {
        let (copy, compute) = (*layout.gpu.copy, *layout.gpu.compute);
        let staging = self.staging.as_ref().map_or(0, |memory| memory.address);
        let current = &layout.gpu.context.enter()?;
        let _queueing = layout.queueing.lock();

        // Waits come before the timed events, so that the consumer's step is not counted as ours.
        for (route, buffer) in columns(layout, buffers) {
            buffer.before_fill(current, if route.kernel.is_some() { compute } else { copy })?;
        }
        copy.record(current, &self.copy_start)?;
        for (route, buffer) in columns(layout, buffers) {
            let target = route
                .kernel
                .as_ref()
                .map_or(buffer.address(), |(_, offset)| staging + *offset as u64);
            let len = (rows * route.row_bytes).next_multiple_of(VECTOR_BYTES);
            // SAFETY: the target is padded for a whole batch. The slot is not written or dropped
            // until `begin` or `drop` has waited, and a buffer waits for `ready` when dropped.
            unsafe { self.pinned.upload(current, route.pinned_offset, len, target, copy)? };
            if route.kernel.is_none() {
                buffer.after_fill(current, copy)?;
            }
        }
        copy.record(current, &self.uploaded)?;

        compute.wait(current, &self.uploaded)?;
        compute.record(current, &self.kernel_start)?;
        for (route, buffer) in columns(layout, buffers) {
            if let Some((kernel, offset)) = &route.kernel {
                // SAFETY: both are aligned and padded for a whole batch, and live as said above.
                unsafe {
                    kernel.launch(
                        current,
                        staging + *offset as u64,
                        buffer.address(),
                        rows,
                        compute,
                    )?
                };
                buffer.after_fill(current, compute)?;
            }
        }
        compute.record(current, &self.done)
    }
}

fn columns<'a>(
    layout: &'a Layout,
    buffers: &'a mut [device::Buffer],
) -> impl Iterator<Item = (&'a Route, &'a mut Buffer)> {
    layout.routes.iter().zip(buffers).map(|(route, buffer)| match buffer {
        device::Buffer::Cuda(buffer) => (route, buffer),
        device::Buffer::Host(_) => unreachable!("the CUDA device allocates device buffers"),
    })
}

impl Drop for Ring {
    fn drop(&mut self) {
        let _ = self.layout.gpu.context.enter().and_then(|current| self.drain(&current));
    }
}
