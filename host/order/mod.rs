//! Which row comes when: pure functions, with no I/O.
//!
//! Users' results depend on these, so what they compute never changes between releases.

mod cuts;
mod lanes;
pub(crate) mod permutation;
mod steps;

pub(crate) use cuts::Cuts;
use lanes::Lanes;
use permutation::{Permutation, derive};
use serde::{Deserialize, Serialize};
pub(crate) use steps::{Cursor, Schedule, Step};

use crate::text::words;
use crate::{Error, Result};

/// Has many divisors, so that most world sizes split the lanes evenly.
const DEFAULT_LANES: u64 = 1920;
const MAX_LANES: u64 = 1 << 20;
const DEFAULT_BLOCK_BYTES: u64 = 256 << 10;

/// How rows are ordered within an epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shuffle {
    /// As stored.
    #[default]
    None,
    /// `Full` for a dataset no larger than the window of `Block`, and `Block` otherwise.
    Auto,
    /// Any row may follow any other. Slow when the data does not fit in memory.
    Full,
    /// Rows are drawn in turn from many randomly chosen blocks, each of which is read once.
    Block,
}

words!(Shuffle, "shuffle": None = "none", Auto = "auto", Full = "full", Block = "block");

impl From<bool> for Shuffle {
    fn from(shuffle: bool) -> Self {
        if shuffle { Self::Auto } else { Self::None }
    }
}

/// All that decides the order, besides the number of rows and the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Order {
    /// Never `Auto`.
    pub shuffle: Shuffle,
    pub block_rows: u64,
    pub lanes: u64,
    pub seed: u64,
}

impl Order {
    /// Fills in what the user left open, from the dataset's size alone.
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
        let order = Self { shuffle, block_rows, lanes, seed };
        order.check().map(|()| order)
    }

    pub fn check(&self) -> Result<()> {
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
            return Err(Error::setting("shuffle", "must be none, full or block here"));
        }
        Ok(())
    }

    /// The lanes that rows really come from.
    pub fn lane_count(&self) -> u64 {
        if self.shuffle == Shuffle::Block { self.lanes } else { 1 }
    }

    /// The most rows that are ever read together.
    pub fn piece_rows(&self, rows: u64) -> u64 {
        match self.shuffle {
            Shuffle::Full => 1,
            _ => self.block_rows.min(rows.div_ceil(self.lane_count())),
        }
    }

    pub fn epoch(&self, rows: u64, epoch: u64) -> EpochOrder {
        let key = derive(self.seed, epoch);
        match self.shuffle {
            Shuffle::Block => EpochOrder::Block(Lanes::new(rows, self.block_rows, self.lanes, key)),
            Shuffle::Full => EpochOrder::Full(Permutation::new(rows, key)),
            Shuffle::None | Shuffle::Auto => {
                EpochOrder::Stored { rows, block_rows: self.block_rows }
            }
        }
    }
}

/// The order of one epoch.
#[derive(Clone, Copy, Debug)]
pub(crate) enum EpochOrder {
    Stored { rows: u64, block_rows: u64 },
    Full(Permutation),
    Block(Lanes),
}

impl EpochOrder {
    /// Replaces each position by the row that comes there.
    pub fn rows_at(&self, positions: &mut [u64]) {
        match self {
            Self::Stored { .. } => {}
            Self::Full(permutation) => permutation.get_all(positions),
            Self::Block(lanes) => positions.iter_mut().for_each(|at| *at = lanes.row(*at)),
        }
    }

    /// The piece that gives `lane` its row number `turn`.
    pub fn cut(&self, lane: u64, turn: u64) -> Cut {
        let unshuffled =
            |first_row, rows, first_turn| Cut { first_row, rows, first_turn, within: None };
        match self {
            Self::Stored { rows, block_rows } => {
                let first = turn - turn % block_rows;
                unshuffled(first, (rows - first).min(*block_rows), first)
            }
            Self::Full(permutation) => unshuffled(permutation.get(turn), 1, turn),
            Self::Block(lanes) => lanes.cut(lane, turn),
        }
    }
}

/// Where a piece lies: rows that are neighbours in the dataset, and take successive turns in a lane.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub first_row: u64,
    pub rows: u64,
    pub first_turn: u64,
    within: Option<Permutation>,
}

impl Cut {
    /// The first turn after this piece.
    pub fn end_turn(&self) -> u64 {
        self.first_turn + self.rows
    }

    /// Which of the piece's rows comes at `turn`.
    #[inline]
    pub fn offset(&self, turn: u64) -> u64 {
        let index = turn - self.first_turn;
        self.within.map_or(index, |within| within.get(index))
    }
}

pub(crate) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
