//! A loader's place in the stream of epochs, and how it moves.

use crate::order::{Cursor, Schedule, Step};

/// A resumed pass that is left after no more batches than this was probably only a look at them.
const LOOK_BATCHES: u64 = 10;

/// Where a loader is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bookmark {
    /// Where the next batch begins.
    pub(crate) cursor: Cursor,
    pass: Pass,
    /// How many batches have been delivered since a restore or a skip. It is `None` once that epoch
    /// is over.
    since_resuming: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Pass {
    /// The next pass begins at the cursor.
    #[default]
    Fresh,
    /// Part of the cursor's epoch has been delivered.
    Begun,
    /// An epoch's last batch has been delivered, and its end has not been reported.
    Finished,
}

impl Bookmark {
    pub(crate) fn resumed(cursor: Cursor) -> Self {
        Self { cursor, pass: Pass::Fresh, since_resuming: Some(0) }
    }

    fn start_of(epoch: u64) -> Self {
        Self { cursor: Cursor::start_of(epoch), ..Self::default() }
    }

    /// The step that this pass goes on with.
    pub(crate) fn due(&self, schedule: &Schedule) -> Option<Step> {
        schedule.step(self.cursor).filter(|_| self.pass != Pass::Finished)
    }

    pub(crate) fn after(self, step: &Step) -> Self {
        let goes_on = step.end.epoch == step.start.epoch;
        Self {
            cursor: step.end,
            pass: if goes_on { Pass::Begun } else { Pass::Finished },
            since_resuming: self.since_resuming.filter(|_| goes_on).map(|count| count + 1),
        }
    }

    /// After a failure, the next pass goes on from the same place.
    pub(crate) fn after_failure(self) -> Self {
        Self { pass: Pass::Fresh, ..self }
    }

    /// The place once the epoch has no more batches, and the consumer has been told so.
    pub(crate) fn after_end(self) -> Self {
        match self.pass {
            Pass::Finished => Self::start_of(self.cursor.epoch),
            _ => Self::start_of(self.cursor.next_epoch().epoch),
        }
    }

    /// Where the next pass begins, if it is asked to be `epoch`.
    pub(crate) fn next_pass(self, epoch: Option<u64>) -> Self {
        match epoch {
            _ if self.pass == Pass::Fresh && epoch.is_none_or(|it| it == self.cursor.epoch) => self,
            Some(epoch) => Self::start_of(epoch),
            None => self.after_end(),
        }
    }

    /// A warning, if `next_pass` would give up a place that the user has just resumed and so
    /// probably wants.
    pub(crate) fn loss(self, schedule: &Schedule, epoch: Option<u64>) -> Option<String> {
        let taken = self.since_resuming.filter(|&taken| taken <= LOOK_BATCHES)?;
        let (Cursor { epoch: resumed, position }, next) = (self.cursor, self.next_pass(epoch));
        let left = schedule.steps_from(position);
        let is_start = position <= taken.saturating_mul(schedule.step_rows());
        if next == self || left == 0 || epoch.is_some() && is_start {
            return None;
        }
        let effect = match next.cursor.epoch == resumed {
            true => format!("epoch {resumed} starts over, and repeats its first {position} rows"),
            false => format!("the other {left} batches of epoch {resumed} are skipped"),
        };
        Some(match taken {
            0 => format!(
                "set_epoch({}) leaves the place that was resumed, so {effect}; count epochs from the checkpoint's own",
                next.cursor.epoch
            ),
            _ => format!(
                "the resumed pass was left after {taken} of its batches, so {effect}; to look at a batch without moving on, use peek()"
            ),
        })
    }
}
