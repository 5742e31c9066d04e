//! The threads and channels of one loader, as the consumer's thread sees them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, bounded};
use parking_lot::Mutex;

use super::meter::Meter;
use super::overlap::Mode;
use super::plan::{Blueprint, Strategy};
use super::pool::{Lease, PerColumn, Pools};
use super::reader::Reader;
use super::window::Window;
use super::worker::Worker;
use super::{Batch, warm};
use crate::device::{Backend, Opened};
use crate::order::{Cursor, Step};
use crate::{Error, Result};

/// A step to gather, with the buffers for it.
pub struct Ticket {
    pub step: Step,
    pub leases: PerColumn<Lease>,
    pub generation: u64,
    number: u64,
}

pub struct Filled {
    pub ticket: Ticket,
    pub outcome: Result<()>,
}

/// What all of a loader's threads see.
pub struct Shared {
    pub blueprint: Arc<Blueprint>,
    pub backend: Arc<dyn Backend>,
    pub meter: Meter,
    /// Rises when the tickets that are out are no longer wanted.
    generation: AtomicU64,
}

/// The generation of a loader that is being dropped.
const CLOSED: u64 = u64::MAX;

impl Shared {
    pub fn is_stale(&self, generation: u64) -> bool {
        self.generation.load(Relaxed) != generation
    }

    pub fn is_closed(&self) -> bool {
        !self.is_stale(CLOSED)
    }
}

pub struct Engine {
    pub shared: Arc<Shared>,
    pub pools: Arc<Pools>,
    /// `None` only while dropping.
    tickets: Option<Sender<Ticket>>,
    filled: Receiver<Filled>,
    threads: Vec<JoinHandle<()>>,
    /// The tickets that are out, in order. The first is number `delivered`.
    out: VecDeque<(Step, Option<Filled>)>,
    delivered: u64,
    warming: bool,
}

impl Engine {
    pub fn start(blueprint: Blueprint, device: &Opened) -> Result<Self> {
        let backend = device.backend(
            &blueprint.recipes,
            blueprint.batch_rows,
            blueprint.mode != Mode::SerialPageable,
        )?;
        let (prefetch, threads, strategy) =
            (blueprint.plan.prefetch, blueprint.plan.threads, blueprint.strategy);
        let ((tickets, taken), (sent, filled)) = (bounded(prefetch), bounded(prefetch));
        warm::advise_maps(&blueprint);
        let mut engine = Self {
            pools: Pools::new(&blueprint),
            shared: Arc::new(Shared {
                blueprint: Arc::new(blueprint),
                backend,
                meter: Meter::default(),
                generation: AtomicU64::new(0),
            }),
            tickets: Some(tickets),
            filled,
            threads: Vec::new(),
            out: VecDeque::with_capacity(prefetch),
            delivered: 0,
            warming: false,
        };

        // From here, an early return drops the window and then the engine, which stops the threads.
        let mut window = None;
        if let Strategy::Window { pieces, ahead, readers } = strategy {
            let (picks_dropped, news) = bounded(1);
            let (made, queue) = Window::new(&engine.shared, pieces, ahead, news)?;
            window = Some((Arc::new(Mutex::new(made)), picks_dropped));
            for reader in Reader::many(readers, &engine.shared.blueprint)? {
                let (queue, shared) = (queue.clone(), Arc::clone(&engine.shared));
                engine.spawn("gpufeed-read", move || queue.serve(reader, &shared))?;
            }
        }
        for _ in 0..threads {
            let (worker, taken, sent) =
                (Worker::new(&engine.shared, window.clone())?, taken.clone(), sent.clone());
            engine.spawn("gpufeed-gather", move || worker.run(&taken, &sent))?;
        }
        Ok(engine)
    }

    fn spawn(&mut self, name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
        let spawned = thread::Builder::new().name(name.to_owned()).spawn(work);
        self.threads.push(spawned.map_err(|cause| {
            Error::Thread(format!("could not be started: {cause}; lower threads"))
        })?);
        Ok(())
    }

    /// The batches that are on their way.
    pub fn in_flight(&self) -> usize {
        self.out.len()
    }

    /// Waits until `step` is filled, and says whether that was before the deadline.
    pub fn wait(&mut self, step: &Step, deadline: Option<Instant>) -> Result<bool> {
        if self.out.front().is_some_and(|(first, _)| first.start != step.start) {
            self.cancel();
            while self.out.iter().any(|(_, filled)| filled.is_none()) {
                if !self.receive(deadline)? {
                    return Ok(false);
                }
            }
            self.out.clear();
        }
        if self.out.is_empty() {
            self.start_warming(step.start)?;
            self.issue(step.start);
        }
        while self.out.front().ok_or_else(|| self.pools.exhausted())?.1.is_none() {
            if !self.receive(deadline)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The batch of `step`. After an error, asking for the same step tries it again.
    pub fn take(&mut self, step: &Step) -> Result<Batch> {
        self.wait(step, None)?;
        let Some((_, Some(Filled { ticket, outcome }))) = self.out.pop_front() else {
            return Err(stopped());
        };
        self.delivered += 1;
        if outcome.is_err() {
            self.cancel();
        }
        outcome?;
        if self.shared.blueprint.mode == Mode::Overlapped {
            self.issue(step.end);
        }
        Ok(Batch::new(ticket.leases, step.rows, step.start.epoch))
    }

    /// Gives up the tickets that are out. `wait` collects them.
    fn cancel(&mut self) {
        self.shared.generation.fetch_add(1, Relaxed);
        for (step, _) in &mut self.out {
            // No step begins here, so a half-filled batch is never taken for the one that is wanted.
            step.start.position = u64::MAX;
        }
    }

    /// Sends tickets for the steps after those that are out, or from `start`, as far as memory allows.
    fn issue(&mut self, start: Cursor) {
        let Blueprint { schedule, plan, .. } = &*self.shared.blueprint;
        while self.out.len() < plan.prefetch {
            let Some(step) =
                schedule.step_from(self.out.back().map_or(start, |(last, _)| last.end))
            else {
                return;
            };
            let (Some(leases), Some(tickets)) = (self.pools.reserve(), &self.tickets) else {
                return;
            };
            let number = self.delivered + self.out.len() as u64;
            self.out.push_back((step, None));
            // If the threads are gone, `receive` says so.
            let _ = tickets.send(Ticket {
                step,
                leases,
                generation: self.shared.generation.load(Relaxed),
                number,
            });
        }
    }

    fn receive(&mut self, deadline: Option<Instant>) -> Result<bool> {
        let filled = match deadline
            .map_or_else(|| Ok(self.filled.recv()?), |deadline| self.filled.recv_deadline(deadline))
        {
            Ok(filled) => filled,
            Err(RecvTimeoutError::Timeout) => return Ok(false),
            Err(RecvTimeoutError::Disconnected) => return Err(stopped()),
        };
        let index = (filled.ticket.number - self.delivered) as usize;
        self.out[index].1 = Some(filled);
        Ok(true)
    }

    fn start_warming(&mut self, start: Cursor) -> Result<()> {
        if std::mem::replace(&mut self.warming, true) || !warm::is_needed(&self.shared.blueprint) {
            return Ok(());
        }
        let shared = Arc::clone(&self.shared);
        self.spawn("gpufeed-warm", move || warm::run(&shared, start))
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // Hanging up wakes the prefetch threads. The last of them drops the window, which wakes the readers.
        self.shared.generation.store(CLOSED, Relaxed);
        self.tickets = None;
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
        self.pools.close();
    }
}

pub fn stopped() -> Error {
    Error::Thread("stopped unexpectedly; build the loader again".into())
}
