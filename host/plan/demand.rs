//! What a plan is made from.

use std::path::PathBuf;
use std::sync::Arc;

use super::Io;
use crate::dataset::{DamageLog, OnDamaged};
use crate::order::{
    Buckets, ChunkLayout, Cursor, Cuts, Lottery, Order, RowNumbers, Schedule, Sequence, derive,
};
use crate::text::size;
use crate::transform::{Recipe, ResidentLayout, portions};
use crate::{Dataset, Shuffle};

/// The settings that must match a checkpoint's, since restoring one cannot change them.
#[derive(Clone)]
pub struct Given {
    /// The dataset as the user gave it.
    pub data: Dataset,
    pub bucket_by: Option<String>,
    /// A digest of that column's lengths, once they have been read.
    pub bucket_lengths: Option<u64>,
}

/// A loader's settings, with the order and the transforms worked out.
#[derive(Clone)]
pub struct Demand {
    /// The dataset, with each column's views in its place.
    pub data: Dataset,
    pub given: Given,
    pub order: Order,
    pub schedule: Schedule,
    /// What `bucket_by` sorts the rows with. It is `None` in a demand that is only planned for.
    pub buckets: Option<Arc<Buckets>>,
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
    /// The damaged images, in one list for all that read for this loader.
    pub damage: Arc<DamageLog>,
    /// For a loader with a map, what the map is given. `data` then only describes the columns that
    /// it returns, which `recipes` take.
    pub first: Option<FirstHalf>,
}

/// What a map is given.
#[derive(Clone)]
pub struct FirstHalf {
    pub data: Dataset,
    pub recipes: Vec<Recipe>,
}

impl Demand {
    /// The demand for the batches that a map is given, if there is one.
    pub fn first_half(&self) -> Option<Self> {
        let FirstHalf { data, recipes } = self.first.clone()?;
        Some(Self { data, recipes, first: None, ..self.clone() })
    }

    /// The data that is read, which with a map is not `data`.
    pub(super) fn read(&self) -> &Dataset {
        self.first.as_ref().map_or(&self.data, |first| &first.data)
    }

    /// The same demand in another order, whose buckets go by the same lengths.
    pub fn reordered(&self, order: Order) -> Self {
        let lengths = self.buckets.as_ref().map(|buckets| Arc::clone(&buckets.lengths));
        Self { order, ..self.clone() }.with_lengths(lengths)
    }

    pub fn with_lengths(mut self, lengths: Option<Arc<Vec<u32>>>) -> Self {
        let term = |(&len, row): (&u32, u64)| derive(row, len.into());
        let digest = |all: &Arc<Vec<u32>>| all.iter().zip(0..).map(term).fold(0, u64::wrapping_add);
        self.given.bucket_lengths =
            self.given.bucket_lengths.or_else(|| lengths.as_ref().map(digest));
        let buckets = |it| Buckets::new(self.order, self.schedule.rows, self.read().terrain(), it);
        Self { buckets: lengths.and_then(buckets), ..self }
    }

    fn lottery(&self) -> Option<&Lottery> {
        self.read().lottery().map(|lottery| &**lottery)
    }

    /// Whether the rows are drawn, bucketed or in chunks, so that only the host can work out their numbers.
    pub fn is_rearranged(&self) -> bool {
        self.lottery().is_some()
            || self.order.bucket_rows.is_some()
            || self.order.shuffle == Shuffle::Chunk
    }

