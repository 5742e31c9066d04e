//! The chunk shuffle.
//!
//! The rows are taken round from a drawn chunk, and cut into equal stretches, one for each lane. So a
//! batch has rows from all over the data, however that is sorted, and however few the lanes are.
//! Each lane goes through the stints of its stretch in a drawn order.

use std::ops::Range;
use std::sync::Arc;

use gpufeed_kernels::order::{Cut, Permutation, below, derive};

use super::ChunkGrid;
use super::stints::{self, Grain, Stagger, Stint};
use crate::order::Order;

/// Keeps these keys apart from those of the other orders.
const SALT: u64 = 0x63_6875_6e6b;

pub struct ChunkLanes {
    order: Order,
    grid: Arc<ChunkGrid>,
    grain: Grain,
    /// The key from which the order of the rows within each piece is derived.
    key: u64,
    stints: Vec<Stint>,
    /// Which of the stints each lane has.
    lanes: Vec<Range<usize>>,
}

impl ChunkLanes {
    /// `enter` must give it an epoch before it is used.
    pub fn new(order: Order, grid: &Arc<ChunkGrid>) -> Self {
        let (grain, lanes, stints) = Self::sizes(&order, grid.rows());
        let (stints, lanes) = (Vec::with_capacity(stints), vec![0..0; lanes]);
        Self { order, grid: Arc::clone(grid), grain, key: 0, stints, lanes }
    }

    /// The memory that `new` allocates.
    pub fn bytes(order: &Order, rows: u64) -> usize {
        let (_, lanes, stints) = Self::sizes(order, rows);
        lanes * size_of::<Range<usize>>() + stints * size_of::<Stint>()
    }

    fn sizes(order: &Order, rows: u64) -> (Grain, usize, usize) {
        let (grain, lanes) = (Grain::new(rows, order.piece_rows(rows)), order.lanes.min(rows));
        (grain, lanes as usize, grain.most_stints(rows, lanes + 1))
    }

    pub fn enter(&mut self, epoch: u64) {
        let Self { order, grid, grain, key, stints, lanes } = self;
        let [of_origin, of_lanes, of_stints, of_rows] =
            [0, 1, 2, 3].map(|what| derive(derive(derive(order.seed, SALT), epoch), what));
        let rows = grid.rows();
        let origin = grid.chunk_of(below(of_origin, rows)).start;
        *key = of_rows;
        stints.clear();
        for (lane, share) in stints::shares(rows, order.lanes, of_lanes) {
            let (start, end, first) = (origin + share.start, origin + share.end, stints.len());
            let stagger = Stagger(lane, order.lanes);
            grain.cut(grid, start.min(rows)..end.min(rows), stagger, stints);
            grain.cut(grid, start.max(rows) - rows..end.max(rows) - rows, stagger, stints);
            // The stretch's last stint comes first. Unlike its first, that begins with a chunk, so the
            // first batch does not wait for rows to be passed over. Its length also differs by lane.
            stints[first..].rotate_right(1);
            stints::draw(&mut stints[first..], 1, derive(of_stints, lane));
            lanes[lane as usize] = first..stints.len();
        }
    }

    /// The piece that gives `lane` its row number `turn`.
    pub fn cut(&self, lane: u64, turn: u64) -> Cut {
        let (stint, row) = stints::find(&self.stints[self.lanes[lane as usize].clone()], turn);
        let piece = self.grain.piece(&self.grid, stint, row, Stagger(lane, self.order.lanes));
        let rows = piece.end - piece.start;
        Cut {
            first_row: piece.start,
            rows,
            first_turn: turn - (row - piece.start),
            within: Some(Permutation::new(rows, derive(self.key, piece.start))),
        }
    }
}
