//! The supply of a loader whose rows stay on the GPU. Its first job uploads them, and each job then
//! only tells the GPU which positions of which epoch to draw.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gpufeed_kernels::fetch::{Drawing, PlainOrder};
use parking_lot::Mutex;

use super::engine::Engine;
use crate::device::{self, Opened, Residence};
use crate::order::{Cursor, EpochOrder, Order};
use crate::plan::{Blueprint, Demand};
use crate::store::{Cancel, Traffic};
use crate::supply::{Assembly, Effort, Job, Supply, Tap, Watcher};
use crate::{Device, Result};

/// How long an upload that waits for rows takes to notice that its job was cancelled.
const PATIENCE: Duration = Duration::from_millis(20);

/// The rows on the GPU. After an error or a cancelled job, the upload goes on where it stopped.
pub struct Upload {
    /// A loader on the CPU device that reads the rows, and its place. `None` once all are uploaded.
    reader: Mutex<Option<(Engine, Cursor)>>,
    residence: Arc<dyn Residence>,
    /// The number of the column of row numbers, whose values may need checking too.
    index: Option<usize>,
    traffic: Arc<Traffic>,
}

impl Upload {
    /// Takes the GPU's memory at once, and reads nothing yet.
    pub fn new(demand: &Demand, reading: Blueprint, gpu: &Opened) -> Result<Arc<Self>> {
        let residence = gpu.residence(&demand.recipes, demand.resident_layout())?;
        let reader = Engine::start(reading, &device::open(Device::Cpu)?, None, None, None)?;
        Ok(Arc::new(Self {
            traffic: reader.meter.traffic(),
            reader: Mutex::new(Some((reader, Cursor::default()))),
            residence,
            index: demand.index_column(),
        }))
    }

    pub fn supply(self: &Arc<Self>, demand: &Demand) -> Arc<dyn Supply> {
        Arc::new(Resident {
            upload: Arc::clone(self),
            order: demand.order,
            is_rearranged: demand.is_rearranged(),
            rows: demand.data.len(),
            world_size: demand.schedule.world_size,
        })
    }

    fn finish(&self, cancel: &Cancel, effort: &mut Effort) -> Result<()> {
        let mut reader = self.reader.lock();
        let Some((engine, cursor)) = &mut *reader else { return Ok(()) };
        let (start, earlier) = (Instant::now(), engine.meter.totals().bytes_read);
        let outcome = self.send_rest(engine, cursor, cancel);
        effort.read += start.elapsed();
        effort.bytes_read += engine.meter.totals().bytes_read - earlier;
        outcome.map(|()| *reader = None)
    }

    fn send_rest(&self, engine: &mut Engine, cursor: &mut Cursor, cancel: &Cancel) -> Result<()> {
        let (schedule, mut numbers) = (engine.blueprint.demand.schedule, Vec::new());
        while let Some(step) = schedule.step(*cursor).filter(|step| step.start.epoch == 0) {
            cancel.check()?;
            if !engine.wait(&step, Some(Instant::now() + PATIENCE))? {
                continue;
            }
            let batch = engine.batch(&step)?;
            numbers.clear();
            numbers.extend(step.first..step.first + step.rows as u64);
            let keep = |column, bytes: &[u8]| self.residence.keep(column, &numbers, bytes);
            for (number, column) in batch.columns().iter().enumerate() {
                keep(number, column.as_bytes()?)?;
            }
            self.index.map_or(Ok(()), |index| keep(index, bytemuck::cast_slice(&numbers)))?;
            *cursor = step.end;
        }
        Ok(())
    }
}

struct Resident {
    upload: Arc<Upload>,
    order: Order,
    /// Whether the host works out the rows' numbers, because the GPU cannot compute this order.
    is_rearranged: bool,
    rows: u64,
    world_size: u64,
}

impl Supply for Resident {
    fn traffic(&self) -> Option<Arc<Traffic>> {
        Some(Arc::clone(&self.upload.traffic))
    }

    fn tap(self: Arc<Self>) -> Result<Box<dyn Tap>> {
        Ok(Box::new(ResidentTap { supply: self, epoch: None }))
    }

    fn asks_for_numbers(&self) -> bool {
        self.is_rearranged
    }
}

struct ResidentTap {
    supply: Arc<Resident>,
    /// The latest epoch, and its order.
    epoch: Option<(u64, PlainOrder)>,
}

impl Tap for ResidentTap {
    fn give(&mut self, job: &Job, assembly: &mut Assembly, effort: &mut Effort) -> Result<()> {
        let (Resident { upload, order, is_rearranged, rows, world_size }, step) =
            (&*self.supply, job.step);
        upload.finish(job.cancel, effort)?;
        let epoch = step.start.epoch;
        self.epoch.take_if(|(known, _)| *known != epoch);
        let plain = || match is_rearranged {
            true => (epoch, PlainOrder::default()),
            false => (epoch, EpochOrder::new(order, *rows, epoch).plain()),
        };
        let drawing = Drawing {
            order: self.epoch.get_or_insert_with(plain).1,
            first: step.first,
            stride: *world_size,
            rows: step.rows as u64,
            epoch_key: assembly.epoch_key.key,
        };
        assembly.hands.slot.as_mut().expect("a GPU's ticket has a slot").draw(drawing, job.numbers);
        Ok(())
    }
}
