//! What a loader would ask of buckets.

use super::LoaderBuilder;
use super::facts::facts;
use crate::plan::Blueprint;
use crate::{Device, Fetches, Result, supply};

impl LoaderBuilder {
    /// What this rank's first epoch would fetch, or `None` if no column is in a bucket. It follows
    /// the order without fetching, and for a long epoch scales up from its start.
    pub fn fetches(&self) -> Result<Option<Fetches>> {
        let demand = self.demand()?;
        let free_on_gpu = (self.device.resolve() != Device::Cpu).then_some(u64::MAX);
        let blueprint = Blueprint::new(&demand, &facts(&demand, free_on_gpu)?)?;
        supply::fetches(
            blueprint.upload.as_deref().or(blueprint.first.as_deref()).unwrap_or(&blueprint),
        )
    }
}
