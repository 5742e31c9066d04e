//! One rank's way through an epoch, as the bytes that it needs at each position.

use std::ops::Range;
use std::sync::Arc;

use super::promises::Promises;
use super::quarry::{OnceUnits, Quarry, quarries};
use super::wants::{Taker, Wants};
use crate::Result;
use crate::dataset::Subset;
use crate::order::{Buckets, Cursor, Cuts, RowNumbers, Schedule};
use crate::plan::{Blueprint, ColumnReading, PART_ROWS};
use crate::store::{Handles, Input, Manner, Reserves};
use crate::supply::parts;

/// What the legs of a route are.
enum Pacing {
    Pieces(Box<Cuts>),
    /// Where rows come one by one, a leg is a step. This has the order, the next step's place, and
    /// room for its rows.
    Steps(RowNumbers, Option<Cursor>, Vec<u64>),
}

/// A leg of the route, which is a piece or a step. Its bytes are needed from the position `first`
/// to `last`.
pub struct Waypoint {
    pub first: u64,
    pub last: u64,
}

pub struct Itinerary {
    pub wants: Wants,
    quarries: Vec<Quarry>,
    once: Vec<OnceUnits>,
    pacing: Pacing,
    schedule: Schedule,
    subset: Subset,
    lanes: u64,
    /// How far `bucket_by` may move a row from its position.
    pub stretch: u64,
    promises: Promises,
    stored: Vec<u64>,
    input: Input,
}

impl Itinerary {
    /// A route for the columns that are `wanted`. `seek` must give it a place to start.
    pub fn new(
        blueprint: &Blueprint,
        reserves: &Arc<Reserves>,
        wanted: impl Fn(&ColumnReading) -> bool,
    ) -> Self {
        let demand = &blueprint.demand;
        let (order, schedule, data) = (demand.order, demand.schedule, &demand.data);
        let (quarries, once) = quarries(blueprint, wanted);
        let stretch = Buckets::stretch_rows(&order, schedule.rows);
        let has_pieces = order.piece_rows(data.distinct_rows()) > 1
            && data.lottery().is_none_or(|it| it.has_blocks() && order.lane_count() > 1);
        // Sorting by length gives a rank rows of every lane.
        let visits = if stretch > 0 {
            Schedule { rank: 0, world_size: 1, drop_last: false, ..schedule }
        } else {
            schedule
        };
        let pacing = match has_pieces {
            true => Pacing::Pieces(Box::new(Cuts::new(
                order,
                visits,
                &data.terrain(),
                Cursor::default(),
            ))),
            false => Pacing::Steps(demand.row_numbers(), None, Vec::new()),
        };
        let mut input = Input::new(Arc::new(Handles::with(Arc::clone(reserves), [])), 0);
        input.manner = Manner::CACHED;
        Self {
            wants: Wants::default(),
            quarries,
            once,
            pacing,
            schedule,
            subset: data.subset.clone(),
            lanes: order.lane_count(),
            stretch: if has_pieces { stretch } else { 0 },
            promises: Promises::default(),
            stored: Vec::new(),
            input,
        }
    }

    pub fn world_size(&self) -> u64 {
        self.schedule.world_size
    }

    /// Whether every unit that is read only once has had its leg.
    pub fn has_named_all_units(&self) -> bool {
        self.once.iter().all(|it| it.left == 0)
    }

    /// Goes on from `start`. `is_held(feed, unit)` says whether those rows are in memory already.
    pub fn seek(&mut self, start: Cursor, is_held: impl Fn(usize, usize) -> bool) {
        let position = start.position.saturating_sub(self.stretch);
        match &mut self.pacing {
            Pacing::Pieces(cuts) => cuts.seek(Cursor { position, ..start }),
            Pacing::Steps(_, next, _) => *next = Some(start),
        }
        self.promises = Promises::default();
        for OnceUnits { feed, is_named, left, .. } in &mut self.once {
            let Some(feed) = *feed else { continue };
            is_named.iter_mut().enumerate().for_each(|(unit, it)| *it = is_held(feed, unit));
            *left = is_named.iter().filter(|&&is_named| !is_named).count();
        }
    }

