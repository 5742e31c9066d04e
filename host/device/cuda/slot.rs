//! A batch's way through its slot: one copy, and then one launch.

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Instant;

use gpufeed_kernels::fetch::Drawing;
use parking_lot::Mutex;

use super::GpuBuffer;
use super::context::Current;
use super::fence::Fence;
use super::guard::{Guard, Guards};
use super::launcher::Targets;
use super::marker::Marker;
use super::memory::DeviceMemory;
use super::resident::Drawer;
use super::site::Site;
use super::staging::HostMemory;
use super::stream::{Event, StreamRef};
use crate::device::{Buffer, Caller, DeviceTimes, Filler, GpuSetup, ListRows, Rows, Slot};
use crate::transform::{Portion, SlotLayout};
use crate::{Error, Result};

/// One batch in this many has its copy timed, and the next its kernels. Each takes one more call.
const TIMED_EVERY: u64 = 32;

/// What the slots of one loader share.
pub struct SlotShare {
    /// There is a part for each stored column, in their order.
    pub parts: Vec<Portion>,
    pub layout: SlotLayout,
    pub setup: GpuSetup,
    /// This is set if the rows are resident.
    pub drawer: Option<Drawer>,
    /// Counts the batches. It is locked while a copy is queued, so that events time that copy alone.
    pub submitted: Mutex<u64>,
    pub guards: Mutex<Guards>,
    pub fence: Mutex<Fence>,
    pub site: Arc<Site>,
}

pub struct GpuSlot {
    /// The gathered rows. It is empty if the rows are resident, and `drawing` then says which of
    /// them the batch has.
    host: HostMemory,
    drawing: Option<Drawing>,
    /// The numbers of the resident rows to draw, if the host worked them out.
    numbers: Vec<u64>,
    /// The device's copy of `host`. Without it, kernels read across the bus.
    staging: Option<DeviceMemory>,
    scratch: Option<DeviceMemory>,
    rows: usize,
    /// The bytes of `host` that the batch has filled.
    filled: usize,
    /// Marks the end of the copy, if `is_uploading`.
    uploaded: Marker,
    is_uploading: bool,
    /// Whether the host has seen the copy end, so that no stream need wait for it.
    has_arrived: bool,
    times_kernels: bool,
    /// The guard of the latest launch that reads the slot. That launch follows the copy and any
    /// earlier launch.
    launched: Option<Arc<Guard>>,
    share: Arc<SlotShare>,
}

impl GpuSlot {
    pub fn new(share: &Arc<SlotShare>) -> Result<Self> {
        let SlotShare { layout, setup, drawer, site, .. } = &**share;
        let context = &site.gpu.context;
        let on_device = |bytes: u64| {
            (bytes > 0).then(|| DeviceMemory::new(context, bytes as usize)).transpose()
        };
        let is_staged = setup.is_staged || setup.is_pageable;
        Ok(Self {
            host: match drawer {
                Some(_) => HostMemory::Pageable(Vec::new()),
                None => HostMemory::new(context, layout.bytes as usize, setup.is_pageable)?,
            },
            drawing: None,
            numbers: Vec::new(),
            staging: on_device(if is_staged { layout.bytes } else { 0 })?,
            scratch: on_device(layout.scratch_bytes)?,
            rows: 0,
            filled: 0,
            uploaded: Marker::new(context)?,
            is_uploading: false,
            has_arrived: false,
            times_kernels: false,
            launched: None,
            share: Arc::clone(share),
        })
    }

    /// Calls `wait` with the event that follows every use of the slot's memory, if there is any.
    fn after_uses(&self, wait: impl FnOnce(&Event) -> Result<()>) -> Result<()> {
        let launch = self.launched.as_ref().map(|guard| &guard.ready);
        let latest = launch.or((self.is_uploading && !self.has_arrived).then_some(&self.uploaded));
        latest.map_or(Ok(()), |marker| wait(marker.event()))
    }

    fn settle(&self) {
        let context = &self.share.site.gpu.context;
        context.settle(|current| self.after_uses(|event| event.synchronize(current)));
    }

    /// # Safety
    /// As for [`Launcher::launch`](super::launcher::Launcher::launch), of `targets`.
    unsafe fn launch(
        &mut self,
        current: &Current,
        targets: Targets,
        stream: StreamRef,
    ) -> Result<&Arc<Guard>> {
        let SlotShare { guards, site, .. } = &*self.share;
        // Waits come before a timed event, so that the consumer's step is not counted as ours.
        self.after_uses(|event| stream.wait(current, event))?;
        let staged = match &self.staging {
            Some(staging) => staging.address,
            // With unified addressing, which 64-bit Linux always has, the device uses the same address.
            None => self.host.bytes_mut().as_ptr().expose_provenance() as u64,
        };
        let memory = [staged, self.scratch.as_ref().map_or(0, |scratch| scratch.address)];
        let guard = guards.lock().next(&site.gpu.context, |ready| {
            // SAFETY: the caller answers for the targets. The slot is not written or freed until
            // its guard has been waited for.
            ready.around(current, stream, self.times_kernels, || unsafe {
                site.launcher.launch(current, memory, targets, self.rows, stream)
            })
        })?;
        Ok(self.launched.insert(guard))
    }
}

