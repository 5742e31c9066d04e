//! How an order meets the data's chunks, for the plan and for the user.

use super::Demand;
use crate::Shuffle;
use crate::order::{Buckets, CHUNKS_PER_LANE, Cuts};

/// An order that decodes less than this many times what it delivers is not remarked on.
const REMARKABLE_WASTE: u64 = 3;
/// When a model is trained on ten sorted classes, fewer lanes than `FAIR_LANES` cost it points of
/// accuracy, and `GOOD_LANES` cost none.
const FAIR_LANES: u64 = 16;
const GOOD_LANES: u64 = 32;

impl Demand {
    /// The most chunks that this rank is within at once, in each column.
    pub fn open_chunks(&self) -> u64 {
        let strata = self.read().lottery().map_or(1, |lottery| lottery.strata.len() as u64);
        Cuts::own_lanes(&self.order, &self.schedule) + strata - 1
    }

    /// How far back a lane may go within a chunk, in rows, from the furthest row that it has given.
    pub fn lane_reach_rows(&self) -> u64 {
        let piece_rows = self.order.piece_rows(self.read().distinct_rows());
        match Buckets::stretch_rows(&self.order, self.schedule.rows) {
            0 => piece_rows,
            sorted => sorted.div_ceil(self.order.lane_count()) + 2 * piece_rows,
        }
    }

    /// What a user should know of how the order suits the data. `is_decoded_once` says that all
    /// chunked rows are kept in memory, where any order is fast.
    pub fn order_notes(&self, is_decoded_once: bool) -> Vec<String> {
        self.ignored_chunks(is_decoded_once).into_iter().chain(self.few_chunks()).collect()
    }

    /// A note for an order that decodes far more rows than it delivers.
    fn ignored_chunks(&self, is_decoded_once: bool) -> Option<String> {
        let (data, shuffle) = (self.read(), self.order.shuffle);
        let (grid, piece_rows) = (&data.layout.grid, self.piece_rows());
        if data.layout.grid_row_bytes > 0 && !data.subset.is_rising() && !is_decoded_once {
            return Some("The view takes rows out of their stored order, so each may decode a chunk of the data for itself. Sort the rows that it takes.".into());
        }
        let waste = self.passed_rows() / piece_rows + 1;
        if !matches!(shuffle, Shuffle::Block | Shuffle::Full) || waste < REMARKABLE_WASTE {
            return None;
        }
        if is_decoded_once {
            let note = "The \"block\" shuffle ignores the data's chunks, which costs nothing only while all rows fit in memory. The \"chunk\" shuffle reads each chunk once at any size.";
            return (shuffle == Shuffle::Block).then(|| note.to_owned());
        }
        let cure = match data.lottery().is_some_and(|lottery| !lottery.has_blocks()) {
            true => "Store the rows sorted by class or weight, and use the \"chunk\" shuffle",
            false => "The \"chunk\" shuffle reads each chunk once",
        };
        Some(format!(
            "The \"{shuffle}\" shuffle ignores the data's chunks of about {} rows, so it decodes about {waste} times as much as it delivers. {cure}.",
            grid.typical_rows(),
        ))
    }

    /// A note for a chunk shuffle with few lanes. There is none if the window has all rows, or if
    /// the user chose the lanes.
    fn few_chunks(&self) -> Option<String> {
        let (layout, order) = (&self.read().layout, &self.order);
        let is_poor = order.shuffle == Shuffle::Chunk
            && order.lanes < FAIR_LANES
            && order.lanes == layout.usual_lanes()
            && layout.grid.rows() > order.lanes.saturating_mul(order.block_rows);
        is_poor.then(|| {
            format!(
                "The data's chunks are too few or too large to mix well: with {} of about {} rows, a batch has rows from only {} places. That matters if the rows are sorted. Then set lanes to {GOOD_LANES}, which takes more memory and decodes about {:.1} times the data, or write it in {} or more small row groups or shards.",
                layout.grid.chunk_count(),
                layout.grid.typical_rows(),
                order.lanes,
                1.0 + (self.passed_rows() * GOOD_LANES) as f64 / layout.grid.rows() as f64,
                CHUNKS_PER_LANE * GOOD_LANES,
            )
        })
    }

    /// The rows that are decoded for nothing, on average, by a read that begins anywhere. A forward
    /// decoder stops at the wanted rows.
    fn passed_rows(&self) -> u64 {
        let grid = &self.read().layout.grid;
        grid.typical_rows() / if grid.longest_indivisible() > 1 { 1 } else { 2 }
    }
}
