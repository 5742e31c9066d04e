//! One rank's rows of a lottery, with a full shuffle or none.
//!
//! The epoch is cut into *frames* of 64 positions, each with the strata in about their proportions.
//! A frame's cells go to its slots by a lattice that is turned at random, so every world size sees
//! those proportions. Each stratum fills its cells in the order of its stream.

use std::ops::Range;

use gpufeed_kernels::order::{Permutation, SHORT_LEN, derive};

use super::{Lottery, Quotas};
use crate::order::Shuffle;
use crate::order::permute::{Tabled, Walkers};

const FRAME: usize = 64;
/// The rows that are worked out together, so that their lists stay in the first-level cache.
const PART_ROWS: usize = 1024;
/// A stratum gets a table if it has at least one in this many of the rows, and passes of this many.
const TABLED_SHARE: u64 = 32;

/// For each number of slots, the cells that the first so many have.
type Lattice = [u64; FRAME + 1];

/// These steps all spread neighbouring cells well, and are poor for different world sizes.
static LATTICES: [Lattice; 4] = [lattice(19), lattice(23), lattice(25), lattice(27)];

const fn lattice(step: usize) -> Lattice {
    let (mut cells, mut at) = ([0; FRAME + 1], 0);
    while at < FRAME {
        cells[at * step % FRAME + 1] = 1 << at;
        at += 1;
    }
    while at > 0 {
        cells[FRAME - at + 1] |= cells[FRAME - at];
        at -= 1;
    }
    cells
}

/// The rows in hand of a stratum whose passes are tabled.
struct Skein {
    stratum: usize,
    tabled: Tabled,
    /// The length and the key of the pass that the table is for.
    pass: Option<(u64, u64)>,
    /// The indexes rise, and count from the start of the quota's first pass.
    indexes: Vec<u64>,
    places: Vec<u16>,
}

pub struct Weaver {
    world_size: u64,
    /// The cells that a rank has of a frame whose first cell it has, and how many come before each.
    comb: u64,
    ordinals: [u16; FRAME],
    skeins: Vec<Skein>,
    skein_of: Vec<Option<u8>>,
    /// The places whose rows are still indexes into a pass, each with its stratum.
    unmapped: Vec<(u16, u32)>,
}

impl Weaver {
    pub fn new(lottery: &Lottery, shuffle: Shuffle, world_size: u64) -> Self {
        let (mut skeins, mut skein_of) = (Vec::new(), vec![None; lottery.strata.len()]);
        for (stratum, len) in tabled(lottery, shuffle, world_size) {
            skein_of[stratum] = Some(skeins.len() as u8);
            let (indexes, places) = (Vec::with_capacity(PART_ROWS), Vec::with_capacity(PART_ROWS));
            let tabled = Tabled::with_capacity(len);
            skeins.push(Skein { stratum, tabled, pass: None, indexes, places });
        }
        Self {
            world_size,
            comb: (0..FRAME).step_by(world_size as usize).map(|cell| 1 << cell).sum(),
            ordinals: std::array::from_fn(|cell| (cell as u64 / world_size) as u16),
            skeins,
            skein_of,
            unmapped: Vec::with_capacity(PART_ROWS),
        }
    }

    /// The memory that `new` allocates.
    pub fn bytes(lottery: &Lottery, shuffle: Shuffle, world_size: u64) -> usize {
        let skein = |(_, len)| Tabled::bytes(len) + 10 * PART_ROWS;
        let skeins: usize = tabled(lottery, shuffle, world_size).map(skein).sum();
        skeins + 2 * lottery.strata.len() + 8 * PART_ROWS
    }

    /// Fills `rows` with those of the rank's positions from `first` on.
    pub fn weave(&mut self, quotas: &Quotas, first: u64, walkers: &mut Walkers, rows: &mut [u64]) {
        for (rows, done) in rows.chunks_mut(PART_ROWS).zip((0..).step_by(PART_ROWS)) {
            let mut place = 0;
            while place < rows.len() {
                let position = first + (done + place as u64) * self.world_size;
                place += self.weave_frame(quotas, position, place, walkers, rows);
            }
            walkers.finish(rows);
            for (place, stratum) in self.unmapped.drain(..) {
                let row = &mut rows[usize::from(place)];
                *row = quotas.row(stratum as usize, *row);
            }
            self.skeins.iter_mut().for_each(|skein| skein.unwind(quotas, rows));
        }
    }

