//! Checking a loader's settings, and making a plan or a loader of them.

use super::LoaderBuilder;
use super::facts::facts;
use super::outline::Outline;
use crate::order::Order;
use crate::pipeline::Loader;
use crate::pipeline::map::second_half;
use crate::plan::{Blueprint, Demand, Given};
use crate::{Device, Fetches, Plan, Result, Shuffle, device, supply};

impl LoaderBuilder {
    /// Checks the settings, opens the device and starts the threads. Reading begins with the first batch.
    pub fn build(self) -> Result<Loader> {
        let wants_fields = self.wants_error_fields;
        self.start().map_err(|error| error.for_caller(wants_fields))
    }

    /// How the loader would read, and the memory it would need, without starting it.
    /// [`Device::Cuda`] is planned for even on a machine with no GPU.
    pub fn plan(&self) -> Result<Plan> {
        Ok(self.blueprint()?.plan)
    }

    /// What this rank's first epoch would fetch, or `None` if no column is in a bucket. It follows
    /// the order without fetching, and for a long epoch scales up from its start.
    pub fn fetches(&self) -> Result<Option<Fetches>> {
        let blueprint = self.blueprint()?;
        supply::fetches(
            blueprint.upload.as_deref().or(blueprint.first.as_deref()).unwrap_or(&blueprint),
        )
    }

    fn start(self) -> Result<Loader> {
        let demand = self.demand()?;
        let lengths = self.bucket_by.as_ref().map(|column| self.data.bucket_lengths(column));
        let demand = demand.with_lengths(lengths.transpose()?.map(Into::into));
        let mut loader = Loader::new(&demand, device::open(self.device)?, self.trial, self.map)?;
        loader.wants_error_fields = self.wants_error_fields;
        Ok(loader)
    }

    fn blueprint(&self) -> Result<Blueprint> {
        let planned = self.demand().and_then(|demand| {
            let free_on_gpu = (self.device.resolve() != Device::Cpu).then_some(u64::MAX);
            Blueprint::new(&demand, &facts(&demand, free_on_gpu)?)
        });
        planned.map_err(|error| error.for_caller(self.wants_error_fields))
    }

    pub(super) fn demand(&self) -> Result<Demand> {
        let order = self.order()?;
        let outline =
            Outline::new(&self.data, &self.wishes, self.index.as_deref(), &self.schedule)?;
        let (outline, later) = match self.map {
            Some(_) => outline.split().map(|(first, later)| (first, Some(later)))?,
            None => (outline, None),
        };
        let (recipes, data) = (outline.recipes()?, outline.data);
        let demand = Demand {
            given: Given {
                data: self.data.clone(),
                bucket_by: self.bucket_by.clone(),
                bucket_lengths: None,
            },
            order,
            schedule: self.schedule,
            buckets: None,
            recipes,
            data,
            has_block_rows: self.block_rows.is_some(),
            io: self.io,
            threads: self.threads,
            prefetch: self.prefetch,
            memory_limit: self.memory_limit,
            device_memory_limit: self.device_memory_limit,
            held_batches: self.held_batches,
            is_resident: self.is_resident,
            on_damaged: self.on_damaged,
            damage: Default::default(),
            first: None,
        };
        match self.map.as_ref().zip(later) {
            Some((function, later)) => second_half(demand, function, later),
            None => Ok(demand),
        }
    }

    fn order(&self) -> Result<Order> {
        self.schedule.check()?;
        let (rows, row_bytes) = (self.data.distinct_rows(), self.data.opened_row_bytes);
        let Self { shuffle, block_rows, lanes, seed, .. } = *self;
        let layout = &self.data.layout;
        let order =
            match shuffle == Shuffle::Chunk || shuffle == Shuffle::Auto && layout.prefers_chunks {
                true => layout.order(block_rows, lanes, seed)?,
                false => Order::resolve(shuffle, block_rows, lanes, seed, rows, row_bytes)?,
            };
        let order = order.fitted(self.data.lottery());
        let Some(column) = &self.bucket_by else { return Ok(order) };
        self.data.check_bucket_by(column).map(|()| order.bucketed(self.schedule.step_rows()))
    }
}
