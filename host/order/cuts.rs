//! The pieces that one rank needs, in the order in which it first needs them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::epoch::Course;
use super::steps::gcd;
use super::{Cursor, Cut, Order, Schedule, Terrain};

/// As an iterator, it runs on from one epoch into the next.
pub struct Cuts {
    order: Order,
    schedule: Schedule,
    /// A rank visits a lane at every `stride`-th turn of it.
    stride: u64,
    start: Cursor,
    epoch: Course,
    end: u64,
    /// For each of the rank's lanes, the next position that lies in a piece not yet given out.
    due: BinaryHeap<Reverse<u64>>,
}

impl Cuts {
    pub fn new(order: Order, schedule: Schedule, terrain: &Terrain, start: Cursor) -> Self {
        let mut cuts = Self {
            order,
            schedule,
            stride: Self::sharing(&order, &schedule),
            start,
            epoch: Course::new(order, schedule.rows, terrain),
            end: 0,
            due: BinaryHeap::new(),
        };
        cuts.seek(start);
        cuts
    }

    /// How many ranks share each lane, and so read each of its pieces.
    pub fn sharing(order: &Order, schedule: &Schedule) -> u64 {
        schedule.world_size / gcd(schedule.world_size, order.lane_count())
    }

    /// How many lanes one rank takes rows from.
    pub fn own_lanes(order: &Order, schedule: &Schedule) -> u64 {
        order.lane_count() / gcd(schedule.world_size, order.lane_count())
    }

    pub fn seek(&mut self, start: Cursor) {
        self.start = start;
        self.epoch.enter(start.epoch);
        self.end = self.schedule.epoch_end(start.position);
        let own = (self.schedule.first_own(start.position)..self.end)
            .step_by(self.schedule.world_size as usize);
        self.due.clear();
        self.due
            .extend(own.take(Self::own_lanes(&self.order, &self.schedule) as usize).map(Reverse));
    }

    /// The position at which the next piece of this epoch is first needed.
    pub fn due(&self) -> Option<u64> {
        self.due.peek().map(|&Reverse(position)| position)
    }

    /// Whether the lane that needed `cut` at `position` goes on with the rows that follow it.
    pub fn goes_on(&self, position: u64, cut: &Cut) -> bool {
        let (lanes, turn) = (self.order.lane_count(), cut.end_turn());
        turn * lanes + position % lanes < self.schedule.rows
            && self.epoch.cut(position % lanes, turn).first_row == cut.first_row + cut.rows
    }

    /// The next piece of this epoch.
    pub fn next_in_epoch(&mut self) -> Option<Cut> {
        let Reverse(position) = self.due.pop()?;
        let lanes = self.order.lane_count();
        let turn = position / lanes;
        let cut = self.epoch.cut(position % lanes, turn);
        let next = position + (cut.end_turn() - turn).next_multiple_of(self.stride) * lanes;
        if next < self.end {
            self.due.push(Reverse(next));
        }
        Some(cut)
    }
}

impl Iterator for Cuts {
    type Item = Cut;

    fn next(&mut self) -> Option<Cut> {
        if self.due.is_empty() {
            self.seek(self.start.next_epoch());
        }
        self.next_in_epoch()
    }
}
