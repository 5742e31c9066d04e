//! The rows of ragged columns, which are put end to end for the device to spread out.

use std::sync::Arc;
use std::time::Instant;

use super::{Assembly, Effort, Job, Supply, Tap};
use crate::Result;
use crate::dataset::Subset;
use crate::device::ListRows;
use crate::plan::{Blueprint, ListLoad};
use crate::source::Segment;
use crate::store::{Handles, Input, Manner};
use crate::system::room_for;

pub struct ListSupply {
    loads: Vec<ListLoad>,
    subset: Subset,
    handles: Arc<Handles>,
    manner: Manner,
    is_cached: bool,
    batch_rows: usize,
}

impl ListSupply {
    pub fn new(blueprint: &Blueprint) -> Self {
        let blobs = blueprint.lists.iter().flat_map(|load| load.stored.segments.blobs());
        Self {
            loads: blueprint.lists.clone(),
            subset: blueprint.demand.data.subset.clone(),
            handles: Arc::new(Handles::new(blobs)),
            manner: ListLoad::manner(&blueprint.plan),
            is_cached: blueprint.plan.cached,
            batch_rows: blueprint.batch_rows,
        }
    }
}

impl Supply for ListSupply {
    fn tap(self: Arc<Self>) -> Result<Box<dyn Tap>> {
        let room = self.loads.iter().map(ListLoad::room).max().unwrap_or(0);
        let mut input = Input::new(Arc::clone(&self.handles), room);
        input.manner = self.manner;
        let batches = self.loads.iter().map(|load| ListRows::new(load.form, self.batch_rows));
        Ok(Box::new(ListTap {
            batches: batches.collect::<Result<_>>()?,
            stored: room_for(self.batch_rows)?,
            input,
            supply: self,
        }))
    }
}

struct ListTap {
    supply: Arc<ListSupply>,
    input: Input,
    stored: Vec<u64>,
    /// For each load.
    batches: Vec<ListRows>,
}

/// The segment that has a stored row, and its number there.
fn find(load: &ListLoad, stored: u64) -> (&dyn Segment, u64) {
    let (segment, rows) = load.stored.segments.find(stored);
    (segment, stored - rows.start)
}

impl ListTap {
    /// The kernel is asked for all rows at once, so that the disk works on them in parallel.
    fn announce(&mut self) -> Result<()> {
        let ListSupply { loads, handles, manner, .. } = &*self.supply;
        for load in loads {
            for (segment, row) in self.stored.iter().map(|&row| find(load, row)) {
                segment.locate(row..row + 1, &mut self.input, &mut |blob, bytes| {
                    manner.announce(&**blob, handles, bytes)
                })?;
            }
        }
        Ok(())
    }

    fn read(&mut self) -> Result<()> {
        if !self.supply.is_cached {
            self.announce()?;
        }
        for (load, batch) in self.supply.loads.iter().zip(&mut self.batches) {
            batch.clear();
            for (segment, row) in self.stored.iter().map(|&row| find(load, row)) {
                let each = &mut |items: &[u8]| batch.extend(items);
                segment.items(row, 0..load.form.taken, &mut self.input, each)?;
                batch.end_row()?;
            }
        }
        Ok(())
    }
}

impl Tap for ListTap {
    fn give(&mut self, job: &Job, assembly: &mut Assembly, effort: &mut Effort) -> Result<()> {
        job.numbers.clone_into(&mut self.stored);
        self.supply.subset.to_stored(&mut self.stored);
        self.input.cancel = job.cancel.clone();
        let start = (self.supply.manner != Manner::BORROW).then(Instant::now);
        let outcome = self.read();
        effort.bytes_read += std::mem::take(&mut self.input.bytes_read);
        effort.read += start.map(|start| start.elapsed()).unwrap_or_default();
        // A cut file comes first, since it explains any other failure.
        self.input.verify().and(outcome)?;
        let mut both = self.supply.loads.iter().zip(&self.batches);
        both.try_for_each(|(load, batch)| assembly.spread(load.leader, batch))
    }
}
