//! What both kinds of chunk shuffle are made of.
//!
//! A *stint* is rows that a lane reads in one go, forwards: neighbouring small chunks, or a large one.
//! A long stint is cut into pieces, and rows are permuted within each piece.

use std::ops::Range;

use gpufeed_kernels::order::{Permutation, below, derive};

use super::grid::ChunkGrid;

/// If the rows make more pieces than this, each stint has several, so that a list of stints stays
/// small.
const MOST_BLOCKS: u64 = 1 << 16;

/// A stint's place in a list that is gone through from start to end.
#[derive(Clone, Copy)]
pub struct Stint {
    pub first_row: u64,
    /// The rows of the list up to its end. Until the list is summed, only its own.
    end: u64,
}

/// A lane's number and the number of lanes. Lanes that cut their rows at different points reach new
/// pieces at different times, which spreads the decoding evenly.
#[derive(Clone, Copy)]
pub struct Stagger(pub u64, pub u64);

impl Stagger {
    pub const NONE: Self = Self(0, 1);

    /// How many rows the lane's first part lacks, where a whole part has `rows`. It never lacks all
    /// of them.
    fn lack(self, rows: u64) -> u64 {
        (u128::from(rows) * u128::from(self.0) / u128::from(self.1)) as u64
    }
}

/// The sizes into which rows are cut.
#[derive(Clone, Copy)]
pub struct Grain {
    /// The most rows that a piece has.
    pub piece_rows: u64,
    /// Small chunks are merged up to this. It is a multiple of `piece_rows`.
    stint_rows: u64,
}

impl Grain {
    pub fn new(rows: u64, piece_rows: u64) -> Self {
        Self {
            piece_rows,
            stint_rows: piece_rows * rows.div_ceil(piece_rows).div_ceil(MOST_BLOCKS),
        }
    }

    /// The most stints that `rows` make, in so many calls of `cut`. Any two neighbours have more
    /// than `stint_rows` together, unless one is a call's first.
    pub fn most_stints(&self, rows: u64, calls: u64) -> usize {
        (2 * (rows / self.stint_rows) + 2 * calls).min(rows) as usize
    }

    /// Adds the stints of these rows, in their stored order.
    pub fn cut(&self, grid: &ChunkGrid, rows: Range<u64>, stagger: Stagger, all: &mut Vec<Stint>) {
        let (mut start, mut most) = (rows.start, self.stint_rows - stagger.lack(self.stint_rows));
        while start < rows.end {
            let end = match rows.end - start <= self.stint_rows {
                true => rows.end,
                false => grid.chunk_of(start + most).start.max(grid.chunk_of(start).end),
            };
            all.push(Stint { first_row: start, end: end.min(rows.end) - start });
            (start, most) = (end, self.stint_rows);
        }
    }

    /// The piece of a stint that has `row`.
    pub fn piece(
        &self,
        grid: &ChunkGrid,
        stint: Range<u64>,
        row: u64,
        stagger: Stagger,
    ) -> Range<u64> {
        let len = stint.end - stint.start;
        let each = len.div_ceil(len.div_ceil(self.piece_rows));
        let keeps_step = each == len || grid.is_indivisible_at(stint.start);
        let lack = if keeps_step { 0 } else { stagger.lack(each) };
        let number = (row - stint.start + lack) / each;
        let at = |number: u64| stint.start + (number * each).saturating_sub(lack).min(len);
        at(number)..at(number + 1)
    }
}

/// Permutes all stints but the first `kept`, and sums the list.
pub fn draw(stints: &mut [Stint], kept: usize, key: u64) {
    for at in kept..stints.len() {
        let left = (stints.len() - at) as u64;
        stints.swap(at, at + below(derive(key, at as u64), left) as usize);
    }
    for at in 1..stints.len() {
        stints[at].end += stints[at - 1].end;
    }
}

/// Where stint `number` of a summed list begins in it.
pub fn start_of(stints: &[Stint], number: usize) -> u64 {
    number.checked_sub(1).map_or(0, |before| stints[before].end)
}

/// The rows of the stint that has this index of a summed list, and the row that the index stands for.
pub fn find(stints: &[Stint], index: u64) -> (Range<u64>, u64) {
    let number = stints.partition_point(|stint| stint.end <= index);
    let (Stint { first_row, end }, start) = (stints[number], start_of(stints, number));
    (first_row..first_row + (end - start), first_row + (index - start))
}

/// Each lane's number and its share of `rows`, in a drawn order. The shares lie end to end.
pub fn shares(rows: u64, lanes: u64, key: u64) -> impl Iterator<Item = (u64, Range<u64>)> {
    // With fewer rows than lanes, the last lanes have none.
    let (order, mut end) = (Permutation::new(lanes.min(rows), key), 0);
    (0..order.len).map(move |place| {
        let (lane, start) = (order.get(place), end);
        end += rows / lanes + u64::from(lane < rows % lanes);
        (lane, start..end)
    })
}
