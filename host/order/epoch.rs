//! The order of one epoch.

use std::sync::Arc;

use gpufeed_kernels::fetch::PlainOrder;
use gpufeed_kernels::order::{Cut, Permutation, derive};

use super::drawn_lanes::DrawnLanes;
use super::lanes::Lanes;
use super::quotas::Quotas;
use super::{Lottery, Order, Shuffle};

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
        }
    }

    /// As a GPU is given it.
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
}

impl Course {
    /// It has no epoch before `enter`.
    pub fn new(order: Order, rows: u64, lottery: Option<&Arc<Lottery>>) -> Self {
        let Some(lottery) = lottery else {
            return Self::Plain(order, rows, EpochOrder::new(&order, rows, 0));
        };
        let quotas = Quotas::new(lottery, order);
        let lanes = DrawnLanes::new(&quotas, order.piece_rows(lottery.distinct_rows));
        Self::Drawn(quotas, lanes)
    }

    pub fn enter(&mut self, epoch: u64) {
        match self {
            Self::Plain(order, rows, current) => *current = EpochOrder::new(order, *rows, epoch),
            Self::Drawn(quotas, _) => quotas.enter(epoch),
        }
    }

    /// The piece that gives `lane` its row number `turn`. A lottery has pieces only under a block shuffle.
    pub fn cut(&self, lane: u64, turn: u64) -> Cut {
        match self {
            Self::Plain(_, _, epoch) => epoch.cut(lane, turn),
            Self::Drawn(quotas, lanes) => lanes.cut(quotas, lane, turn),
        }
    }
}
