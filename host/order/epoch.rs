//! The order of one epoch.

use gpufeed_kernels::fetch::PlainOrder;
use gpufeed_kernels::order::{Cut, Permutation, derive};

use super::chunks::ChunkLanes;
use super::draws::{DrawnChunks, DrawnLanes, Quotas};
use super::lanes::Lanes;
use super::{Order, Shuffle, Terrain};

#[derive(Clone, Copy, Debug)]
pub enum EpochOrder {
    Stored { rows: u64, block_rows: u64 },
    Full(Permutation),
    Block(Lanes),
}

impl EpochOrder {
    pub fn new(order: &Order, rows: u64, epoch: u64) -> Self {
        let key = derive(order.seed, epoch);
        match order.shuffle {
            Shuffle::Block => Self::Block(Lanes::new(rows, order.block_rows, order.lanes, key)),
            Shuffle::Full => Self::Full(Permutation::new(rows, key)),
            Shuffle::None | Shuffle::Auto => Self::Stored { rows, block_rows: order.block_rows },
            Shuffle::Chunk => unreachable!("a chunk shuffle has a course of its own"),
        }
    }

    /// The form in which a GPU is given this order, to draw resident rows by it.
    pub fn plain(&self) -> PlainOrder {
        match *self {
            Self::Stored { .. } => PlainOrder::default(),
            Self::Full(full) => PlainOrder { full, ..PlainOrder::default() },
            Self::Block(lanes) => PlainOrder { block: lanes.layout, ..PlainOrder::default() },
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

/// The order of the epoch in hand, plain or drawn, as pieces.
pub enum Course {
    Plain(Order, u64, EpochOrder),
    Drawn(Quotas, DrawnLanes),
    Chunked(ChunkLanes),
    DrawnChunked(Quotas, DrawnChunks),
}

impl Course {
    /// `enter` must give it an epoch before it is used.
    pub fn new(order: Order, rows: u64, Terrain { lottery, grid }: &Terrain) -> Self {
        match (lottery, order.shuffle) {
            (None, Shuffle::Chunk) => Self::Chunked(ChunkLanes::new(order, grid)),
            (None, _) => Self::Plain(order, rows, EpochOrder::new(&order, rows, 0)),
            (Some(lottery), Shuffle::Chunk) => Self::DrawnChunked(
                Quotas::new(lottery, order),
                DrawnChunks::new(&order, lottery, grid),
            ),
            (Some(lottery), _) => {
                let quotas = Quotas::new(lottery, order);
                let lanes = DrawnLanes::new(&quotas, order.piece_rows(lottery.distinct_rows));
                Self::Drawn(quotas, lanes)
            }
        }
    }

    /// The memory that `new` allocates.
    pub fn bytes(order: &Order, rows: u64, terrain: &Terrain) -> usize {
        match (terrain.lottery.as_deref(), order.shuffle) {
            (None, Shuffle::Chunk) => ChunkLanes::bytes(order, rows),
            (Some(it), Shuffle::Chunk) => Quotas::bytes(it) + DrawnChunks::bytes(order, it),
            (lottery, _) => lottery.map_or(0, Quotas::bytes),
        }
    }

    pub fn enter(&mut self, epoch: u64) {
        match self {
            Self::Plain(order, rows, current) => *current = EpochOrder::new(order, *rows, epoch),
            Self::Drawn(quotas, _) => quotas.enter(epoch),
            Self::Chunked(lanes) => lanes.enter(epoch),
            Self::DrawnChunked(quotas, lanes) => {
                quotas.enter(epoch);
                lanes.enter(quotas);
            }
        }
    }

    /// The piece that gives `lane` its row number `turn`. A lottery has pieces only if the shuffle has lanes.
    pub fn cut(&self, lane: u64, turn: u64) -> Cut {
        match self {
            Self::Plain(_, _, epoch) => epoch.cut(lane, turn),
            Self::Drawn(quotas, lanes) => lanes.cut(quotas, lane, turn),
            Self::Chunked(lanes) => lanes.cut(lane, turn),
            Self::DrawnChunked(quotas, lanes) => lanes.cut(quotas, lane, turn),
        }
    }
}
