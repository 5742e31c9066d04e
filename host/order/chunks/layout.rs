//! How a dataset is stored, and the chunk shuffle's defaults, which follow from that alone.

use std::sync::Arc;

use super::ChunkGrid;
use crate::Result;
use crate::order::{Order, Shuffle};

/// The numbers of lanes that are tried in turn. The first mixes well enough, and the others need
/// less memory. Each is a multiple of the usual world sizes.
const LANES: [u64; 4] = [64, 32, 16, 8];
/// What the lanes' open chunks may take together.
const DECODER_BYTES: u64 = 400 << 20;
/// What the lanes' open pieces take together.
const WINDOW_BYTES: u64 = 128 << 20;
/// Two lanes that meet within a chunk both decode it. By default, that happens to at most one chunk
/// in this many.
pub const CHUNKS_PER_LANE: u64 = 12;

/// A layout is fixed when its dataset is opened, so that choosing among its columns does not change
/// the order.
#[derive(Clone, Debug)]
pub struct ChunkLayout {
    /// The chunks, counted in the view's own distinct rows.
    pub grid: Arc<ChunkGrid>,
    /// The bytes of a row in the columns that the grid is from, or 0 if none has chunks.
    pub grid_row_bytes: u64,
    /// The bytes of a row once it is decompressed.
    pub row_bytes: u64,
    /// The memory that one lane's decoders keep.
    pub decoder_bytes: u64,
    /// Whether `Shuffle::Auto` stands for the chunk shuffle.
    pub prefers_chunks: bool,
}

impl ChunkLayout {
    /// The chunk shuffle, with what the user left open filled in.
    pub fn order(&self, block_rows: Option<u64>, lanes: Option<u64>, seed: u64) -> Result<Order> {
        let lanes = lanes.unwrap_or_else(|| self.usual_lanes());
        let block_rows = block_rows.unwrap_or_else(|| self.usual_block_rows(lanes.max(1)));
        let order = Order { shuffle: Shuffle::Chunk, block_rows, lanes, seed, bucket_rows: None };
        order.check().map(|()| order)
    }

    pub fn usual_lanes(&self) -> u64 {
        let whole = self.grid.longest_indivisible().saturating_mul(self.row_bytes);
        let lane_bytes = self.decoder_bytes.saturating_add(whole);
        let fits = |&lanes: &u64| lane_bytes <= DECODER_BYTES / lanes && !self.wastes_much(lanes);
        LANES.into_iter().find(fits).unwrap_or(LANES[LANES.len() - 1])
    }

    /// Whether the chunks in which lanes meet are more than a small share of the data.
    fn wastes_much(&self, lanes: u64) -> bool {
        let shared = (self.grid.typical_rows() - 1).saturating_mul(lanes);
        shared > self.grid.rows() / CHUNKS_PER_LANE && !self.grid.divides_into(lanes)
    }

    fn usual_block_rows(&self, lanes: u64) -> u64 {
        let (rows, whole) =
            (WINDOW_BYTES / lanes / self.row_bytes, self.grid.longest_indivisible());
        (rows - rows % whole).max(whole).min(self.grid.rows().div_ceil(lanes))
    }

    /// The same storage, seen through a view that has this grid.
    pub fn with_grid(&self, grid: ChunkGrid) -> Self {
        Self { grid: Arc::new(grid), ..*self }
    }

    /// The layout with the columns of `other` beside its own. It takes the grid of the side whose
    /// chunked columns have more bytes in a row.
    pub fn beside(&self, other: &Self) -> Self {
        let decider = if other.grid_row_bytes > self.grid_row_bytes { other } else { self };
        Self {
            row_bytes: self.row_bytes.saturating_add(other.row_bytes),
            decoder_bytes: self.decoder_bytes.saturating_add(other.decoder_bytes),
            prefers_chunks: self.prefers_chunks || other.prefers_chunks,
            ..decider.clone()
        }
    }

    /// The layout of these datasets' rows, one after another.
    pub fn chained<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let mut grid = ChunkGrid::default();
        parts.clone().for_each(|part| grid.extend(&part.grid, 0..part.grid.rows()));
        let most = |field: fn(&Self) -> u64| parts.clone().map(field).fold(0, u64::max);
        Self {
            grid: Arc::new(grid),
            grid_row_bytes: most(|part| part.grid_row_bytes),
            row_bytes: most(|part| part.row_bytes),
            decoder_bytes: most(|part| part.decoder_bytes),
            prefers_chunks: parts.clone().any(|part| part.prefers_chunks),
        }
    }
}
