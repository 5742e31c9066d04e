//! What a loader would ask of buckets.

use crate::pipeline::LoaderBuilder;
use crate::{Fetches, Result, supply};

impl LoaderBuilder {
    /// What this rank's first epoch would fetch, or `None` if no column is in a bucket. It follows
    /// the order without fetching, and for a long epoch scales up from its start.
    pub fn fetches(&self) -> Result<Option<Fetches>> {
        let blueprint = self.blueprint()?;
        supply::fetches(
            blueprint.upload.as_deref().or(blueprint.first.as_deref()).unwrap_or(&blueprint),
        )
    }
}
