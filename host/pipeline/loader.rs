//! The loader.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::map::MapFunction;
use super::prefetch::{Engine, Mode, Upload};
use super::setup::facts;
use super::timing::{Receipts, reckon};
use super::{Batch, Bookmark, Checkpoint, Pending, Report};
use crate::device::Opened;
use crate::order::{Schedule, Step};
use crate::plan::{Blueprint, Demand, Facts};
use crate::{DeviceInfo, Field, Plan, Result};

/// Yields a dataset's rows in batches. Each pass over it is a new epoch, counted from 0.
///
/// Dropping it stops and joins its threads.
pub struct Loader {
    pub(super) engine: Engine,
    /// The rows, if they are resident on a GPU.
    upload: Option<Arc<Upload>>,
    map: Option<MapFunction>,
    pub(super) device: Opened,
    pub(super) mark: Bookmark,
    pub(super) receipts: Receipts,
    pub(super) wants_error_fields: bool,
}

impl Loader {
    pub(super) fn new(
        demand: &Demand,
        device: Opened,
        trial: Option<Mode>,
        map: Option<MapFunction>,
    ) -> Result<Self> {
        let mut upload = None;
        Ok(Self {
            engine: start(demand, &device, trial, &mut upload, map.as_ref())?,
            upload,
            map,
            device,
            mark: Bookmark::default(),
            receipts: Receipts::new(),
            wants_error_fields: false,
        })
    }

    pub(crate) fn demand(&self) -> &Demand {
        &self.engine.blueprint.demand
    }

    pub(super) fn schedule(&self) -> &Schedule {
        &self.demand().schedule
    }

