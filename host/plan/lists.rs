//! The ragged columns, which are read a row at a time and never lie in a track.

use std::sync::Arc;

use super::{Access, Demand, Io, Plan, SupplyKind};
use crate::source::{Segment, Stored};
use crate::store::{CHUNK_BYTES, Input, Manner};
use crate::transform::{ListForm, Portion, portions};
use crate::{Error, Result};

/// One stored ragged column.
#[derive(Clone)]
pub struct ListLoad {
    /// The first of the batch's columns that are made of it.
    pub leader: usize,
    pub form: ListForm,
    pub stored: Arc<Stored>,
}

impl ListLoad {
    pub fn all(demand: &Demand) -> Vec<Self> {
        let load = |(_, part): (usize, &Portion)| {
            let form = *part.led()?;
            let stored = Arc::clone(&demand.data.columns[part.column].members[0].stored);
            Some(Self { leader: part.column, form, stored })
        };
        portions(&demand.recipes).into_iter().filter_map(load).collect()
    }

    /// The segment that has a stored row, and its number there.
    pub fn find(&self, stored: u64) -> (&dyn Segment, u64) {
        let (segment, rows) = self.stored.segments.find(stored);
        (segment, stored - rows.start)
    }

    /// The longest range that a thread reads at once.
    pub fn room(&self) -> usize {
        self.stored.segments.iter().map(|it| it.least_room()).fold(CHUNK_BYTES, usize::max)
    }

    /// What each thread needs to put a batch of it together.
    pub fn thread_bytes(&self, batch_rows: u64) -> u64 {
        self.form.staged_bytes(batch_rows)
            + 8 * batch_rows
            + Input::scratch_bytes(self.room()) as u64
    }

    /// Rows share pages with rows that are yet to come, so they never go past the page cache.
    pub fn manner(plan: &Plan) -> Manner {
        if plan.io == Io::Map && plan.mapped_bytes > 0 { Manner::BORROW } else { Manner::CACHED }
    }

    /// How a plan describes it. `is_mapped` says that the files are used where they lie.
    pub fn way(stored: &Stored, is_mapped: bool) -> (Access, SupplyKind) {
        match (stored.segments.files().next(), is_mapped) {
            (None, _) => (Access::Memory, SupplyKind::InPlace),
            (_, true) => (Access::Map, SupplyKind::InPlace),
            (_, false) => (Access::Read, SupplyKind::Rows),
        }
    }
}

/// Resident rows are gathered by their number alone, so they must have one length.
pub fn check_lists_can_reside(demand: &Demand) -> Result<()> {
    demand.data.fields().find(|field| field.is_ragged).map_or(Ok(()), |field| {
        let problem = format!(
            "keeps only rows of one length, and column {:?} is ragged; turn it off, or open the column with `pad`",
            field.name
        );
        Err(Error::setting("resident", problem))
    })
}
