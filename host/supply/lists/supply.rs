//! The supply of a loader's ragged columns.

use std::sync::Arc;
use std::time::Instant;

use super::reader;
use crate::Result;
use crate::dataset::Subset;
use crate::device::ListRows;
use crate::plan::{Blueprint, ListLoad};
use crate::store::{Handles, Input, Manner, Reserves};
use crate::supply::patrol::{Patrol, Roster};
use crate::supply::{Assembly, Effort, Job, Supply, Tap};
use crate::system::room_for;

pub struct ListSupply {
    loads: Vec<ListLoad>,
    subset: Subset,
    handles: Arc<Handles>,
    /// The files that are used where they lie.
    roster: Arc<Roster>,
    manner: Manner,
    is_cached: bool,
    batch_rows: usize,
}

impl ListSupply {
    pub fn new(blueprint: &Blueprint, reserves: &Arc<Reserves>) -> Self {
        let blobs = blueprint.lists.iter().flat_map(|load| load.stored.segments.blobs());
        let (manner, mut roster) = (ListLoad::manner(&blueprint.plan), Roster::default());
        for blob in blobs.clone().filter(|_| manner == Manner::BORROW) {
            roster.number(&**blob);
        }
        Self {
            loads: blueprint.lists.clone(),
            subset: blueprint.demand.data.subset.clone(),
            handles: Arc::new(Handles::with(Arc::clone(reserves), blobs)),
            roster: Arc::new(roster),
            manner,
            is_cached: blueprint.plan.cached
                || blueprint.lists.iter().all(|it| it.stored.segments.is_streamed()),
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
            patrol: Patrol::new(&self.roster, &self.handles),
            supply: self,
        }))
    }
}

struct ListTap {
    supply: Arc<ListSupply>,
    input: Input,
    /// Looks for cut files before they are touched. The input looks at those that it has lent from.
    patrol: Patrol,
    stored: Vec<u64>,
    /// The batch in hand of each ragged column.
    batches: Vec<ListRows>,
}

impl ListTap {
    /// The kernel is asked for all rows at once, so that the disk works on them in parallel.
    fn announce(&mut self) -> Result<()> {
        let ListSupply { loads, handles, manner, .. } = &*self.supply;
        for load in loads {
            for (segment, row) in self.stored.iter().map(|&row| load.find(row)) {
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
        let mut both = self.supply.loads.iter().zip(&mut self.batches);
        both.try_for_each(|(load, batch)| reader::read(load, &self.stored, &mut self.input, batch))
    }
}

impl Tap for ListTap {
    fn give(&mut self, job: &Job, assembly: &mut Assembly, effort: &mut Effort) -> Result<()> {
        job.numbers.clone_into(&mut self.stored);
        self.supply.subset.to_stored(&mut self.stored);
        self.input.cancel = job.cancel.clone();
        let start = Instant::now();
        self.patrol.begin(start, 0)?;
        let outcome = self.read();
        effort.bytes_read += std::mem::take(&mut self.input.bytes_read);
        if self.supply.manner != Manner::BORROW {
            effort.read += start.elapsed();
        }
        // A cut file comes first, since it explains any other failure.
        self.input.verify().and(outcome)?;
        let mut both = self.supply.loads.iter().zip(&self.batches);
        both.try_for_each(|(load, batch)| assembly.spread(load.leader, batch))?;
        self.patrol.rest();
        Ok(())
    }
}
