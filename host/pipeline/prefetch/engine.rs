//! The threads and channels of one loader, as the consumer's thread sees them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, bounded};

use super::mode::Mode;
use super::ticket::Ticket;
use super::worker::Worker;
use crate::device::{Backend, Buffer, GpuSetup, Opened};
use crate::order::{Cursor, Step};
use crate::pipeline::buffers::{Lease, Pools, Shelf};
use crate::pipeline::map::{MapFunction, Mapped};
use crate::pipeline::timing::Meter;
use crate::plan::Blueprint;
use crate::store::Canceller;
use crate::supply::{self, Supply, Watcher, warm};
use crate::system::{Placement, spawn};
use crate::text::plain;
use crate::{Error, Field, Result};

pub struct Engine {
    pub blueprint: Arc<Blueprint>,
    /// The mode of a benchmark.
    pub trial: Option<Mode>,
    pub meter: Arc<Meter>,
    pub pools: Arc<Pools>,
    pub fields: Arc<[Field]>,
    pub backend: Arc<dyn Backend>,
    pub shelf: Arc<Shelf>,
    /// The device memory that the slots could give up.
    pub staging_bytes: u64,
    /// Empty lists for handing over a GPU's batch.
    pub leases: VecDeque<Lease>,
    pub buffers: Vec<Buffer>,
    supplies: Vec<Arc<dyn Supply>>,
    /// `None` only while dropping.
    tickets: Option<Sender<Ticket>>,
    filled: Receiver<Ticket>,
    threads: Vec<JoinHandle<()>>,
    /// A generation is a run of tickets that follow each other. It ends when the consumer jumps.
    generations: Canceller,
    /// Whether it also ends with its epoch.
    stops_at_epochs: bool,
    /// The step that the consumer takes next, and the one that the next ticket begins with, if the
    /// generation goes on.
    due: Option<(Cursor, Option<Step>)>,
    /// The tickets that are out, in order, each once it is back. The first has the turn `first_turn`.
    out: VecDeque<Option<Ticket>>,
    first_turn: u64,
    /// The position at which the generation began.
    origin: u64,
    /// The batches that they have.
    in_flight: usize,
    /// How many more batches travel alone, so that an error is met at the batch that has it.
    alone: usize,
    /// Empty lists for tickets, so that the steady state allocates nothing.
    spare: Vec<VecDeque<Lease>>,
    /// Ends the thread that warms the page cache, once that has been started.
    warming: Option<Canceller>,
    placement: Placement,
}

impl Engine {
    /// `resident` is the supply of rows that stay on the GPU.
    pub fn start(
        mut blueprint: Blueprint,
        device: &Opened,
        trial: Option<Mode>,
        resident: Option<Arc<dyn Supply>>,
        map: Option<&MapFunction>,
    ) -> Result<Self> {
        let placement = device.placement(blueprint.plan.threads);
        blueprint.plan.reasons.extend(placement.reason.clone());
        let _placed = placement.for_new_threads();
        let Blueprint { demand, plan, batch_rows, gpu, .. } = &blueprint;
        let traffic = resident.as_ref().and_then(|supply| supply.traffic()).unwrap_or_default();
        let (prefetch, meter) = (plan.prefetch, Arc::new(Meter::new(plan.columns.len(), traffic)));
        let is_pageable = trial == Some(Mode::SerialPageable);
        let setup = GpuSetup { is_pageable, times_all: trial.is_some(), ..*gpu };
        let backend = device.backend(&demand.recipes, *batch_rows, setup, &meter.calls)?;
        let slots = backend.slots()?;
        let ((tickets, taken), (sent, filled)) = (bounded(prefetch), bounded(prefetch));
        warm::advise_maps(&blueprint);
        let mut supplies = match blueprint.first.as_ref().zip(map) {
            Some((first, map)) => vec![Mapped::open(&blueprint, first, map, &meter)?],
            None => supply::open(&blueprint, &(Arc::clone(&meter) as Arc<dyn Watcher>))?,
        };
        supplies.extend(resident);
        blueprint.plan.reasons.extend(supplies.iter().filter_map(|supply| supply.reason()));
        blueprint.plan.reasons.iter().for_each(|reason| log::debug!("{}", plain(reason)));
        let mut engine = Self {
            pools: Pools::new(&blueprint),
            fields: blueprint.demand.recipes.iter().map(|recipe| recipe.output.clone()).collect(),
            backend,
            staging_bytes: slots.iter().map(|slot| slot.staging_bytes()).sum(),
            shelf: Shelf::new(slots),
            leases: VecDeque::new(),
            buffers: Vec::new(),
            supplies,
            stops_at_epochs: blueprint.keeps_to_epochs() || blueprint.renews_each_epoch(),
            blueprint: Arc::new(blueprint),
            trial,
            meter,
            tickets: Some(tickets),
            filled,
            threads: Vec::new(),
            generations: Canceller::default(),
            due: None,
            out: VecDeque::with_capacity(prefetch),
            first_turn: 0,
            origin: 0,
            in_flight: 0,
            alone: 0,
            spare: Vec::with_capacity(prefetch),
            warming: None,
            placement,
        };
        // From here, an early return drops the engine, which stops the threads.
        engine.pools.stock(setup.stocked, &*engine.backend)?;
        for _ in 0..engine.blueprint.takers() {
            let Self { blueprint, supplies, backend, pools, meter, .. } = &engine;
            let (worker, taken, sent) = (
                Worker::new(blueprint, supplies, backend, pools, meter)?,
                taken.clone(),
                sent.clone(),
            );
            engine.threads.push(spawn("gpufeed-gather", move || worker.run(&taken, &sent))?);
        }
        Ok(engine)
    }