    /// Why the rows come one by one from all over, if that is not the shuffle's doing.
    pub fn scattering(&self) -> Option<&'static str> {
        match (self.lottery(), self.order.shuffle) {
            _ if self.order.bucket_rows.is_some() => Some("bucket_by sorts them by length"),
            (Some(lottery), _) if !lottery.has_blocks() => Some(
                "rows of one weight or class are not neighbours, which leaves no blocks to draw",
            ),
            (Some(_), Shuffle::None) => {
                Some("with no shuffle, what they are drawn from is interleaved")
            }
            _ => None,
        }
    }

    /// The shuffle whose pattern of reads this order has, which is the full one if its rows are
    /// scattered.
    pub fn visits(&self) -> Shuffle {
        self.scattering().map_or(self.order.shuffle, |_| Shuffle::Full)
    }

    /// The most rows that are ever read together.
    pub fn piece_rows(&self) -> u64 {
        self.scattering().map_or(self.order.piece_rows(self.read().distinct_rows()), |_| 1)
    }

    /// How many ranks read each piece.
    pub fn read_factor(&self) -> u64 {
        if self.piece_rows() == 1 { 1 } else { Cuts::sharing(&self.order, &self.schedule) }
    }

    /// The pieces that this rank needs from `start` on. With `bucket_by`, they are those of the order
    /// before it is sorted.
    pub fn cuts(&self, start: Cursor) -> Cuts {
        Cuts::new(self.order, self.schedule, &self.read().terrain(), start)
    }

    /// One thread's way to the rows' numbers.
    pub fn row_numbers(&self) -> RowNumbers {
        let own = || Box::new(Sequence::new(self.order, self.schedule, &self.read().terrain()));
        match &self.buckets {
            Some(buckets) => RowNumbers::Bucketed(Arc::clone(buckets), self.schedule.world_size),
            None => RowNumbers::Own(own()),
        }
    }

    /// The memory that each thread's `row_numbers` takes.
    pub fn row_numbers_bytes(&self) -> usize {
        Sequence::bytes(&self.order, &self.schedule, &self.read().terrain())
    }

    /// The memory that all threads share for `bucket_by`: the lengths, and the stretches that are
    /// sorted by them.
    pub fn bucket_bytes(&self) -> u64 {
        let lengths = self.order.bucket_rows.map_or(0, |_| 4 * self.read().distinct_rows());
        lengths + Buckets::bytes(&self.order, self.schedule.rows, &self.read().terrain())
    }

    /// The number of the column of row numbers, which follows the dataset's.
    pub fn index_column(&self) -> Option<usize> {
        Some(self.data.columns.len()).filter(|&columns| portions(&self.recipes).len() > columns)
    }

    pub fn resident_layout(&self) -> ResidentLayout {
        ResidentLayout::new(&self.recipes, self.data.columns.len(), self.data.distinct_rows())
    }

    /// What resident rows and their batches may take of a GPU that has this much free.
    pub fn device_room(&self, free: u64) -> u64 {
        self.device_memory_limit.map_or(free, |limit| limit.min(free))
    }

    pub fn order_reason(&self) -> String {
        let (order, rows) = (&self.order, self.data.distinct_rows());
        let single = self.scattering().map(|why| format!("; rows are taken singly, because {why}"));
        let single = single.unwrap_or_default();
        if order.shuffle == Shuffle::Chunk {
            let ChunkLayout { grid, decoder_bytes, .. } = &self.read().layout;
            return format!(
                "shuffle chunk: {} chunks of about {} rows, whose decoders take {} a lane; {} lanes; pieces of up to {} rows{single}",
                grid.chunk_count(),
                grid.typical_rows(),
                size(*decoder_bytes),
                order.lanes,
                order.block_rows,
            );
        }
        let origin = if self.has_block_rows {
            "as asked"
        } else {
            "for about 256 KiB, and no more than a lane has"
        };
        let window = order.lanes.saturating_mul(order.block_rows);
        let comparison = if rows <= window { "within" } else { "more than" };
        format!(
            "shuffle {}: {rows} rows are {comparison} the {window} up to which auto means full; {} lanes; blocks of {} rows, {origin}{single}",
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
    /// The GPU's free memory, or `None` on the CPU device.
    pub free_on_gpu: Option<u64>,
    /// Who has the rest of the GPU's memory, as the end of a message.
    pub gpu_holders: String,
    /// A file whose file system refuses direct reads.
    pub refuses_direct: Option<PathBuf>,
}

impl Facts {
    /// The memory that a loader may count on, which leaves a quarter to the rest of the program.
    pub fn usable_bytes(&self) -> u64 {
        self.available_bytes / 4 * 3
    }
}