    /// This rank's batches in a whole epoch.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> u64 {
        self.schedule().steps_from(0)
    }

    /// The columns of a batch.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = &Field> {
        self.demand().recipes.iter().map(|recipe| &recipe.output)
    }

    /// The device in use.
    pub fn device(&self) -> &DeviceInfo {
        &self.device.info
    }

    /// How the data is read, and the memory that takes.
    pub fn plan(&self) -> &Plan {
        &self.engine.blueprint.plan
    }

    /// Where the time and memory have gone so far.
    pub fn report(&self) -> Report {
        reckon(&self.engine, &self.engine.meter.totals(), &self.receipts, &self.device.info, None)
    }

    /// The report, after which all its figures count from 0 again. For logging at intervals.
    pub fn take_report(&mut self) -> Report {
        let totals = self.engine.meter.totals();
        let report = reckon(&self.engine, &totals, &self.receipts, &self.device.info, None);
        self.receipts.reset(totals);
        report
    }

    /// The next batch, or `None` once at the end of each epoch.
    ///
    /// An error loses nothing: the next call tries the same batch again.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        self.advance(Engine::batch)
    }

    /// As [`next_batch`](Self::next_batch), for a batch that you write into memory of your own.
    pub fn next_pending(&mut self) -> Result<Option<Pending>> {
        self.advance(Engine::pending)
    }

    #[inline]
    fn advance<T>(
        &mut self,
        take: impl FnOnce(&mut Engine, &Step) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(step) = self.mark.due(self.schedule()) else {
            self.mark = self.mark.after_end();
            self.receipts.end_epoch();
            return Ok(None);
        };
        self.receipts.ask();
        let batch = take(&mut self.engine, &step).map_err(|error| {
            self.mark = self.mark.after_failure();
            self.receipts.pause();
            error.for_caller(self.wants_error_fields)
        })?;
        self.receipts.receive(step.rows);
        self.mark = self.mark.after(&step);
        Ok(Some(batch))
    }

    /// The batch at the loader's place, which stays where it is. `None` if this rank gets no rows.
    ///
    /// The batch is read again when its turn comes, so this is for a look, and not for each step.
    pub fn peek(&mut self) -> Result<Option<Batch>> {
        self.look(Engine::batch)
    }

    /// As [`peek`](Self::peek), for a batch that you write into memory of your own.
    pub fn peek_pending(&mut self) -> Result<Option<Pending>> {
        self.look(Engine::pending)
    }

    fn look<T>(&mut self, take: impl FnOnce(&mut Engine, &Step) -> Result<T>) -> Result<Option<T>> {
        let step = self.schedule().step_from(self.mark.cursor);
        let batch = step.map(|step| take(&mut self.engine, &step)).transpose();
        batch.map_err(|error| error.for_caller(self.wants_error_fields))
    }

    /// The numbers of the rows that `peek` gives.
    #[cfg(feature = "images")]
    pub(crate) fn peek_rows(&self) -> Vec<u64> {
        let (schedule, mut rows) = (*self.schedule(), Vec::new());
        if let Some(step) = schedule.step_from(self.mark.cursor) {
            self.demand().row_numbers().rows_of(&step, &mut rows);
        }
        rows
    }

    /// Waits up to `timeout`, and says whether [`next_batch`](Self::next_batch) would now return at once.
    pub fn wait(&mut self, timeout: Duration) -> bool {
        let Some(step) = self.mark.due(self.schedule()) else { return true };
        self.receipts.ask();
        self.engine.wait(&step, Instant::now().checked_add(timeout)).unwrap_or(true)
    }

    /// Leaves the rest of an epoch that has begun, as starting another pass does.
    ///
    /// It logs a warning if that epoch has only just been resumed.
    pub fn end_pass(&mut self) {
        self.prepare_pass(None);
    }

    /// Makes the next pass this epoch. A place in it from `restore` or `skip` is kept, and a warning
    /// is logged for one that is given up.
    pub fn set_epoch(&mut self, epoch: u64) {
        self.prepare_pass(Some(epoch));
    }

    fn prepare_pass(&mut self, epoch: Option<u64>) {
        self.loss(epoch).into_iter().for_each(|loss| log::warn!("{loss}"));
        self.move_to(self.mark.next_pass(epoch));
    }

    /// Passes over this many steps without reading them, into later epochs if need be.
    ///
    /// All ranks arrive at one place: with uneven steps, a step counts even if this rank has no rows in it.
    pub fn skip(&mut self, batches: u64) {
        self.move_to(Bookmark::resumed(self.schedule().skip(self.mark.cursor, batches)));
    }

    fn move_to(&mut self, mark: Bookmark) {
        self.mark = mark;
        self.receipts.pause();
    }

    /// The place after the last batch that was delivered.
    pub fn checkpoint(&self) -> Checkpoint {
        self.checkpoint_at(self.mark)
    }

    /// Goes on from a checkpoint, in constant time, taking over its shuffle, block size, lanes, seed
    /// and size of buckets.
    ///
    /// If those differ from the builder's, the loader has its buffers twice during the call, so that
    /// it still works after an error.
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.resume(checkpoint).map_err(|error| error.for_caller(self.wants_error_fields))
    }

    fn resume(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        let (order, cursor) = checkpoint.unpack(&self.demand().given)?;
        self.schedule().check_from(cursor.position)?;
        if order != self.demand().order {
            let (demand, map) = (self.demand().reordered(order), self.map.as_ref());
            self.engine = start(&demand, &self.device, self.engine.trial, &mut self.upload, map)?;
            self.receipts = Receipts::new();
        }
        self.move_to(Bookmark::resumed(self.schedule().settle(cursor)));
        Ok(())
    }
}

/// Plans and starts an engine. If there is an `upload` already, its rows stay on the GPU, and the
/// new engine uses them.
fn start(
    demand: &Demand,
    device: &Opened,
    trial: Option<Mode>,
    upload: &mut Option<Arc<Upload>>,
    map: Option<&MapFunction>,
) -> Result<Engine> {
    let taken = upload.as_ref().map_or(0, |_| demand.resident_layout().bytes);
    let facts = facts(demand, device.free_bytes()?.map(|free| free + taken))?;
    // Finding who holds the GPU's memory is slow, so it is done only for a refusal.
    let refuse =
        |_| Blueprint::new(demand, &Facts { gpu_holders: device.holders(), ..facts.clone() });
    let mut blueprint = Blueprint::new(demand, &facts).or_else(refuse)?;
    if let Some(reading) = blueprint.upload.take().filter(|_| upload.is_none()) {
        *upload = Some(Upload::new(demand, *reading, device)?);
    }
    Engine::start(
        blueprint,
        device,
        trial,
        upload.as_ref().map(|upload| upload.supply(demand)),
        map,
    )
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader")
            .field("device", self.device())
            .field("plan", self.plan())
            .field("next", &self.mark.cursor)
            .finish()
    }
}
