//! Calling the user's function, with a seed for each batch.

use std::fmt;
use std::sync::Arc;

use crate::order::{Step, derive};
use crate::pipeline::{Batch, HostBatch};
use crate::{BoxError, Error, Result};

type Work = dyn Fn(&mut HostBatch) -> Result<(), BoxError> + Send + Sync;

/// Keeps a map's random choices apart from the order's and the transforms'.
const STREAM: u64 = 0x6d61_7070_6564;

#[derive(Clone)]
pub struct MapFunction(pub Arc<Work>);

impl MapFunction {
    pub fn apply(&self, batch: Batch, seed: u64, step: &Step) -> Result<HostBatch> {
        let seed = [step.start.epoch, step.first].into_iter().fold(derive(seed, STREAM), derive);
        let mut batch = HostBatch::new(batch, seed);
        self.0(&mut batch).map(|()| batch).map_err(|cause| Error::Map { cause })
    }
}

impl fmt::Debug for MapFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("MapFunction")
    }
}
