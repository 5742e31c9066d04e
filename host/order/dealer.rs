//! One rank's rows under a block or chunk shuffle, dealt from the pieces that its lanes have open.

use gpufeed_kernels::order::{Permutation, SHORT_LEN};

use super::epoch::Course;
use super::permute::{Grids, Listed, Walkers, listed};
use super::{Cuts, Order, Schedule};

/// The most lanes whose pieces are remembered. Past that, lanes share entries.
const MAX_REMEMBERED: u64 = 1 << 13;

/// The rank visits its lanes in rounds. What is known of their pieces is kept as a list for each
/// field, in the order of the visits, so that neighbours are worked out together.
pub struct Dealer {
    lanes: u64,
    world_size: u64,
    own_lanes: u64,
    /// The turns from one round to the next.
    stride: u64,
    /// Which of the rank's lanes each entry is for.
    owners: Vec<u32>,
    /// The index that round 0 would have within the piece. It may wrap below 0.
    origins: Vec<u64>,
    first_rows: Vec<u64>,
    lens: Vec<u64>,
    /// The permutations of the pieces that are neither short nor huge. The others have a length of
    /// 0 here.
    grids: Grids,
    /// The permutations of the short pieces, each written out in full.
    lists: Vec<Listed>,
}

impl Dealer {
    pub fn new(order: &Order, schedule: &Schedule) -> Self {
        let entries = Self::entries(order, schedule);
        Self {
            lanes: order.lanes,
            world_size: schedule.world_size,
            own_lanes: Cuts::own_lanes(order, schedule),
            stride: Cuts::sharing(order, schedule),
            owners: vec![0; entries],
            origins: vec![0; entries],
            first_rows: vec![0; entries],
            lens: vec![0; entries],
            grids: Grids::new(entries),
            lists: vec![[0; _]; entries],
        }
    }

    /// The memory that `new` allocates.
    pub fn bytes(order: &Order, schedule: &Schedule) -> usize {
        Self::entries(order, schedule) * (size_of::<(u32, [u64; 3], Listed)>() + Grids::ENTRY_BYTES)
    }

    fn entries(order: &Order, schedule: &Schedule) -> usize {
        Cuts::own_lanes(order, schedule).min(MAX_REMEMBERED) as usize
    }

    /// Forgets the open pieces. It must be called whenever the epoch changes.
    pub fn forget(&mut self) {
        self.owners.fill(u32::MAX);
    }

    /// Fills `rows` with those of the rank's positions from `first` on.
    pub fn deal(&mut self, epoch: &Course, first: u64, walkers: &mut Walkers, rows: &mut [u64]) {
        let visit = first / self.world_size;
        let (mut turns, mut owner) = (visit / self.own_lanes * self.stride, visit % self.own_lanes);
        let mut place = 0;
        while place < rows.len() {
            // Each pass of this loop takes a run of visits whose entries are neighbours.
            let (mut entry, start) = ((owner % MAX_REMEMBERED) as usize, place);
            let count = (self.owners.len() - entry).min((self.own_lanes - owner) as usize);
            let end = rows.len().min(start + count);
            while place < end {
                let own = owner as u32 + (place - start) as u32;
                let mut index = self.origins[entry].wrapping_add(turns);
                if self.owners[entry] != own || index >= self.lens[entry] {
                    let position = first + place as u64 * self.world_size;
                    index = self.open(entry, epoch, position);
                    (self.owners[entry], self.origins[entry]) = (own, index.wrapping_sub(turns));
                }
                let mut done = 1;
                if self.lens[entry] < SHORT_LEN {
                    rows[place] =
                        self.first_rows[entry] + u64::from(self.lists[entry][index as usize]);
                } else if self.grids.len[entry] == 0 {
                    rows[place] = self.row_at(epoch, first + place as u64 * self.world_size);
                } else {
                    done = self.going_on(entry, end - place, own, turns);
                    rows[place..place + done]
                        .copy_from_slice(&self.first_rows[entry..entry + done]);
                    let origins = &self.origins[entry..entry + done];
                    walkers.add_many(&self.grids, entry, origins, turns, place, rows);
                }
                (place, entry) = (place + done, entry + done);
            }
            owner += count as u64;
            if owner == self.own_lanes {
                (turns, owner) = (turns + self.stride, 0);
            }
        }
        walkers.finish(rows);
    }

    /// How many of `most` entries, from this one on, have a grid with the round's row in it.
    fn going_on(&self, entry: usize, most: usize, owner: u32, turns: u64) -> usize {
        let entries = entry..entry + most;
        let pieces = self.origins[entries.clone()].iter().zip(&self.grids.len[entries.clone()]);
        let ends = |(((origin, &len), &known), owner): (((&u64, &u32), &u32), u32)| {
            known != owner || origin.wrapping_add(turns) >= len.into()
        };
        pieces.zip(&self.owners[entries]).zip(owner..).position(ends).unwrap_or(most)
    }

    /// Remembers the piece that has `position`, and gives its index there.
    fn open(&mut self, entry: usize, epoch: &Course, position: u64) -> u64 {
        let (first_row, within, index) = self.locate(epoch, position);
        (self.first_rows[entry], self.lens[entry]) = (first_row, within.len);
        self.grids.set(entry, &within);
        if let Some(list) = listed(&within) {
            self.lists[entry] = list;
        }
        index
    }

    fn row_at(&self, epoch: &Course, position: u64) -> u64 {
        let (first_row, within, index) = self.locate(epoch, position);
        first_row + within.get(index)
    }

    /// The first row of the piece that has `position`, the order within it, and the index into that.
    fn locate(&self, epoch: &Course, position: u64) -> (u64, Permutation, u64) {
        let cut = epoch.cut(position % self.lanes, position / self.lanes);
        let within = cut.within.expect("a block's rows are permuted");
        (cut.first_row, within, position / self.lanes - cut.first_turn)
    }
}