impl Filler for GpuSlot {
    fn begin(&mut self) -> Result<Option<DeviceTimes>> {
        let site = &self.share.site;
        let times = site.enter(|current| {
            let start = Instant::now();
            self.after_uses(|event| event.synchronize(current))?;
            let span = |marker: Option<&Marker>| {
                marker.map_or(Ok(None), |marker| marker.span(current, &site.gpu))
            };
            Ok(DeviceTimes {
                stall: start.elapsed(),
                copy: span(self.is_uploading.then_some(&self.uploaded))?,
                kernel: span(self.launched.as_ref().map(|guard| &guard.ready))?,
            })
        })?;
        (self.is_uploading, self.has_arrived, self.launched) = (false, false, None);
        self.filled = self.share.layout.lists as usize;
        Ok(Some(times))
    }

    fn gather(&mut self, column: usize, rows: Rows, _: &mut [Buffer]) -> Result<()> {
        assert!(!self.is_uploading && self.launched.is_none());
        self.host.gather(&self.share.parts[column], self.share.layout.places[column], rows)
    }

    fn spread(&mut self, leader: usize, rows: &ListRows, _: &mut [Buffer]) -> Result<()> {
        assert!(!self.is_uploading && self.launched.is_none());
        let head = self.share.layout.places[leader].rows as usize;
        self.filled = self.host.spread(head, rows, self.filled);
        Ok(())
    }

    fn submit(&mut self, rows: usize, _: &mut [Buffer]) -> Result<()> {
        let SlotShare { setup, drawer, submitted, site, .. } = &*self.share;
        let mut submitted = submitted.lock();
        let [times_copy, times_kernels] =
            [0, 1].map(|turn| setup.times_all || *submitted % TIMED_EVERY == turn);
        *submitted += 1;
        (self.rows, self.times_kernels) = (rows, times_kernels);
        let Some(staging) = &self.staging else { return Ok(()) };
        site.queue(Caller::Prefetch, |current| {
            let stream = *site.gpu.copy;
            // SAFETY: both have the layout's size, and `begin` and `drop` wait for the marker. A
            // drawing is given only once all rows are resident, and `submitted` makes calls take turns.
            self.uploaded.around(current, stream, times_copy, || unsafe {
                match drawer.as_ref().zip(self.drawing.take()) {
                    Some((drawer, rows)) => {
                        drawer.launch(current, &rows, &self.numbers, staging.address, stream)
                    }
                    None => self.host.upload(current, self.filled, staging.address, stream),
                }
            })
        })?;
        self.is_uploading = true;
        if drawer.is_some() && (times_copy || times_kernels) && !setup.times_all {
            // Drawing takes one more driver call than copying does, and timing takes another. If
            // this thread waits here, the consumer saves its call to wait for the slot.
            site.enter(|current| self.uploaded.event().synchronize(current))?;
            self.has_arrived = true;
        }
        Ok(())
    }
}

impl Slot for GpuSlot {
    fn draw(&mut self, drawing: Drawing, numbers: &[u64]) {
        numbers.clone_into(&mut self.numbers);
        self.drawing = Some(drawing);
    }

    fn deliver(&mut self, buffers: &mut [Buffer]) -> Result<()> {
        let share = Arc::clone(&self.share);
        let stream = *share.site.gpu.compute;
        share.site.queue(Caller::Taking, |current| {
            let (mut targets, mut waited) = (Targets::new(), None);
            for buffer in buffers.iter_mut().map(on_gpu) {
                if let Some(released) = buffer.unfenced {
                    share.fence.lock().hold(current, stream, released)?;
                }
                // Unless the consumer keeps some columns, all buffers come from one earlier batch.
                if let Some(guard) = &buffer.guard
                    && waited.replace(Arc::as_ptr(guard)) != Some(Arc::as_ptr(guard))
                {
                    guard.readers(|released| stream.wait(current, released))?;
                }
                targets.push(buffer.address());
            }
            // SAFETY: each buffer has room for a batch, and waits for its guard when it is dropped.
            let guard = unsafe { self.launch(current, targets, stream)? };
            for buffer in buffers.iter_mut().map(on_gpu) {
                (buffer.guard, buffer.unfenced) = (Some(Arc::clone(guard)), None);
            }
            Ok(())
        })
    }

    unsafe fn write(&mut self, targets: &[u64], stream: *mut c_void) -> Result<()> {
        // SAFETY: the caller answers for the stream, which is not kept.
        let (site, stream) =
            (Arc::clone(&self.share.site), unsafe { StreamRef::new(stream.cast()) });
        site.queue(Caller::Using, |current| {
            if stream.is_capturing(current)? {
                return Err(Error::Device(
                    "the stream is being captured in a CUDA graph, which would replay this one batch; \
                     take batches outside the capture, into the tensors that the graph reads"
                        .into(),
                ));
            }
            // SAFETY: the caller answers for the targets.
            unsafe { self.launch(current, targets.into(), stream).map(drop) }
        })
    }

    fn staging_bytes(&self) -> u64 {
        let is_pinned = matches!(self.host, HostMemory::Pinned(_));
        let can_free = self.staging.is_some() && is_pinned;
        if can_free { self.share.layout.bytes } else { 0 }
    }

    fn unstage(&mut self) {
        if self.staging_bytes() > 0 {
            self.settle();
            self.staging = None;
        }
    }
}

fn on_gpu(buffer: &mut Buffer) -> &mut GpuBuffer {
    match buffer {
        Buffer::Cuda(buffer) => buffer,
        Buffer::Host(_) => unreachable!("the CUDA device allocates device buffers"),
    }
}

impl Drop for GpuSlot {
    fn drop(&mut self) {
        self.settle();
    }
}
