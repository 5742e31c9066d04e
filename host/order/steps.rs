//! How an epoch's positions are dealt out to steps and ranks.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A point in the stream of epochs. The position is global: it counts the rows of all ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub epoch: u64,
    pub position: u64,
}

impl Cursor {
    pub fn start_of(epoch: u64) -> Self {
        Self { epoch, position: 0 }
    }

    pub fn next_epoch(self) -> Self {
        Self::start_of(self.epoch.wrapping_add(1))
    }
}

/// One step of all ranks, and this rank's share of it, which is never empty.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub start: Cursor,
    pub end: Cursor,
    /// This rank's first position. The others follow at intervals of the world size.
    pub first: u64,
    pub rows: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub rows: u64,
    pub batch_size: u64,
    pub rank: u64,
    pub world_size: u64,
    pub drop_last: bool,
    pub even_steps: bool,
}

impl Schedule {
    /// Checks that the settings can work for a whole epoch.
    pub fn check(&self) -> Result<()> {
        let Self { rows, batch_size, rank, world_size, .. } = *self;
        if batch_size == 0 {
            return Err(Error::setting("batch_size", "is 0; it must be at least 1"));
        }
        if world_size == 0 {
            return Err(Error::setting("world_size", "is 0; it must be at least 1"));
        }
        if rank >= world_size {
            return Err(Error::setting(
                "rank",
                format!("is {rank}, but world_size is {world_size}; ranks count from 0"),
            ));
        }
        if self.drop_last && rows < self.step_rows() {
            let problem = format!(
                "would drop all {rows} rows, since a step takes {}; lower batch_size, or turn drop_last off",
                self.step_rows()
            );
            return Err(Error::setting("drop_last", problem));
        }
        self.check_from(0)
    }

    /// Checks that the rows from `position` on give every rank the same number of batches.
    pub fn check_from(&self, position: u64) -> Result<()> {
        let (left, world_size) = (self.rows - position, self.world_size);
        let uneven =
            !left.is_multiple_of(world_size) && (left < world_size || self.batch_size == 1);
        if uneven && self.even_steps && !self.drop_last {
            let problem = format!(
                "{left} rows in batches of {} cannot give {world_size} ranks the same number of steps; \
                 set drop_last, or turn even_steps off if the ranks do not wait for each other",
                self.batch_size
            );
            return Err(Error::setting("drop_last", problem));
        }
        Ok(())
    }

    /// The rows of a whole step, over all ranks.
    pub fn step_rows(&self) -> u64 {
        self.batch_size.saturating_mul(self.world_size)
    }

    /// The most rows in one batch.
    pub fn batch_rows(&self) -> u64 {
        self.batch_size.min(self.rows.div_ceil(self.world_size))
    }

    /// Where an epoch that is taken up at `position` ends.
    pub fn epoch_end(&self, position: u64) -> u64 {
        let dropped = if self.drop_last { (self.rows - position) % self.step_rows() } else { 0 };
        self.rows - dropped
    }

    /// This rank's first position at or after `position`.
    pub fn first_own(&self, position: u64) -> u64 {
        position + (self.rank + self.world_size - position % self.world_size) % self.world_size
    }

    /// The position after `steps` more steps, or the epoch's end.
    fn position_after(&self, position: u64, steps: u64) -> u64 {
        let end = self.epoch_end(position);
        let reached = end.min(position.saturating_add(steps.saturating_mul(self.step_rows())));
        // A last step with too few rows for all ranks takes some from the step before.
        let borrows =
            self.even_steps && steps > 0 && (1..self.world_size).contains(&(end - reached));
        if borrows { end - self.world_size } else { reached }
    }

    /// The step that begins at `start`, unless this rank has finished the epoch.
    pub fn step(&self, start: Cursor) -> Option<Step> {
        let (first, position) =
            (self.first_own(start.position), self.position_after(start.position, 1));
        (first < position).then(|| Step {
            start,
            end: self.settle(Cursor { position, ..start }),
            first,
            rows: (position - first).div_ceil(self.world_size) as usize,
        })
    }

    /// The step at `start`, or else the first of the next epoch.
    pub fn step_from(&self, start: Cursor) -> Option<Step> {
        self.step(start).or_else(|| self.step(start.next_epoch()))
    }

    /// The end of an epoch is the start of the next.
    pub fn settle(&self, cursor: Cursor) -> Cursor {
        if cursor.position == self.epoch_end(cursor.position) {
            cursor.next_epoch()
        } else {
            cursor
        }
    }

    /// This rank's batches from `position` to the end of the epoch.
    pub fn steps_from(&self, position: u64) -> u64 {
        let first = if self.even_steps { position } else { self.first_own(position) };
        self.epoch_end(position).saturating_sub(first).div_ceil(self.step_rows())
    }

    /// The cursor after `steps` steps, in whichever epoch that is. It is the same on all ranks.
    pub fn skip(&self, mut cursor: Cursor, mut steps: u64) -> Cursor {
        let steps_from = |from| (self.epoch_end(from) - from).div_ceil(self.step_rows());
        if let Some(beyond) = steps.checked_sub(steps_from(cursor.position)) {
            let per_epoch = steps_from(0).max(1);
            cursor = Cursor::start_of(cursor.next_epoch().epoch.wrapping_add(beyond / per_epoch));
            steps = beyond % per_epoch;
        }
        Cursor { position: self.position_after(cursor.position, steps), ..cursor }
    }
}

/// The greatest common divisor. That of the ranks and the lanes says how they share each other.
pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
