//! One rank's row numbers, a batch at a time.

use std::sync::Arc;

use gpufeed_kernels::order::SHORT_LEN;

use super::dealer::Dealer;
use super::draws::Weaver;
use super::epoch::{Course, EpochOrder};
use super::permute::Walkers;
use super::{Lottery, Order, Schedule, Shuffle, Step, Tabled, Terrain};

/// Remembers what it can from one step to the next. The rank's steps may still come in any order.
pub struct Sequence {
    world_size: u64,
    /// The epoch that `course` is in.
    epoch: Option<u64>,
    course: Course,
    /// A plain full shuffle has a table, if that repays its making within an epoch.
    tabled: Option<Tabled>,
    /// A shuffle that has lanes has a dealer.
    dealer: Option<Dealer>,
    /// A lottery whose shuffle has no lanes has a weaver.
    weaver: Option<Weaver>,
    walkers: Walkers,
}

impl Sequence {
    pub fn new(order: Order, schedule: Schedule, terrain: &Terrain) -> Self {
        let Schedule { rows, world_size, .. } = schedule;
        let (lottery, has_lanes) = (terrain.lottery.as_ref(), order.shuffle.has_lanes());
        let weaver = |lottery: &Arc<Lottery>| Weaver::new(lottery, order.shuffle, world_size);
        Self {
            world_size,
            epoch: None,
            course: Course::new(order, rows, terrain),
            tabled: (lottery.is_none() && is_tabled(&order, &schedule))
                .then(|| Tabled::with_capacity(rows)),
            dealer: has_lanes.then(|| Dealer::new(&order, &schedule)),
            weaver: lottery.filter(|_| !has_lanes).map(weaver),
            walkers: Walkers::new(),
        }
    }

    /// The memory that `new` allocates.
    pub fn bytes(order: &Order, schedule: &Schedule, terrain: &Terrain) -> usize {
        let own = match (order.shuffle, &terrain.lottery) {
            (shuffle, _) if shuffle.has_lanes() => Dealer::bytes(order, schedule),
            (shuffle, Some(lottery)) => Weaver::bytes(lottery, shuffle, schedule.world_size),
            _ if is_tabled(order, schedule) => Tabled::bytes(schedule.rows),
            _ => 0,
        };
        own + Course::bytes(order, schedule.rows, terrain)
    }

    /// Replaces the contents of `rows` by the step's row numbers.
    pub fn rows_of(&mut self, step: &Step, rows: &mut Vec<u64>) {
        let world_size = self.world_size;
        let positions = (0..step.rows as u64).map(|index| step.first + index * world_size);
        rows.resize(step.rows, 0);
        self.enter(step.start.epoch);
        match (&self.course, &self.tabled, &mut self.weaver) {
            (Course::Drawn(quotas, _), _, Some(weaver)) => {
                weaver.weave(quotas, step.first, &mut self.walkers, rows);
            }
            (Course::Plain(.., EpochOrder::Stored { .. }), ..) => {
                rows.iter_mut().zip(positions).for_each(|(row, position)| *row = position);
            }
            (_, Some(tabled), _) => tabled.fill(step.first, world_size, rows),
            (Course::Plain(.., EpochOrder::Full(permutation)), ..) => {
                rows.fill(0);
                for (place, position) in positions.enumerate() {
                    self.walkers.add(permutation, position, place, rows);
                }
                self.walkers.finish(rows);
            }
            (course, ..) => {
                let dealer = self.dealer.as_mut().expect("the shuffle has lanes");
                dealer.deal(course, step.first, &mut self.walkers, rows);
            }
        }
    }

    fn enter(&mut self, epoch: u64) {
        if self.epoch.replace(epoch) == Some(epoch) {
            return;
        }
        self.course.enter(epoch);
        if let (Course::Plain(.., EpochOrder::Full(permutation)), Some(tabled)) =
            (&self.course, &mut self.tabled)
        {
            tabled.set(*permutation);
        }
        self.dealer.iter_mut().for_each(Dealer::forget);
    }
}

fn is_tabled(order: &Order, &Schedule { rows, world_size, .. }: &Schedule) -> bool {
    let repays = rows.isqrt() > 2 * world_size || rows < SHORT_LEN;
    order.shuffle == Shuffle::Full && repays && rows <= Tabled::MAX_LEN
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::order::{ChunkGrid, Cursor};

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_batch_at_once_gives_what_each_position_gives_by_itself(
            rows in (0..57_u32, any::<u64>()).prop_map(|(bits, low)| 1 + low % (1 << bits)),
            is_full: bool, block_rows in prop_oneof![1..200_u64, 1..1_u64 << 40], seed: u64,
            lanes in prop_oneof![1..30_u64, Just(1920), Just(20_000)], world_size in 1..40_u64,
            rank: u64, steps in prop::collection::vec((0..2_u64, any::<u64>(), 1..700_u64), 1..5),
        ) {
            let shuffle = if is_full { Shuffle::Full } else { Shuffle::Block };
            let order = Order { shuffle, block_rows, lanes, seed, bucket_rows: None };
            let rank = rank % world_size.min(rows);
            let schedule = Schedule { rows, batch_size: 1, rank, world_size, drop_last: false, even_steps: false };
            let terrain = Terrain { lottery: None, grid: ChunkGrid::free(rows).into() };
            let (mut sequence, mut found) = (Sequence::new(order, schedule, &terrain), Vec::new());
            // Each step is followed by a near one, which finds its pieces remembered.
            let near = |(epoch, visit, count): (u64, u64, u64)| [(epoch, visit, count), (epoch, visit.wrapping_add(count), 3 * count)];
            for (epoch, visit, count) in steps.into_iter().flat_map(near) {
                let (start, first) = (Cursor::start_of(epoch), rank + visit % (rows - rank).div_ceil(world_size) * world_size);
                let positions = (first..rows).step_by(world_size as usize).take(count as usize);
                let expected = Vec::from_iter(positions.map(|position| {
                    let (lane, turn) = (position % order.lane_count(), position / order.lane_count());
                    let cut = EpochOrder::new(&order, rows, epoch).cut(lane, turn);
                    let row = cut.first_row + cut.within.map_or(0, |within| within.get(turn - cut.first_turn));
                    assert_eq!(EpochOrder::new(&order, rows, epoch).plain().row(position), row);
                    row
                }));
                sequence.rows_of(&Step { start, end: start, first, rows: expected.len() }, &mut found);
                prop_assert_eq!(&found, &expected);
            }
        }
    }
}
