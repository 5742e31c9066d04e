//! From the rows of a view to stored rows.
//!
//! Every subset but a take keeps the stored order, so a block of its rows is still one stretch of
//! the file.

use std::ops::Range;
use std::sync::Arc;

use super::narrowing::Narrowing;
use super::selection::Selection;

/// The rows that are sorted into the parts of a concat at once, on the stack.
const SORTED_ROWS: usize = 512;
/// Sorting out one part is a pass over the rows, so after this many they go one by one.
const SORTED_PARTS: usize = 8;

/// One dataset of a concat.
#[derive(Clone)]
struct SubsetPart {
    /// Its rows among those of the concat.
    rows: Range<u64>,
    /// The stored rows of the parts before it.
    stored_before: u64,
    subset: Subset,
}

#[derive(Clone)]
pub struct Subset {
    rows: u64,
    /// The parts of a concat, which the narrowings choose from. It is empty if they choose from all
    /// stored rows.
    parts: Arc<[SubsetPart]>,
    /// The slices, splits, filters and takes, in the order in which they were applied.
    narrowings: Vec<Narrowing>,
    history: Arc<Vec<Selection>>,
    is_rising: bool,
}

impl Subset {
    pub fn all(rows: u64) -> Self {
        let (parts, narrowings, history) = Default::default();
        Self { rows, parts, narrowings, history, is_rising: true }
    }

    pub fn narrowed(&self, narrowing: Narrowing) -> Self {
        let mut next = Self { rows: narrowing.rows(), ..self.clone() };
        next.is_rising &= narrowing.is_rising();
        Arc::make_mut(&mut next.history).push(narrowing.selection());
        next.narrowings.push(narrowing);
        next
    }

    /// The subset of a view that has made `rows` new stored rows out of this one's, as packs and
    /// windows do. It has all of them, and keeps this history.
    pub fn remade(&self, rows: u64, selection: Selection) -> Self {
        Self { history: Arc::new([&self.history[..], &[selection]].concat()), ..Self::all(rows) }
    }

