//! The settings that decide an order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Lottery;
use crate::text::words;
use crate::{Error, Result};

/// This number has many divisors, so that most world sizes split the lanes evenly.
const DEFAULT_LANES: u64 = 1920;
const MAX_LANES: u64 = 1 << 20;
const DEFAULT_BLOCK_BYTES: u64 = 256 << 10;
/// The most rows that are sorted by length together.
pub const MOST_BUCKETED_ROWS: u64 = 1 << 22;

/// How rows are ordered within an epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shuffle {
    /// As stored.
    #[default]
    None,
    /// `Full` for a dataset no larger than the window of `Block`, and `Block` otherwise. For Parquet
    /// and other compressed data it is `Chunk`.
    Auto,
    /// Any row may follow any other. Slow when the data does not fit in memory.
    Full,
    /// Rows are drawn in turn from many randomly chosen blocks, each of which is read once.
    Block,
    /// Rows are drawn in turn from a few places that are spread over the data. Each reads the data's own
    /// chunks, such as row groups or compressed shards, forwards and in a random order.
    Chunk,
}

words!(Shuffle, "shuffle": None = "none", Auto = "auto", Full = "full", Block = "block", Chunk = "chunk");

impl Shuffle {
    /// Whether rows are dealt from the pieces that lanes have open.
    pub(crate) fn has_lanes(self) -> bool {
        matches!(self, Self::Block | Self::Chunk)
    }
}

impl From<bool> for Shuffle {
    fn from(shuffle: bool) -> Self {
        if shuffle { Self::Auto } else { Self::None }
    }
}

/// All that decides the order, besides the number of rows and the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Order {
    /// This is never `Auto`, which has been resolved by now.
    pub shuffle: Shuffle,
    pub block_rows: u64,
    pub lanes: u64,
    pub seed: u64,
    /// With `bucket_by`, how many rows of similar length are put together. That is the size that a
    /// step had when the run began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bucket_rows: Option<u64>,
}

impl Order {
    /// Fills in what the user left open, from the dataset's size alone. `ChunkLayout::order` does
    /// that for `Chunk`.
    pub fn resolve(
        shuffle: Shuffle,
        block_rows: Option<u64>,
        lanes: Option<u64>,
        seed: u64,
        rows: u64,
        row_bytes: u64,
    ) -> Result<Self> {
        let lanes = lanes.unwrap_or(DEFAULT_LANES);
        let mut usual = (DEFAULT_BLOCK_BYTES / row_bytes).max(1);
        if shuffle != Shuffle::None {
            // Blocks longer than a lane would put neighbouring rows in neighbouring lanes.
            usual = usual.min(rows.div_ceil(lanes.max(1)));
        }
        let block_rows = block_rows.unwrap_or(usual);
        let shuffle = match shuffle {
            Shuffle::Auto if rows <= lanes.saturating_mul(block_rows) => Shuffle::Full,
            Shuffle::Auto => Shuffle::Block,
            chosen => chosen,
        };
        let order = Self { shuffle, block_rows, lanes, seed, bucket_rows: None };
        order.check().map(|()| order)
    }

    /// The order that it comes to for these rows. A lottery of scattered rows has no blocks.
    pub fn fitted(self, lottery: Option<&Arc<Lottery>>) -> Self {
        match self.shuffle.has_lanes() && lottery.is_some_and(|it| !it.has_blocks()) {
            true => Self { shuffle: Shuffle::Full, ..self },
            false => self,
        }
    }

    /// The same order, but with rows of similar length together in each step of this size.
    pub fn bucketed(self, step_rows: u64) -> Self {
        Self { bucket_rows: Some(step_rows.min(MOST_BUCKETED_ROWS)), ..self }
    }

    pub fn check(&self) -> Result<()> {
        if let Some(rows) = self.bucket_rows.filter(|it| !(1..=MOST_BUCKETED_ROWS).contains(it)) {
            let problem = format!("is {rows}; it must be from 1 to {MOST_BUCKETED_ROWS}");
            return Err(Error::setting("bucket_rows", problem));
        }
        if self.block_rows == 0 {
            return Err(Error::setting("block_rows", "is 0; it must be at least 1"));
        }
        if !(1..=MAX_LANES).contains(&self.lanes) {
            return Err(Error::setting(
                "lanes",
                format!("is {}; it must be from 1 to {MAX_LANES}", self.lanes),
            ));
        }
        if self.shuffle == Shuffle::Auto {
            return Err(Error::setting("shuffle", "must be none, full, block or chunk here"));
        }
        Ok(())
    }

    /// The lanes that rows really come from.
    pub fn lane_count(&self) -> u64 {
        if self.shuffle.has_lanes() { self.lanes } else { 1 }
    }

    /// The most rows that are ever read together.
    pub fn piece_rows(&self, rows: u64) -> u64 {
        match self.shuffle {
            Shuffle::Full => 1,
            _ => self.block_rows.min(rows.div_ceil(self.lane_count())),
        }
    }
}
