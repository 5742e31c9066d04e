//! What an order knows of the dataset that it goes through.

use std::sync::Arc;

use super::{ChunkGrid, Lottery};

/// All that an order needs to know of a dataset, besides the rows of an epoch.
#[derive(Clone)]
pub struct Terrain {
    /// This is set for a mix, a sample or a balance.
    pub lottery: Option<Arc<Lottery>>,
    pub grid: Arc<ChunkGrid>,
}
