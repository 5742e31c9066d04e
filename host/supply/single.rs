//! Rows that are read one by one, as a full shuffle of much data needs.

use std::sync::Arc;
use std::time::Instant;

use super::assembly::parts;
use super::copier::{Copier, Strips, cut_strips};
use super::{Assembly, Effort, Job, Supply, Tap};
use crate::device::Scattered;
use crate::plan::{Blueprint, Feed};
use crate::store::Handles;
use crate::system::zeros;
use crate::{Dataset, Result};

pub struct Singles {
    feed: Arc<Feed>,
    data: Dataset,
    handles: Arc<Handles>,
    /// The rows that are read before they go to the device, and their bytes.
    assembled: (u64, usize),
    is_cached: bool,
}

impl Singles {
    pub fn new(feed: &Arc<Feed>, blueprint: &Blueprint, handles: &Arc<Handles>) -> Self {
        Self {
            feed: Arc::clone(feed),
            data: blueprint.demand.data.clone(),
            handles: Arc::clone(handles),
            assembled: feed.assembled(blueprint.batch_rows as u64),
            is_cached: blueprint.plan.cached,
        }
    }
}

impl Supply for Singles {
    fn tap(self: Arc<Self>) -> Result<Box<dyn Tap>> {
        let copier = Copier::new(&self.feed, &self.data, &self.handles)?;
        Ok(Box::new(SinglesTap { copier, memory: zeros(self.assembled.1)?, supply: self }))
    }
}

struct SinglesTap {
    supply: Arc<Singles>,
    copier: Copier,
    memory: Vec<u8>,
}

impl Tap for SinglesTap {
    fn give(&mut self, job: &Job, assembly: &mut Assembly, effort: &mut Effort) -> Result<()> {
        let Singles { feed, handles, assembled, is_cached, .. } = &*self.supply;
        self.copier.input.cancel = job.cancel.clone();
        // The kernel is asked for all rows at once, so that the disk works on them in parallel.
        let start = Instant::now();
        for load in feed.loads.iter().filter(|it| !is_cached && !it.track.segments.is_streamed()) {
            for &row in job.numbers {
                job.cancel.check()?;
                self.copier.locate(load, row..row + 1, &mut |blob, bytes| {
                    load.manner.announce(&**blob, handles, bytes)
                })?;
            }
        }
        effort.read += start.elapsed();

        for part in parts(0..job.step.rows, assembled.0 as usize) {
            let mut strips = cut_strips(feed, part.len(), &mut self.memory);
            for (at, &row) in job.numbers[part.clone()].iter().enumerate() {
                let rest = strips
                    .iter_mut()
                    .zip(&feed.strips)
                    .map(|(out, strip)| &mut out[at * strip.row_bytes..]);
                self.copier.fill(row..row + 1, &mut Strips::from_iter(rest), |_| false, effort)?;
            }
            self.copier.input.verify()?;
            for (bytes, strip) in strips.iter().zip(&feed.strips) {
                assembly.put(
                    strip,
                    Scattered::dense(bytes, strip.row_bytes),
                    part.start,
                    job.numbers,
                )?;
            }
        }
        Ok(())
    }
}
