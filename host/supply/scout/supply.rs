//! Keeping the route ahead of the jobs.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::route::{Itinerary, Waypoint};
use super::wants::{Taker, Want};
use crate::Result;
use crate::order::Cuts;
use crate::plan::Blueprint;
use crate::store::{Depot, Handles, Manner, Reserves};
use crate::supply::held::Held;
use crate::supply::{Assembly, Effort, Job, Supply, Tap, parts};
use crate::system::HUGE_PAGE;

/// Bounds on looking ahead, for where requests are short or nothing new is needed.
const MOST_PARCELS: usize = 8192;
const MOST_LEGS: usize = 4096;

/// A supply that gives no rows, and only looks ahead. It comes first among the supplies, so the
/// others find their bytes on the way.
pub struct Scout {
    depot: Arc<Depot>,
    handles: Handles,
    /// The supplies that hold rows, by the number of their feeds. Rows that they have already are
    /// not fetched again.
    held: Vec<Option<Arc<Held>>>,
    /// How many legs must be known beyond a job, since a window works that far ahead.
    lead: usize,
    /// The most positions by which one job under way can be behind another. Bytes that were due
    /// before that are freed.
    lag: u64,
    march: Mutex<March>,
}

/// How far the scout has come.
struct March {
    route: Itinerary,
    generation: Option<u64>,
    /// The first positions of the legs that no job has reached.
    ahead: VecDeque<u64>,
    is_over: bool,
}

impl Scout {
    pub fn new(
        blueprint: &Blueprint,
        reserves: &Arc<Reserves>,
        held: Vec<Option<Arc<Held>>>,
    ) -> Self {
        let (order, schedule) = (&blueprint.demand.order, &blueprint.demand.schedule);
        let route = Itinerary::new(blueprint, reserves, |it| it.segments.is_streamed());
        let lanes = Cuts::own_lanes(order, schedule).min(64) as usize;
        Self {
            depot: Arc::clone(&reserves.depot),
            handles: Handles::with(Arc::clone(reserves), []),
            held,
            lead: (blueprint.window.ahead as usize + 1).max(lanes),
            lag: (blueprint.plan.prefetch as u64 + 1).saturating_mul(schedule.step_rows()),
            march: Mutex::new(March {
                route,
                generation: None,
                ahead: VecDeque::new(),
                is_over: false,
            }),
        }
    }

    /// Follows the route past the end of this job, and then as far as the depot has room.
    fn advance(&self, job: &Job) -> Result<()> {
        let march = &mut *self.march.lock();
        job.cancel.check()?;
        let (start, step_rows) = (job.step.start, job.step.rows as u64);
        if march.generation.replace(job.cancel.generation()) != Some(job.cancel.generation()) {
            // A later job of the generation may have come here before its first.
            let first = crate::order::Cursor { position: job.origin, ..start };
            self.depot.restart(job.cancel);
            let is_held =
                |feed: usize, unit| self.held[feed].as_ref().is_some_and(|it| it.has(unit));
            march.route.seek(first, is_held);
            march.ahead.clear();
            march.is_over = false;
        }
        let end = job.step.first + step_rows * march.route.world_size() + march.route.stretch;
        loop {
            self.depot.expire(start.position.saturating_sub(self.lag));
            while march.ahead.pop_front_if(|first| *first < end).is_some() {}
            let (queued, parcels) = self.depot.backlog();
            let has_room = queued < self.depot.budget
                && parcels < MOST_PARCELS
                && march.ahead.len() < MOST_LEGS;
            if march.is_over || march.ahead.len() >= self.lead && !has_room {
                return Ok(());
            }
            job.cancel.check()?;
            // A fault is left for the batch that it belongs to.
            match march.route.next_leg() {
                Ok(Some(leg)) => {
                    self.send_for(&march.route, &leg);
                    march.ahead.push_back(leg.first);
                }
                Ok(None) | Err(_) => march.is_over = true,
            }
        }
    }

    /// Asks for a leg's bytes, and tells the depot how long to keep them.
    fn send_for(&self, route: &Itinerary, leg: &Waypoint) {
        for (blob, bytes) in route.wants.joined() {
            match blob.remote() {
                Some(remote) => self.depot.expect(remote, bytes, leg.first),
                // One piece of advice reads only a few megabytes.
                None => parts(bytes, HUGE_PAGE)
                    .for_each(|part| Manner::CACHED.announce(&**blob, &self.handles, part)),
            }
        }
        for Want { blob, bytes, fresh, likely, taker } in &route.wants.all {
            let Some(remote) = blob.remote() else { continue };
            if fresh < likely {
                self.depot.allow_for(remote, *fresh..*likely, leg.first);
            }
            let taken_from = matches!(taker, Taker::Decoder | Taker::Bulk).then_some(*fresh);
            let due = if matches!(taker, Taker::Decoder | Taker::Late) {
                leg.last
            } else {
                leg.first + route.stretch
            };
            self.depot.reserve(remote, bytes.clone(), taken_from, due);
        }
    }
}

impl Supply for Scout {
    fn tap(self: Arc<Self>) -> Result<Box<dyn Tap>> {
        Ok(Box::new(self))
    }

    fn asks_for_numbers(&self) -> bool {
        false
    }

    fn interrupt(&self) {
        self.depot.clear();
    }
}

impl Tap for Arc<Scout> {
    fn give(&mut self, job: &Job, _: &mut Assembly, _: &mut Effort) -> Result<()> {
        self.advance(job)
    }
}
