//! The part of a blueprint that users see.

use serde::Serialize;

use super::{Access, Io, SupplyKind};
use crate::transform::{Operation, Portion};
use crate::{Field, Shuffle};

/// How a loader reads, and the memory it needs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// Never [`Shuffle::Auto`].
    pub shuffle: Shuffle,
    /// The rows in a block.
    pub block_rows: u64,
    /// The lanes of a block shuffle.
    pub lanes: u64,
    /// Never [`Io::Auto`].
    pub io: Io,
    /// Whether the files are left in the page cache from one epoch to the next.
    pub cached: bool,
    /// The dataset's columns.
    pub columns: Vec<ColumnPlan>,
    /// The threads that decode and gather rows.
    pub threads: usize,
    /// The batches that are prepared ahead.
    pub prefetch: usize,
    /// How many ranks read each block. Above 1, the job reads the data that many times an epoch.
    pub read_factor: u64,
    /// Host memory for open blocks and reading ahead.
    pub window_bytes: u64,
    /// Host memory for rows that are read once and then held.
    pub held_bytes: u64,
    /// The device's memory for rows that are [resident](crate::LoaderBuilder::resident), or 0. It is
    /// part of `device_bytes` on a GPU, and is `held_bytes` on the CPU device.
    pub resident_bytes: u64,
    /// The most host memory that threads take for a while, to decode large images. It is no part of
    /// `host_bytes`, and is within the limit.
    pub decode_bytes: u64,
    /// The page cache that stays mapped. The kernel can take it back.
    pub mapped_bytes: u64,
    /// Page-locked host memory.
    pub pinned_bytes: u64,
    /// All host memory but `mapped_bytes`, while one batch is held.
    pub host_bytes: u64,
    /// The GPU memory that is reserved at the start.
    pub device_bytes: u64,
    /// The limit on host memory.
    pub memory_limit: u64,
    /// Each choice with its reason, in words that may change between releases. Building a loader
    /// logs them at the debug level.
    #[serde(skip)]
    pub reasons: Vec<String>,
    /// Sentences on how the order suits the data's chunks, if it does not. The report's verdict has them too.
    #[serde(skip)]
    pub notes: Vec<String>,
}

/// How one column is read and delivered.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ColumnPlan {
    /// As it is stored.
    pub stored: Field,
    /// The bytes of each row that a GPU is sent. Next-token targets are made there from their inputs.
    pub sent_bytes: usize,
    /// After its transforms.
    pub delivered: Field,
    /// Whether it is delivered otherwise than it is stored.
    pub is_transformed: bool,
    /// How it is read.
    pub access: Access,
    /// Where the prefetch threads take its rows from.
    pub supply: SupplyKind,
}

impl ColumnPlan {
    pub(super) fn new(part: &Portion, access: Access, supply: SupplyKind) -> Self {
        Self {
            stored: part.stored().clone(),
            sent_bytes: part.sent_bytes(),
            delivered: part.output.clone(),
            is_transformed: part.cut.is_some() || !matches!(part.operation, Operation::Copy),
            access,
            supply,
        }
    }
}