    /// The batches that are on their way, and have buffers.
    pub fn leased_ahead(&self) -> usize {
        if self.blueprint.on_gpu { 0 } else { self.in_flight }
    }

    /// Whether each stage waits for the one before, as in a benchmark's baseline.
    pub fn is_serial(&self) -> bool {
        self.trial.is_some_and(|mode| mode != Mode::Overlapped)
    }

    /// Waits until `step` is filled, and says whether that was before the deadline.
    pub fn wait(&mut self, step: &Step, deadline: Option<Instant>) -> Result<bool> {
        loop {
            if self.due.is_none_or(|(due, _)| due != step.start) {
                if !self.recall(deadline)? {
                    return Ok(false);
                }
                (self.due, self.origin) = (Some((step.start, Some(*step))), step.start.position);
                self.start_warming(step.start)?;
            }
            if self.out.is_empty() {
                self.issue();
            }
            match self.out.front().ok_or_else(|| self.exhausted())? {
                Some(ticket) if ticket.outcome.is_err() && ticket.step.rows > step.rows => {
                    self.alone = self.blueprint.ticket_batches;
                    self.cancel();
                }
                Some(_) => return Ok(true),
                None => {
                    if !self.receive(deadline)? {
                        return Ok(false);
                    }
                }
            }
        }
    }

    /// Ends the generation and collects its tickets, and says whether that was before the deadline.
    pub fn recall(&mut self, deadline: Option<Instant>) -> Result<bool> {
        self.cancel();
        while self.out.iter().any(Option::is_none) {
            if !self.receive(deadline)? {
                return Ok(false);
            }
        }
        self.out.clear();
        (self.first_turn, self.in_flight) = (0, 0);
        Ok(true)
    }

    /// Why no ticket can be sent.
    fn exhausted(&self) -> Error {
        if !self.blueprint.on_gpu {
            return self.pools.exhausted();
        }
        Error::Memory(
            "pending batches are still held, and they take all of the loader's slots; \
             drop each once it is written, or raise prefetch"
                .into(),
        )
    }

    /// Has `remove` take the batch of `step` out of its ticket. After an error, asking for the same
    /// step tries it again.
    pub fn take<T>(&mut self, step: &Step, remove: impl FnOnce(&mut Ticket) -> T) -> Result<T> {
        self.wait(step, None)?;
        let ticket = self.out[0].as_mut().ok_or_else(stopped)?;
        if let Err(error) = std::mem::replace(&mut ticket.outcome, Ok(())) {
            self.cancel();
            return Err(error);
        }
        let batch = remove(ticket);
        if ticket.leases.is_empty() {
            self.spare.extend(self.out.pop_front().flatten().map(|ticket| ticket.leases));
            self.first_turn += 1;
        }
        self.in_flight -= 1;
        self.due =
            self.after(step).zip(self.due).map(|(next, (_, unissued))| (next.start, unissued));
        if !self.is_serial() {
            self.issue();
        }
        Ok(batch)
    }

