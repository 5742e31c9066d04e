//! A loader's settings.

use std::sync::Arc;

use crate::order::Schedule;
use crate::pipeline::map::MapFunction;
use crate::pipeline::prefetch::Mode;
use crate::pipeline::{HostBatch, Loader};
use crate::transform::Wishes;
use crate::{BoxError, Dataset, Device, Io, OnDamaged, Result, Shuffle, Transform};

/// Made by [`Loader::builder`]. The settings are checked by [`build`](Self::build).
#[derive(Clone, Debug)]
#[must_use]
pub struct LoaderBuilder {
    pub(super) data: Dataset,
    pub(super) schedule: Schedule,
    pub(super) shuffle: Shuffle,
    pub(super) block_rows: Option<u64>,
    pub(super) lanes: Option<u64>,
    pub(super) seed: u64,
    pub(super) bucket_by: Option<String>,
    pub(super) wishes: Wishes,
    pub(super) index: Option<String>,
    pub(super) device: Device,
    pub(super) io: Io,
    pub(super) threads: Option<usize>,
    pub(super) prefetch: Option<usize>,
    pub(super) memory_limit: Option<u64>,
    pub(super) device_memory_limit: Option<u64>,
    pub(super) held_batches: usize,
    pub(super) is_resident: bool,
    pub(super) on_damaged: OnDamaged,
    pub(super) map: Option<MapFunction>,
    pub(super) wants_error_fields: bool,
    /// The mode of a benchmark.
    pub(crate) trial: Option<Mode>,
}

impl Loader {
    /// Begins the settings of a loader whose batches have `batch_size` rows on each rank.
    pub fn builder(data: &Dataset, batch_size: usize) -> LoaderBuilder {
        LoaderBuilder {
            data: data.clone(),
            schedule: Schedule {
                rows: data.len(),
                batch_size: batch_size as u64,
                rank: 0,
                world_size: 1,
                drop_last: false,
                even_steps: true,
            },
            shuffle: Shuffle::None,
            block_rows: None,
            lanes: None,
            seed: 0,
            bucket_by: None,
            wishes: Wishes::default(),
            index: None,
            device: Device::Auto,
            io: Io::Auto,
            threads: None,
            prefetch: None,
            memory_limit: None,
            device_memory_limit: None,
            held_batches: 3,
            is_resident: false,
            on_damaged: OnDamaged::Error,
            map: None,
            wants_error_fields: false,
            trial: None,
        }
    }
}

impl LoaderBuilder {
    /// The rows in each of this rank's batches.
    pub fn batch_size(mut self, rows: usize) -> Self {
        self.schedule.batch_size = rows as u64;
        self
    }

    /// The order of rows; `true` is [`Shuffle::Auto`]. The default is the stored order.
    pub fn shuffle(mut self, shuffle: impl Into<Shuffle>) -> Self {
        self.shuffle = shuffle.into();
        self
    }

    /// The rows in a block. The default is about 256 KiB of them, and no more than a lane has. Under a
    /// chunk shuffle it is the most that a lane has open, and by default all lanes have about 128 MiB.
    pub fn block_rows(mut self, rows: u64) -> Self {
        self.block_rows = Some(rows);
        self
    }

    /// How many blocks a block shuffle draws from at once, over all ranks. The default is 1920. A chunk
    /// shuffle has from 8 to 64 by default, as the data's chunks allow.
    pub fn lanes(mut self, lanes: u64) -> Self {
        self.lanes = Some(lanes);
        self
    }

    /// The seed of the order, which must be the same on all ranks. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Puts rows of similar length in each step, so that little of a batch is padding. `column` is
    /// ragged, or has each row's length as an integer. [`build`](Self::build) reads all lengths.
    pub fn bucket_by(mut self, column: impl Into<String>) -> Self {
        self.bucket_by = Some(column.into());
        self
    }

    /// Whether to leave out an epoch's last step if it is short. The default is not to.
    pub fn drop_last(mut self, drop_last: bool) -> Self {
        self.schedule.drop_last = drop_last;
        self
    }

    /// Adds to the chain that a column goes through.
    pub fn transform(
        mut self,
        column: impl Into<String>,
        chain: impl IntoIterator<Item = Transform>,
    ) -> Self {
        self.wishes.chains.entry(column.into()).or_default().extend(chain);
        self
    }

