//! A prefetch thread: takes a ticket, has the supplies fill its batches, and sends it back.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, Sender};

use super::ticket::Ticket;
use crate::Result;
use crate::device::Backend;
use crate::error::catching;
use crate::order::{EpochKey, RowNumbers};
use crate::pipeline::Batch;
use crate::pipeline::buffers::Pools;
use crate::pipeline::timing::Meter;
use crate::plan::Blueprint;
use crate::supply::{Assembly, Effort, Job, Supply, Tap};
use crate::system::room_for;
use crate::transform::portions;

pub struct Worker {
    meter: Arc<Meter>,
    pools: Arc<Pools>,
    taps: Vec<Box<dyn Tap>>,
    assembly: Assembly,
    /// `None` if nothing asks for the rows' numbers.
    sequence: Option<RowNumbers>,
    numbers: Vec<u64>,
    /// The number of the column of row numbers, which follows the dataset's.
    index: Option<usize>,
    seed: u64,
    /// The world size, if a row's random choices go by its position in the epoch and not by its
    /// number.
    key_stride: Option<u64>,
    /// It is the last field, so that it is dropped after the buffers and the filler that it made.
    backend: Arc<dyn Backend>,
}

impl Worker {
    pub fn new(
        blueprint: &Blueprint,
        supplies: &[Arc<dyn Supply>],
        backend: &Arc<dyn Backend>,
        pools: &Arc<Pools>,
        meter: &Arc<Meter>,
    ) -> Result<Self> {
        let demand = &blueprint.demand;
        let parts = portions(&demand.recipes);
        // A GPU that has the rows works out their numbers, and all that follows from them.
        let gathers = blueprint.gathers();
        let index = demand.index_column().filter(|_| gathers);
        let needs_numbers = index.is_some()
            || supplies.iter().any(|supply| supply.asks_for_numbers())
            || gathers && parts.iter().any(|(_, part)| part.asks_for_numbers());
        Ok(Self {
            meter: Arc::clone(meter),
            pools: Arc::clone(pools),
            taps: supplies.iter().map(|supply| Arc::clone(supply).tap()).collect::<Result<_>>()?,
            assembly: Assembly::new(blueprint, backend.filler()?)?,
            sequence: needs_numbers.then(|| demand.row_numbers()),
            numbers: room_for(if needs_numbers { blueprint.job_rows() } else { 0 })?,
            index,
            seed: demand.order.seed,
            key_stride: demand.is_rearranged().then_some(demand.schedule.world_size),
            backend: Arc::clone(backend),
        })
    }

    /// Works until the loader hangs up.
    pub fn run(mut self, tickets: &Receiver<Ticket>, filled: &Sender<Ticket>) {
        self.meter.add_thread();
        let read_by_column = vec![Duration::ZERO; self.meter.columns()];
        let effort = &mut Effort { read_by_column, ..Effort::default() };
        loop {
            while tickets.is_empty() && self.work_ahead(effort) {}
            let Ok(mut ticket) = tickets.recv() else { break };
            self.swap_slots(&mut ticket);
            let room = catching(|| self.assembly.hands.filler().begin())
                .map(|times| times.into_iter().for_each(|times| self.meter.add_device(times)));
            let start = Instant::now();
            ticket.outcome = catching(|| room.and_then(|()| self.fill(&mut ticket, effort)));
            self.meter.add_work(start..Instant::now(), effort);
            Pools::lend(&mut ticket.leases, self.assembly.buffers.drain(..));
            self.swap_slots(&mut ticket);
            if filled.send(ticket).is_err() {
                break;
            }
        }
    }

    /// Takes the ticket's slot in hand, or puts it back.
    fn swap_slots(&mut self, ticket: &mut Ticket) {
        if let Some(lease) = &mut ticket.slot {
            std::mem::swap(&mut lease.slot, &mut self.assembly.hands.slot);
        }
    }

    /// Makes a job's one batch on the CPU device. A loader with a map calls this from its own
    /// worker, to get the batch that the map is given.
    pub fn make(&mut self, job: &Job, effort: &mut Effort) -> Result<Batch> {
        let (step, cancel, turn) = (job.step, job.cancel.clone(), job.turn);
        let (leases, sizes) = Default::default();
        let mut ticket = Ticket {
            step,
            leases,
            slot: None,
            cancel,
            turn,
            origin: job.origin,
            sizes,
            outcome: Ok(()),
        };
        if self.pools.reserve(1, &mut ticket.leases) == 0 {
            return Err(self.pools.exhausted());
        }
        self.assembly.hands.filler().begin()?;
        let outcome = catching(|| self.fill(&mut ticket, effort));
        Pools::lend(&mut ticket.leases, self.assembly.buffers.drain(..));
        outcome.map(|()| Batch::new(ticket.leases.drain(..), &step, &ticket.sizes))
    }

    /// Does a little for jobs that are yet to come, and says whether there was anything to do.
    pub fn help(&mut self, effort: &mut Effort) -> bool {
        self.taps.iter_mut().any(|tap| tap.work_ahead(effort))
    }

    fn work_ahead(&mut self, effort: &mut Effort) -> bool {
        let (start, has_worked) = (Instant::now(), self.help(effort));
        if has_worked {
            self.meter.add_work(start..Instant::now(), effort);
        }
        has_worked
    }

    fn fill(&mut self, ticket: &mut Ticket, effort: &mut Effort) -> Result<()> {
        let Ticket { step, leases, cancel, turn, origin, sizes, .. } = ticket;
        cancel.check()?;
        self.pools.take_or_allocate(leases, &*self.backend, &mut self.assembly.buffers)?;
        let positions = self.key_stride.map(|stride| (step.first, stride));
        self.assembly.epoch_key = EpochKey::new(self.seed, step.start.epoch, positions);
        if let Some(sequence) = &mut self.sequence {
            sequence.rows_of(step, &mut self.numbers);
        }
        self.assembly.sizes.clear();
        let job = Job { step: *step, cancel, turn: *turn, origin: *origin, numbers: &self.numbers };
        self.taps.iter_mut().try_for_each(|tap| tap.give(&job, &mut self.assembly, effort))?;
        cancel.check()?;
        sizes.clone_from(&self.assembly.sizes);
        self.assembly.finish(step.rows, &self.numbers, self.index)
    }
}
