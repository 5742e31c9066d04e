//! What the kernels are told that draw a batch from rows that are resident on the GPU.

use crate::Divisor;
use crate::augment::{MixOdds, Odds};
use crate::order::{LaneLayout, Permutation};

/// The threads in a block of either kernel.
pub const THREADS: u32 = 256;
/// The units that a thread copies. All are loaded before any is stored, which hides the latency.
pub const THREAD_UNITS: u32 = 4;

/// One epoch's order. At most one of the shuffles is there, and the other is all zeros.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
#[allow(missing_docs)]
pub struct PlainOrder {
    pub full: Permutation,
    pub block: LaneLayout,
}

impl PlainOrder {
    /// The row at a position of the epoch.
    #[inline(always)]
    pub fn row(&self, position: u64) -> u64 {
        if self.full.len > 0 {
            self.full.get(position)
        } else if self.block.lanes > 0 {
            self.block.row(position)
        } else {
            position
        }
    }
}

/// Which rows make a batch: those at `first`, and then at intervals of `stride`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Drawing {
    pub order: PlainOrder,
    pub first: u64,
    pub stride: u64,
    pub rows: u64,
    /// With a row's number, it gives the key of the row's random choices.
    pub epoch_key: u64,
}

/// A column of images, whose placements are drawn with the rows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ImageColumn {
    /// Where the placements go in the slot.
    pub offset: u64,
    /// The stored height and width.
    pub size: [i32; 2],
    /// Where its moves begin and end in the list of all.
    pub moves: [u32; 2],
}

/// A column of augmented images, or of their labels, whose choices are drawn with the rows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AugmentedColumn {
    /// Its offset is that of the blend. Labels have a size of 0.
    pub image: ImageColumn,
    /// For each image.
    pub odds: Odds,
    /// For the batch. Both alphas are 0 if it is not mixed.
    pub mix: MixOdds,
}

/// A resident column. It is copied in the widest units that divide its rows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StoredColumn {
    /// Where its rows lie among the resident ones.
    pub source: u64,
    /// Where a batch's go in the slot.
    pub offset: u64,
    /// 1, 2, 4, 8 or 16.
    pub unit_bytes: u32,
    /// The units in a row.
    pub row_units: u32,
    /// The same, for dividing by.
    pub divisor: Divisor,
    /// The first of the blocks that copy it. It rises from column to column.
    pub first_block: u32,
}