    /// These subsets one after another. Each comes with the number of its stored rows, which are
    /// laid end to end too.
    pub fn chained(subsets: &[(&Self, u64)]) -> Self {
        let (mut parts, mut history, mut rows, mut stored) = (Vec::new(), Vec::new(), 0, 0);
        for &(subset, stored_rows) in subsets {
            history.extend(subset.history.iter().cloned());
            history.push(Selection::Part { rows: subset.rows, stored_rows });
            // A concat that is built up one dataset at a time does not nest.
            if subset.narrowings.is_empty() && !subset.parts.is_empty() {
                parts.extend(subset.parts.iter().map(|part| SubsetPart {
                    rows: rows + part.rows.start..rows + part.rows.end,
                    stored_before: stored + part.stored_before,
                    subset: part.subset.clone(),
                }));
            } else {
                let (rows, subset) = (rows..rows + subset.rows, subset.clone());
                parts.push(SubsetPart { rows, stored_before: stored, subset });
            }
            (rows, stored) = (rows + subset.rows, stored + stored_rows);
        }
        history.push(Selection::Concat { parts: subsets.len() });
        if parts.iter().all(|part| part.subset.is_all()) {
            parts.clear();
        }
        let is_rising = parts.iter().all(|part| part.subset.is_rising);
        Self { parts: parts.into(), history: history.into(), is_rising, ..Self::all(rows) }
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Subsets with the same history have the same rows.
    pub fn history(&self) -> &[Selection] {
        &self.history
    }

    /// Whether it leaves out stored rows between its first and its last, or is out of their order.
    pub fn has_gaps(&self) -> bool {
        self.stretch(0..self.rows).is_none()
    }

    /// Whether each row has its stored number.
    pub fn is_all(&self) -> bool {
        self.narrowings.is_empty() && self.parts.is_empty()
    }

    /// Whether each row is stored after the one before it.
    pub fn is_rising(&self) -> bool {
        self.is_rising
    }

    /// Whether it finds its rows in a list, as a filter and a take do.
    pub fn has_list(&self) -> bool {
        let is_list = |it: &Narrowing| matches!(it, Narrowing::Filter(_) | Narrowing::Take(_));
        self.narrowings.iter().any(is_list) || self.parts.iter().any(|it| it.subset.has_list())
    }

    fn part_of(&self, row: u64) -> usize {
        self.parts.partition_point(|part| part.rows.end <= row)
    }

    /// The stored row behind `row`.
    #[inline]
    pub fn stored(&self, row: u64) -> u64 {
        self.stored_in_part(self.narrowings.iter().rev().fold(row, |row, it| it.get(row)))
    }

    fn stored_in_part(&self, row: u64) -> u64 {
        let Some(part) = self.parts.get(self.part_of(row)) else { return row };
        part.stored_before + part.subset.stored(row - part.rows.start)
    }

    /// The stored rows behind `rows`, if they are neighbours in this order.
    pub fn stretch(&self, rows: Range<u64>) -> Option<Range<u64>> {
        let stored = self.stored(rows.start)..self.stored(rows.end - 1) + 1;
        let has_length = stored.end.wrapping_sub(stored.start) == rows.end - rows.start;
        let is_in_order = || rows.map(|row| self.stored(row)).eq(stored.clone());
        (has_length && (self.is_rising || is_in_order())).then_some(stored)
    }

    /// Calls `each` with rising ranges of stored rows that together have all of `rows`. A range may
    /// have other rows too, but never goes across the parts of a concat.
    pub fn cover(&self, rows: Range<u64>, each: &mut dyn FnMut(Range<u64>)) {
        let rows = self.narrowings.iter().rev().fold(rows, |rows, it| it.span(rows));
        if self.parts.is_empty() {
            return each(rows);
        }
        for part in &self.parts[self.part_of(rows.start)..=self.part_of(rows.end - 1)] {
            let (Range { start, end }, before) = (part.rows.clone(), part.stored_before);
            let own = rows.start.max(start) - start..rows.end.min(end) - start;
            part.subset.cover(own, &mut |stored| each(before + stored.start..before + stored.end));
        }
    }

    /// One range of stored rows that has all of `rows`.
    pub fn span(&self, rows: Range<u64>) -> Range<u64> {
        let (mut start, mut end) = (u64::MAX, 0);
        self.cover(rows, &mut |stored| (start, end) = (start.min(stored.start), stored.end));
        start..end
    }

    /// Replaces each row by the stored row behind it.
    pub fn to_stored(&self, rows: &mut [u64]) {
        self.narrowings.iter().rev().for_each(|narrowing| narrowing.get_all(rows));
        if !self.parts.is_empty() {
            rows.chunks_mut(SORTED_ROWS).for_each(|rows| self.to_stored_in_parts(rows));
        }
    }

    /// Gives each part its rows together, since that is the fast way through its own subset.
    fn to_stored_in_parts(&self, rows: &mut [u64]) {
        let mut pending: [u16; SORTED_ROWS] = std::array::from_fn(|place| place as u16);
        let (mut places, mut own, mut left) = ([0; SORTED_ROWS], [0; SORTED_ROWS], rows.len());
        for _ in 0..SORTED_PARTS {
            let Some(&first) = pending[..left].first() else { return };
            let part = &self.parts[self.part_of(rows[usize::from(first)])];
            let (mut found, mut others) = (0, 0);
            // Both lists are written and one moves on, since a branch here could not be predicted.
            for at in 0..left {
                let place = pending[at];
                let row = rows[usize::from(place)].wrapping_sub(part.rows.start);
                (own[found], places[found], pending[others]) = (row, place, place);
                found += usize::from(row < part.subset.rows);
                others = at + 1 - found;
            }
            part.subset.to_stored(&mut own[..found]);
            for (&place, stored) in places.iter().zip(&own[..found]) {
                rows[usize::from(place)] = part.stored_before + stored;
            }
            left = others;
        }
        for &place in &pending[..left] {
            rows[usize::from(place)] = self.stored_in_part(rows[usize::from(place)]);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::dataset::rows::split::SplitSide;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn many_rows_at_once_are_found_as_each_is_by_itself(
            bits in 4..50_u32, block_rows in 1..4_u64, random: [u64; 3], validation: bool, rows: Vec<u64>,
        ) {
            let all = 12 + random[0] % (1 << bits);
            let held_out = 1 + random[1] % (all.div_ceil(block_rows) - 1);
            let split = SplitSide { of: all, block_rows, held_out, seed: random[2], validation };
            let side = Subset::all(all + 5).narrowed(Narrowing::Slice(5..all + 5)).narrowed(Narrowing::Split(split));
            let subset = Subset::chained(&vec![(&side, all + 5); 1 + random[2] as usize % 12]);
            let mut rows = Vec::from_iter(rows.iter().map(|row| row % subset.rows()));
            let expected = Vec::from_iter(rows.iter().map(|&row| subset.stored(row)));
            subset.to_stored(&mut rows);
            prop_assert_eq!(rows, expected);
        }
    }
}
