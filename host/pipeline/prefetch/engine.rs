//! Starting and stopping a loader's threads, with all that they share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;

use super::mode::Mode;
use super::ticket::Dispatch;
use super::worker::Worker;
use crate::device::{Backend, Buffer, GpuSetup, Opened};
use crate::order::Cursor;
use crate::pipeline::buffers::{Lease, Pools, Shelf};
use crate::pipeline::map::{MapFunction, Mapped};
use crate::pipeline::timing::Meter;
use crate::plan::Blueprint;
use crate::store::Canceller;
use crate::supply::{self, Supply, Watcher, warm};
use crate::system::{Placement, spawn};
use crate::text::plain;
use crate::{Field, Result};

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
    /// Lists for handing over a GPU's batch. They are empty between batches, and are kept so that a
    /// batch allocates nothing.
    pub leases: VecDeque<Lease>,
    pub buffers: Vec<Buffer>,
    pub(super) supplies: Vec<Arc<dyn Supply>>,
    pub(super) dispatch: Dispatch,
    threads: Vec<JoinHandle<()>>,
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
        let stops_at_epochs = blueprint.keeps_to_epochs() || blueprint.renews_each_epoch();
        let (dispatch, taken, sent) = Dispatch::new(prefetch, stops_at_epochs);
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
            blueprint: Arc::new(blueprint),
            trial,
            meter,
            dispatch,
            threads: Vec::new(),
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
        if self.blueprint.on_gpu { 0 } else { self.dispatch.in_flight }
    }

    /// Whether each stage waits for the one before, as in a benchmark's baseline.
    pub fn is_serial(&self) -> bool {
        self.trial.is_some_and(|mode| mode != Mode::Overlapped)
    }

    pub(super) fn start_warming(&mut self, start: Cursor) -> Result<()> {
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
        self.dispatch.tickets = None;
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