    /// The next step of the same generation.
    fn after(&self, step: &Step) -> Option<Step> {
        let next = self.blueprint.demand.schedule.step_from(step.end);
        next.filter(|next| next.start.epoch == step.start.epoch || !self.stops_at_epochs)
    }

    /// Gives up the tickets that are out. `wait` collects them.
    fn cancel(&mut self) {
        self.due = None;
        self.generations.cancel();
        self.supplies.iter().for_each(|supply| supply.interrupt());
    }

    /// Sends tickets for the steps after those that are out, as far as memory allows.
    fn issue(&mut self) {
        while let Some((due, Some(first))) = self.due {
            let Blueprint { plan, demand, batch_rows, ticket_batches, on_gpu, .. } =
                &*self.blueprint;
            let most = if self.alone > 0 { 1 } else { *ticket_batches };
            if self.in_flight + most > plan.prefetch {
                return;
            }
            // Only whole batches of one epoch run on into each other.
            let steps = std::iter::successors(Some(first), |last| {
                demand.schedule.step(last.end).filter(|next| {
                    next.start.epoch == first.start.epoch && last.rows == *batch_rows
                })
            });
            let mut leases = self
                .spare
                .pop()
                .unwrap_or_else(|| VecDeque::with_capacity(ticket_batches * demand.recipes.len()));
            let slot = on_gpu.then(|| self.shelf.take()).flatten();
            let count = match on_gpu {
                true => usize::from(slot.is_some()),
                false => self.pools.reserve(steps.clone().take(most).count(), &mut leases),
            };
            let Some(last) = steps.take(count).last() else { return self.spare.push(leases) };
            let ticket = Ticket {
                step: Step { end: last.end, rows: (count - 1) * batch_rows + last.rows, ..first },
                leases,
                slot,
                origin: self.origin,
                cancel: self.generations.token(),
                turn: self.first_turn + self.out.len() as u64,
                sizes: Default::default(),
                outcome: Ok(()),
            };
            self.due = Some((due, self.after(&last)));
            (self.in_flight, self.alone) = (self.in_flight + count, self.alone.saturating_sub(1));
            self.out.push_back(None);
            // If the threads are gone, `receive` says so.
            if let Some(tickets) = &self.tickets {
                let _ = tickets.send(ticket);
            }
        }
    }

    fn receive(&mut self, deadline: Option<Instant>) -> Result<bool> {
        let ticket = match deadline
            .map_or_else(|| Ok(self.filled.recv()?), |deadline| self.filled.recv_deadline(deadline))
        {
            Ok(ticket) => ticket,
            Err(RecvTimeoutError::Timeout) => return Ok(false),
            Err(RecvTimeoutError::Disconnected) => return Err(stopped()),
        };
        let index = (ticket.turn - self.first_turn) as usize;
        self.out[index] = Some(ticket);
        Ok(true)
    }

    fn start_warming(&mut self, start: Cursor) -> Result<()> {
        if self.warming.is_none() && warm::is_needed(&self.blueprint) {
            let (blueprint, closing) = (
                Arc::clone(self.blueprint.reading()),
                self.warming.insert(Canceller::default()).token(),
            );
            let _placed = self.placement.for_new_threads();
            self.threads
                .push(spawn("gpufeed-warm", move || warm::run(&blueprint, start, &closing))?);
        }
        Ok(())
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.cancel();
        self.warming.iter().for_each(Canceller::cancel);
        // Hanging up wakes the prefetch threads. The supplies stop their own when they are dropped.
        self.tickets = None;
        let (threads, pools) = (std::mem::take(&mut self.threads), Arc::clone(&self.pools));
        let is_own = threads.iter().any(|it| it.thread().id() == std::thread::current().id());
        let finish = move || {
            threads.into_iter().for_each(|thread| drop(thread.join()));
            pools.close();
        };
        // A user's source can drop the loader that called it, and a thread cannot wait for itself.
        if is_own { drop(spawn("gpufeed-close", finish)) } else { finish() }
    }
}

fn stopped() -> Error {
    Error::Thread("stopped unexpectedly; build the loader again".into())
}
