//! An order in which the rows of a step have similar lengths.
//!
//! The epoch is cut into stretches. Each is sorted by length and cut into groups of a step's rows,
//! and those are shuffled. The rows that fill no group come last in the epoch.

use std::sync::Arc;

use gpufeed_kernels::order::{Permutation, below, derive};
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::settings::MOST_BUCKETED_ROWS;
use super::{Cursor, Order, Schedule, Sequence, Shuffle, Step, Terrain};

/// The groups in a stretch. The longest rows pad their groups most, and it takes this many groups to
/// make up for that where lengths have a heavy tail.
const STRETCH_GROUPS: u64 = 1024;
/// A stretch has at least this many rows, however small the groups are. They are sorted in a few
/// milliseconds.
const LEAST_STRETCH_ROWS: u64 = 1 << 16;
/// Under a chunk shuffle a stretch has only the window's rows, but no fewer groups than this.
const LEAST_CHUNKED_GROUPS: u64 = 64;
/// Keeps the groups' keys apart from those of the order that is sorted.
const SALT: u64 = 0x6275_636b_6574;

/// How an epoch is cut.
#[derive(Clone, Copy)]
struct Stretches {
    group_rows: u64,
    /// The rows of each stretch but the last, which may have up to a group more.
    each: u64,
    count: u64,
}

impl Stretches {
    fn new(order: &Order, rows: u64) -> Option<Self> {
        let group_rows = order.bucket_rows?.min(rows);
        let mut most = STRETCH_GROUPS.max(LEAST_STRETCH_ROWS / group_rows);
        if order.shuffle == Shuffle::Chunk {
            // A stretch's rows come in any order, so all that they were decoded from has to be kept.
            let window = order.lanes.saturating_mul(order.block_rows);
            most = most.min(LEAST_CHUNKED_GROUPS.max(window / group_rows));
        }
        let (groups, most) = (rows / group_rows, most.min(MOST_BUCKETED_ROWS / group_rows));
        let each = groups.div_ceil(groups.div_ceil(most));
        Some(Self { group_rows, each: each * group_rows, count: groups.div_ceil(each) })
    }

    fn most_rows(&self) -> usize {
        (self.each + self.group_rows) as usize
    }
}

/// The order of `bucket_by`. A loader's threads share it, so that a stretch is sorted once.
pub struct Buckets {
    order: Order,
    rows: u64,
    terrain: Terrain,
    /// The length of each distinct row.
    pub lengths: Arc<Vec<u32>>,
    stretches: Stretches,
    /// The two latest stretches. At the end of one, some threads still need it while others need
    /// the next.
    sorted: [RwLock<Option<SortedStretch>>; 2],
}

struct SortedStretch {
    /// Its epoch and its number there.
    name: Option<(u64, u64)>,
    rows: Vec<u64>,
    scratch: Vec<u64>,
    unsorted: Sequence,
}

impl Buckets {
    /// `None` unless the order has `bucket_rows`. It takes its memory when it is first used.
    pub fn new(
        order: Order,
        rows: u64,
        terrain: Terrain,
        lengths: Arc<Vec<u32>>,
    ) -> Option<Arc<Self>> {
        let stretches = Stretches::new(&order, rows)?;
        Some(Arc::new(Self { order, rows, terrain, lengths, stretches, sorted: <_>::default() }))
    }

    /// The most positions whose rows are sorted together, or 0 if none are.
    pub fn stretch_rows(order: &Order, rows: u64) -> u64 {
        Stretches::new(order, rows).map_or(0, |it| it.most_rows() as u64)
    }

    /// The memory that it takes beside the lengths.
    pub fn bytes(order: &Order, rows: u64, terrain: &Terrain) -> u64 {
        let one =
            |it: Stretches| 16 * it.most_rows() + Sequence::bytes(order, &alone(rows), terrain);
        2 * Stretches::new(order, rows).map_or(0, one) as u64
    }

    /// Replaces the contents of `rows` by the step's row numbers.
    pub fn rows_of(&self, step: &Step, world_size: u64, rows: &mut Vec<u64>) {
        rows.clear();
        while rows.len() < step.rows {
            let position = step.first + rows.len() as u64 * world_size;
            let number = (position / self.stretches.each).min(self.stretches.count - 1);
            let sorted = self.stretch(step.start.epoch, number);
            let all = &sorted.as_ref().expect("it has been sorted").rows;
            let rest = &all[(position - number * self.stretches.each) as usize..];
            rows.extend(rest.iter().step_by(world_size as usize).take(step.rows - rows.len()));
        }
    }

