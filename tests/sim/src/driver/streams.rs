//! Streams and events.

use std::collections::HashMap;

use super::contexts::context_of;
use super::schedule::{Point, Role};
use super::work::Work;
use super::{Driver, Handle, Result, code, refuse, stale};
use crate::Party;

pub const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;
const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;
/// Blocking sync, no timing and interprocess.
const EVENT_FLAGS: u32 = 7;

struct Stream {
    device: usize,
    queue: usize,
}

struct Event {
    device: usize,
    timed: bool,
    /// The latest record. Waits made earlier keep the one that they saw.
    point: Option<Point>,
}

#[derive(Default)]
pub struct Streams {
    created: HashMap<Handle, Stream>,
    ever_created: usize,
    /// The queues of default streams, by device and, unless it is the legacy one, by thread.
    defaults: HashMap<(usize, Option<u64>), usize>,
    events: HashMap<Handle, Event>,
}

impl Streams {
    pub fn forget_device(&mut self, device: usize) {
        self.created.retain(|_, stream| stream.device != device);
        self.events.retain(|_, event| event.device != device);
    }

    fn event(&mut self, handle: Handle) -> Result<&mut Event> {
        self.events.get_mut(&handle).ok_or_else(|| stale("event", handle))
    }
}

impl Driver {
    pub fn create_stream(&mut self, flags: u32) -> Result<Handle> {
        let device = self.current_device()?;
        let role = match flags {
            0 => Role::Blocking,
            NON_BLOCKING => Role::NonBlocking,
            _ => {
                return Err(refuse(code::INVALID_VALUE, format!("unknown flags {flags:#x}")));
            }
        };
        let queue = self.schedule.add_queue(device, role, Some(self.streams.ever_created));
        let handle = self.new_handle();
        self.streams.ever_created += 1;
        self.streams.created.insert(handle, Stream { device, queue });
        self.log.record.allocations += 1;
        self.log.record.blocking_streams += u64::from(role == Role::Blocking);
        self.log.record.live.streams += 1;
        Ok(handle)
    }

    /// Returns at once. The stream's pending work still runs.
    pub fn destroy_stream(&mut self, stream: Handle) -> Result {
        self.current_device()?;
        self.streams.created.remove(&stream).ok_or_else(|| stale("stream", stream))?;
        self.log.record.live.streams -= 1;
        Ok(())
    }

    pub(super) fn queue_of(&mut self, stream: Handle) -> Result<usize> {
        let device = self.current_device()?;
        let (thread, role) = match stream {
            0 | LEGACY => (None, Role::Legacy),
            PER_THREAD => (Some(self.contexts.thread()), Role::Blocking),
            _ => {
                let found = self.streams.created.get(&stream);
                return found.map(|found| found.queue).ok_or_else(|| stale("stream", stream));
            }
        };
        let add = || self.schedule.add_queue(device, role, None);
        Ok(*self.streams.defaults.entry((device, thread)).or_insert_with(add))
    }

    pub fn stream_flags(&mut self, stream: Handle) -> Result<u32> {
        let queue = self.queue_of(stream)?;
        Ok(if self.schedule.queues[queue].role == Role::NonBlocking { NON_BLOCKING } else { 0 })
    }

    pub fn stream_context(&mut self, stream: Handle) -> Result<Handle> {
        let queue = self.queue_of(stream)?;
        Ok(context_of(self.schedule.queues[queue].device))
    }

    pub fn synchronize_stream(&mut self, stream: Handle) -> Result {
        let queue = self.queue_of(stream)?;
        self.log.host_wait();
        self.drain(queue)
    }

    /// Waits for a queue, which for the legacy stream includes the blocking streams.
    pub(super) fn drain(&mut self, queue: usize) -> Result {
        let end = self.enqueue(queue, Work::Marker, None);
        self.wait_for(&end)
    }

    pub fn query_stream(&mut self, stream: Handle) -> Result {
        let queue = self.queue_of(stream)?;
        let last = self.schedule.queues[queue].last.clone();
        last.map_or(Ok(()), |last| self.poll(&last))
    }

    pub fn wait_event(&mut self, stream: Handle, event: Handle) -> Result {
        let queue = self.queue_of(stream)?;
        let waiter = self.party(queue);
        if let Some(point) = self.point_to_await(waiter, event)? {
            self.enqueue(queue, Work::Marker, Some(&point));
        }
        Ok(())
    }

    pub fn create_event(&mut self, flags: u32) -> Result<Handle> {
        let device = self.current_device()?;
        if flags & !EVENT_FLAGS != 0 {
            return Err(refuse(code::INVALID_VALUE, format!("unknown flags {flags:#x}")));
        }
        let handle = self.new_handle();
        let timed = flags & DISABLE_TIMING == 0;
        self.streams.events.insert(handle, Event { device, timed, point: None });
        self.log.record.allocations += 1;
        self.log.record.live.events += 1;
        Ok(handle)
    }

    pub fn destroy_event(&mut self, event: Handle) -> Result {
        self.current_device()?;
        self.streams.events.remove(&event).ok_or_else(|| stale("event", event))?;
        self.log.record.live.events -= 1;
        Ok(())
    }

    pub fn record_event(&mut self, event: Handle, stream: Handle) -> Result {
        let queue = self.queue_of(stream)?;
        if self.streams.event(event)?.device != self.schedule.queues[queue].device {
            return Err(refuse(
                code::INVALID_HANDLE,
                "the event and the stream are from different contexts",
            ));
        }
        let point = self.enqueue(queue, Work::Marker, None);
        self.streams.event(event)?.point = Some(point);
        Ok(())
    }

    /// The one call on an event that is documented to need no current context.
    pub fn query_event(&mut self, event: Handle) -> Result {
        let point = self.streams.event(event)?.point.clone();
        point.map_or(Ok(()), |point| self.poll(&point))
    }

    pub fn synchronize_event(&mut self, event: Handle) -> Result {
        self.current_device()?;
        let point = self.point_to_await(Some(Party::Host), event)?;
        self.log.host_wait();
        point.map_or(Ok(()), |point| self.wait_for(&point))
    }

    pub fn elapsed_ms(&mut self, start: Handle, end: Handle) -> Result<f32> {
        self.current_device()?;
        let mut time_ns = |handle| match self.streams.event(handle)? {
            Event { timed: true, point: Some(point), .. } => Ok(point.ended.get().copied()),
            _ => Err(refuse(code::INVALID_HANDLE, "an event is untimed or was never recorded")),
        };
        let (start_ns, end_ns) = time_ns(start)?.zip(time_ns(end)?).ok_or(code::NOT_READY)?;
        Ok(((end_ns as f64 - start_ns as f64) / 1e6) as f32)
    }

    /// `None` if the event was never recorded, or if the machine ignores this wait.
    fn point_to_await(&mut self, waiter: Option<Party>, event: Handle) -> Result<Option<Point>> {
        let point = self.streams.event(event)?.point.clone();
        Ok(point.filter(|point| {
            let parties = waiter.zip(self.party(point.position.queue));
            parties.is_none() || parties != self.machine.ignore_wait
        }))
    }

    fn party(&self, queue: usize) -> Option<Party> {
        self.schedule.queues[queue].ordinal.map(Party::Stream)
    }
}