    /// Fills `wants` for the next leg of the epoch, unless no more has to be read.
    pub fn next_leg(&mut self) -> Result<Option<Waypoint>> {
        self.wants.clear();
        if self.quarries.iter().all(|it| it.once.is_some_and(|once| self.once[once].left == 0)) {
            return Ok(None);
        }
        let (leg, lane, rows) = match &mut self.pacing {
            Pacing::Pieces(cuts) => {
                let Some((first, cut)) = cuts.due().zip(cuts.next_in_epoch()) else {
                    return Ok(None);
                };
                self.name(cut.first_row..cut.first_row + cut.rows)?;
                let last = (cut.end_turn() + 1) * self.lanes + self.stretch;
                (
                    Waypoint { first, last },
                    first % self.lanes,
                    cut.first_row..cut.first_row + cut.rows,
                )
            }
            Pacing::Steps(numbers, next, rows) => {
                let Some(step) = next.and_then(|it| self.schedule.step(it)) else {
                    return Ok(None);
                };
                *next = Some(step.end).filter(|end| end.epoch == step.start.epoch);
                numbers.rows_of(&step, rows);
                for row in rows.clone() {
                    self.name(row..row + 1)?;
                }
                let first = step.start.position;
                (
                    Waypoint { first, last: first + self.schedule.step_rows() },
                    0,
                    first..self.subset.rows(),
                )
            }
        };
        let is_open = self.is_within_chunk(rows.end);
        self.promises.note(lane, rows, is_open, &mut self.wants);
        Ok(Some(leg))
    }

    /// Adds to `wants` what these rows of the dataset need.
    fn name(&mut self, rows: Range<u64>) -> Result<()> {
        self.name_for(None, rows.clone())?;
        for once in 0..self.once.len() {
            let units = &self.once[once].units;
            for unit in units.find(rows.start)..=units.find(rows.end - 1) {
                let OnceUnits { units, is_named, left, .. } = &mut self.once[once];
                if !std::mem::replace(&mut is_named[unit], true) {
                    *left -= 1;
                    let rows = units.rows(unit);
                    self.name_for(Some(once), rows)?;
                }
            }
        }
        Ok(())
    }

    /// Adds what these rows need of the columns that are read in the units `once`, or with `None`
    /// of all other columns.
    fn name_for(&mut self, once: Option<usize>, rows: Range<u64>) -> Result<()> {
        let Self { quarries, wants, subset, stored, input, .. } = self;
        let whole = subset.stretch(rows.clone());
        for quarry @ Quarry { segments, taker, .. } in quarries.iter().filter(|it| it.once == once)
        {
            let mut locate = |stored: Range<u64>| quarry.locate(stored, input, wants);
            if let Some(stored) = whole.clone() {
                locate(stored)?;
                continue;
            }
            for part in parts(rows.start as usize..rows.end as usize, PART_ROWS as usize) {
                stored.clear();
                stored.extend(part.start as u64..part.end as u64);
                subset.to_stored(stored);
                // A decoder goes through the rows between, whether or not they are wanted.
                let is_near = |&a: &u64, &b: &u64| {
                    b == a + 1 || *taker == Taker::Decoder && a < b && b < segments.find(a).1.end
                };
                for near in stored.chunk_by(is_near) {
                    locate(near[0]..near[near.len() - 1] + 1)?;
                }
            }
        }
        Ok(())
    }

    /// Whether a decoder that has given the rows before this one has more to give.
    fn is_within_chunk(&self, row: u64) -> bool {
        let forward =
            self.quarries.iter().find(|it| it.taker == Taker::Decoder && it.once.is_none());
        forward.filter(|_| row < self.subset.rows()).is_some_and(|it| {
            let stored = self.subset.stored(row);
            it.segments.find(stored).1.start < stored
        })
    }
}