    fn stretch(&self, epoch: u64, number: u64) -> RwLockReadGuard<'_, Option<SortedStretch>> {
        let turn = epoch.wrapping_mul(self.stretches.count).wrapping_add(number);
        let (lock, name) = (&self.sorted[turn as usize % 2], Some((epoch, number)));
        let is_there = |it: &Option<SortedStretch>| it.as_ref().is_some_and(|it| it.name == name);
        if let Some(sorted) = Some(lock.read()).filter(|it| is_there(it)) {
            return sorted;
        }
        let mut sorted = lock.write();
        if !is_there(&sorted) {
            let own = sorted.get_or_insert_with(|| SortedStretch {
                name: None,
                rows: Vec::with_capacity(self.stretches.most_rows()),
                scratch: Vec::with_capacity(self.stretches.most_rows()),
                unsorted: Sequence::new(self.order, alone(self.rows), &self.terrain),
            });
            own.name = None;
            self.sort(own, epoch, number);
            own.name = name;
        }
        RwLockWriteGuard::downgrade(sorted)
    }

    fn sort(&self, stretch: &mut SortedStretch, epoch: u64, number: u64) {
        let SortedStretch { rows, scratch, unsorted, .. } = stretch;
        let Stretches { group_rows, each, count } = self.stretches;
        let (first, start) = (number * each, Cursor::start_of(epoch));
        let len = if number + 1 == count { self.rows - first } else { each };
        unsorted.rows_of(&Step { start, end: start, first, rows: len as usize }, rows);
        let key = match self.order.shuffle {
            Shuffle::None => derive(SALT, number),
            _ => derive(derive(derive(self.order.seed, SALT), epoch), number),
        };
        let length = |row: u64| u64::from(self.lengths[row as usize]);
        scratch.clear();
        if self.terrain.lottery.is_some() {
            rows.sort_by_cached_key(|&row| (length(row), derive(key, row)));
            spread_copies(rows, group_rows, scratch);
        } else {
            // Rows of one length keep their order.
            scratch.extend(rows.iter().zip(0..).map(|(&row, at)| length(row) << 32 | at));
        }
        scratch.sort_unstable();
        scratch.iter_mut().for_each(|key| *key = rows[*key as u32 as usize]);

        // The short group has a random place among the lengths, so `drop_last` favours none.
        let (groups, short) = (len / group_rows, len % group_rows);
        let (gap, turns) = (below(key, groups + 1), Permutation::new(groups, key));
        let part = |start: u64, len: u64| &scratch[start as usize..][..len as usize];
        rows.clear();
        for group in (0..groups).map(|turn| turns.get(turn)) {
            let start = group * group_rows + if group < gap { 0 } else { short };
            rows.extend_from_slice(part(start, group_rows));
        }
        rows.extend_from_slice(part(gap * group_rows, short));
    }
}

/// Makes a key for each of these sorted rows, with its new place in the high half and its index in
/// the low one. A drawn row's copies are neighbours, and would fill one step, so they are put a
/// group apart.
fn spread_copies(rows: &[u64], group_rows: u64, keys: &mut Vec<u64>) {
    let all = rows.len() as u64;
    for copies in rows.chunk_by(u64::eq) {
        let (first, count) = (keys.len() as u64, copies.len() as u64);
        let step = group_rows.min(all / count);
        let start =
            (first + count / 2).saturating_sub(count / 2 * step).min(all - (count - 1) * step);
        keys.extend((0..count).map(|copy| (start + copy * step) << 32 | (first + copy)));
    }
}

/// The schedule of a rank that takes every position.
fn alone(rows: u64) -> Schedule {
    Schedule { rows, batch_size: 1, rank: 0, world_size: 1, drop_last: false, even_steps: false }
}

/// One thread's way to its rank's row numbers.
pub enum RowNumbers {
    Own(Box<Sequence>),
    /// The number is the world size.
    Bucketed(Arc<Buckets>, u64),
}

impl RowNumbers {
    /// Replaces the contents of `rows` by the step's row numbers.
    pub fn rows_of(&mut self, step: &Step, rows: &mut Vec<u64>) {
        match self {
            Self::Own(sequence) => sequence.rows_of(step, rows),
            Self::Bucketed(buckets, world_size) => buckets.rows_of(step, *world_size, rows),
        }
    }
}