    /// Begins the rows from `place` on that lie in the frame of `position`, and says how many they are.
    fn weave_frame(
        &mut self,
        quotas: &Quotas,
        position: u64,
        place: usize,
        walkers: &mut Walkers,
        rows: &mut [u64],
    ) -> usize {
        let Self { world_size, comb, ordinals, skeins, skein_of, unmapped } = self;
        let sections = &quotas.sections;
        let section = &sections[sections.partition_point(|it| it.positions.end <= position)];
        let first_cell = (position - section.positions.start) % FRAME as u64;
        let start = position - section.positions.start - first_cell;
        let len = (section.positions.end - position + first_cell).min(FRAME as u64);
        let count =
            (usize::from(ordinals[(len - 1 - first_cell) as usize]) + 1).min(rows.len() - place);
        let last_cell = first_cell + (count as u64 - 1) * *world_size;
        let wanted = (*comb << first_cell) & (u64::MAX >> (63 - last_cell));

        let hash = derive(quotas.key, position - first_cell);
        let (mut lattice, mut turn) = (&LATTICES[(hash >> 62) as usize], hash as u32 % 64);
        let shortened;
        if len < FRAME as u64 {
            shortened = shorten(lattice, turn, len);
            (lattice, turn) = (&shortened, 0);
        }
        let cells = |slots: Range<u64>| {
            (lattice[slots.end as usize] ^ lattice[slots.start as usize]).rotate_right(turn)
        };

        let mut take = |stratum: usize, own: Range<u64>, first_slot: u64| {
            let quota = &quotas.each[stratum];
            let all = cells(first_slot..first_slot + (own.end - own.start));
            let (first, taken) = (quota.start + own.start, all & wanted);
            let index = |cell: u32| first + u64::from((all & ((1 << cell) - 1)).count_ones());
            let places = ones(taken >> first_cell)
                .map(|cell| place as u16 + ordinals[cell as usize % FRAME]);
            if let Some(skein) = skein_of[stratum].map(|it| &mut skeins[usize::from(it)]) {
                skein.places.extend(places);
                return match taken == all {
                    true => skein.indexes.extend(first..quota.start + own.end),
                    false => skein.indexes.extend(ones(taken).map(index)),
                };
            }
            let first_row = quotas.lottery.strata[stratum].plain_first();
            for (place, index) in places.zip(ones(taken).map(index)) {
                let (passes, index) = quota.locate(index);
                let at = usize::from(place);
                rows[at] = first_row.unwrap_or(0);
                if first_row.is_none() {
                    unmapped.push((place, stratum as u32));
                }
                if quotas.order.shuffle == Shuffle::None {
                    rows[at] += index;
                    continue;
                }
                match Permutation::new(quota.pass_rows, quota.pass_key(passes)) {
                    short if short.len < SHORT_LEN => rows[at] += short.get(index),
                    long => walkers.add(&long, index, at, rows),
                }
            }
        };
        let is_wanted = |slots| cells(slots) & wanted != 0;
        quotas.divide(section.strata.clone(), start..start + len, 0, &is_wanted, &mut take);
        count
    }
}

impl Skein {
    /// Puts its rows in their places.
    fn unwind(&mut self, quotas: &Quotas, rows: &mut [u64]) {
        let (quota, mut rest) = (&quotas.each[self.stratum], &mut self.indexes[..]);
        while let Some(&first) = rest.first() {
            let (passes, _) = quota.locate(first);
            let (start, key) = (passes * quota.pass_rows, quota.pass_key(passes));
            let count = rest.partition_point(|&index| index - start < quota.pass_rows);
            if self.pass.replace((quota.pass_rows, key)) != Some((quota.pass_rows, key)) {
                self.tabled.set(Permutation::new(quota.pass_rows, key));
            }
            self.tabled.apply(start, rest.split_off_mut(..count).expect("they were counted"));
        }
        let found = self.places.iter().map(|&place| usize::from(place)).zip(&self.indexes);
        match quotas.lottery.strata[self.stratum].plain_first() {
            Some(first) => found.for_each(|(place, index)| rows[place] = first + index),
            None => found.for_each(|(place, &index)| rows[place] = quotas.row(self.stratum, index)),
        }
        self.places.clear();
        self.indexes.clear();
    }
}

/// The strata whose tables repay their making, each with its longest pass.
fn tabled(
    lottery: &Lottery,
    shuffle: Shuffle,
    world_size: u64,
) -> impl Iterator<Item = (usize, u64)> {
    lottery.strata.iter().enumerate().filter_map(move |(number, stratum)| {
        let most = lottery.most(number);
        let len = if stratum.weights.is_some() { most } else { stratum.len };
        let repays = len.isqrt() > 2 * world_size && most > lottery.rows() / TABLED_SHARE + 1;
        (shuffle != Shuffle::None && repays && (TABLED_SHARE..=Tabled::MAX_LEN).contains(&len))
            .then_some((number, len))
    })
}

/// A turned lattice without the cells from `len` on.
fn shorten(lattice: &Lattice, turn: u32, len: u64) -> Lattice {
    let mut short = [0; FRAME + 1];
    for cells in lattice.map(|cells| cells.rotate_right(turn) & ((1 << len) - 1)) {
        short[cells.count_ones() as usize] = cells;
    }
    short
}

/// The numbers of the bits that are set. Their count is known, so a list is extended with no checks.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = u32> {
    (0..bits.count_ones()).map(move |_| {
        let lowest = bits.trailing_zeros();
        bits &= bits - 1;
        lowest
    })
}
