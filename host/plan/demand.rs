//! What a plan is made from.

use std::path::PathBuf;
use std::sync::Arc;

use super::Io;
use crate::Dataset;
use crate::dataset::{DamageLog, OnDamaged};
use crate::order::{Order, Schedule};
use crate::transform::{Recipe, ResidentLayout, portions};

/// A loader's settings, with the order and the transforms worked out.
#[derive(Clone)]
pub struct Demand {
    /// With its views in the place of their columns.
    pub data: Dataset,
    /// As it was given, which is what a checkpoint names.
    pub given: Dataset,
    pub order: Order,
    pub schedule: Schedule,
    pub recipes: Vec<Recipe>,
    /// Whether the user chose `order.block_rows`.
    pub has_block_rows: bool,
    pub io: Io,
    pub threads: Option<usize>,
    pub prefetch: Option<usize>,
    pub memory_limit: Option<u64>,
    pub device_memory_limit: Option<u64>,
    pub held_batches: usize,
    pub is_resident: bool,
    pub on_damaged: OnDamaged,
    /// Shared by all that read for one loader.
    pub damage: Arc<DamageLog>,
}

impl Demand {
    /// The number of the column of row numbers, which follows the dataset's.
    pub fn index_column(&self) -> Option<usize> {
        Some(self.data.columns.len()).filter(|&columns| portions(&self.recipes).len() > columns)
    }

    pub fn resident_layout(&self) -> ResidentLayout {
        ResidentLayout::new(&self.recipes, self.data.columns.len(), self.data.len())
    }

    /// What resident rows and their batches may take of a GPU that has this much free.
    pub fn device_room(&self, free: u64) -> u64 {
        self.device_memory_limit.map_or(free, |limit| limit.min(free))
    }

    pub fn order_reason(&self) -> String {
        let (order, rows) = (&self.order, self.data.len());
        let origin = if self.has_block_rows {
            "as asked"
        } else {
            "for about 256 KiB, and no more than a lane has"
        };
        let window = order.lanes.saturating_mul(order.block_rows);
        let comparison = if rows <= window { "within" } else { "more than" };
        format!(
            "shuffle {}: {rows} rows are {comparison} the {window} up to which auto means full; {} lanes; blocks of {} rows, {origin}",
            order.shuffle, order.lanes, order.block_rows,
        )
    }
}

/// What was found out about the machine beforehand.
#[derive(Clone, Debug)]
pub struct Facts {
    pub available_bytes: u64,
    /// What a limit on the process lets it allocate, whatever the machine has, and that limit's name.
    pub process_room: Option<(u64, &'static str)>,
    pub cores: usize,
    /// `None` on the CPU device.
    pub free_on_gpu: Option<u64>,
    /// Who has the rest of the GPU's memory, as the end of a message.
    pub gpu_holders: String,
    /// A file whose file system refuses direct reads.
    pub refuses_direct: Option<PathBuf>,
}