    /// Delivers these columns, each flattened after its own transforms, side by side as one matrix.
    ///
    /// The matrix takes their place in the batch. It is `float32`, unless `name` is given a cast.
    pub fn concat(
        mut self,
        name: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.wishes.concats.push((name.into(), columns.into_iter().map(Into::into).collect()));
        self
    }

    /// Delivers a column once under each of these names, in its place, each with random choices of
    /// its own. An encoded image is decoded once for all. A view that is given no transforms takes
    /// those of the column.
    pub fn views(
        mut self,
        column: impl Into<String>,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.wishes.views.push((column.into(), names.into_iter().map(Into::into).collect()));
        self
    }

    /// Has the prefetch threads call `function` on each whole batch, before the transforms. It may
    /// change, add and remove columns, but not rows.
    ///
    /// [`build`](Self::build) and [`plan`](Self::plan) call it once, on the first rows, to learn its
    /// columns. It is also called for batches that are prepared and then not taken.
    pub fn map(
        mut self,
        function: impl Fn(&mut HostBatch) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.map = Some(MapFunction(Arc::new(function)));
        self
    }

    /// What to do with an image that cannot be decoded. By default it is an error.
    pub fn on_damaged(mut self, on_damaged: OnDamaged) -> Self {
        self.on_damaged = on_damaged;
        self
    }

    /// Adds an `int64` column with each row's number within the dataset.
    pub fn index(mut self, name: impl Into<String>) -> Self {
        self.index = Some(name.into());
        self
    }

    /// Where batches are delivered.
    pub fn device(mut self, device: Device) -> Self {
        self.device = device;
        self
    }

    /// Which of the job's processes this is, from 0.
    pub fn rank(mut self, rank: u32) -> Self {
        self.schedule.rank = rank.into();
        self
    }

    /// How many processes share each epoch. They do not communicate.
    pub fn world_size(mut self, world_size: u32) -> Self {
        self.schedule.world_size = world_size.into();
        self
    }

    /// Whether all ranks must take the same number of steps, as they do by default. Turn it off
    /// for evaluation, where ranks do not wait for each other.
    pub fn even_steps(mut self, even_steps: bool) -> Self {
        self.schedule.even_steps = even_steps;
        self
    }

    /// How files are read. It never changes the order.
    pub fn io(mut self, io: Io) -> Self {
        self.io = io;
        self
    }

    /// The threads that decode and gather rows. The default is one for each core, up to 8, or
    /// for encoded images up to 32. Threads that only wait for the disk are apart from these.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// How many batches are prepared ahead. The default is two for each thread: more if they are
    /// small, and fewer if they are large. On a GPU, more than two for each thread are prepared only
    /// as far as their pinned memory stays within `memory_limit`, or without one 512 MiB.
    pub fn prefetch(mut self, batches: usize) -> Self {
        self.prefetch = Some(batches);
        self
    }

    /// The most host memory to use, in bytes: for the window, held rows, scratch, mapped pages and batches,
    /// also those that you hold. The default is three quarters of what the machine and the
    /// process's cgroup have available.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// The most GPU memory to use for batches and resident rows, in bytes. By default batches may take
    /// a quarter of what is free, or what prefetching needs if that is more.
    pub fn device_memory_limit(mut self, bytes: u64) -> Self {
        self.device_memory_limit = Some(bytes);
        self
    }

    /// How many batches' GPU memory is reserved at the start, as far as it fits. The default is 3:
    /// one that you use, one that is being made, and one between them. Holding more allocates more.
    /// A loader whose batches are all [pending](Loader::next_pending) needs none.
    pub fn held_batches(mut self, batches: usize) -> Self {
        self.held_batches = batches;
        self
    }

    /// Whether to read the dataset once, and keep it in the device's memory as it is stored. A GPU
    /// then orders, gathers and transforms the rows with no transfer. The batches are the same.
    ///
    /// Data that does not fit is refused by [`build`](Self::build). Arrays and sources must not
    /// change while the loader lives.
    pub fn resident(mut self, is_resident: bool) -> Self {
        self.is_resident = is_resident;
        self
    }

    /// Whether a limit on memory is reported as [`MemoryLimit`](crate::Error::MemoryLimit), and a checkpoint of
    /// other data as [`CheckpointMismatch`](crate::Error::CheckpointMismatch). By default the same
    /// messages come as [`Memory`](crate::Error::Memory) and [`Checkpoint`](crate::Error::Checkpoint).
    pub fn error_fields(mut self, wants_fields: bool) -> Self {
        self.wants_error_fields = wants_fields;
        self
    }
}
