//! The rows of a filter or a take, in a few bits each.
//!
//! Finding a row takes two loads and no branch, on any processor and however the rows are spread. A
//! filter of half the rows takes about a byte for each that it keeps.

use std::ops::Range;

use crate::order::derive;

const GROUP_ROWS: usize = 64;

/// Neighbouring entries of the list, each stored as its distance from a line that rises by one.
#[derive(Clone, Copy)]
struct RowGroup {
    /// Where the line begins. It wraps if that is below 0.
    base: u64,
    /// The byte at which its distances begin, and in the low 8 bits the width of each.
    place: u64,
}

pub struct RowList {
    groups: Vec<RowGroup>,
    /// The packed distances. They end with a spare word, so that any of them can be read with one
    /// load of 8 bytes.
    distances: Vec<u8>,
    pub len: u64,
    /// Whether each row is greater than the last.
    pub is_rising: bool,
    /// The shortest range that has all the rows.
    pub bounds: Range<u64>,
    /// A hash of the rows, by which a checkpoint tells this list from another.
    pub digest: u64,
}

impl RowList {
    /// The rows are below 2^56, so a distance lies within the 8 bytes from its first.
    pub fn of(rows: impl IntoIterator<Item = u64>) -> Self {
        let (groups, distances) = Default::default();
        let bounds = Range { start: u64::MAX, end: 0 };
        let mut list = Self { groups, distances, len: 0, is_rising: true, bounds, digest: 0 };
        let (mut rows, mut group) = (rows.into_iter().fuse(), Vec::with_capacity(GROUP_ROWS));
        loop {
            group.clear();
            group.extend(rows.by_ref().take(GROUP_ROWS));
            if group.is_empty() {
                break;
            }
            list.push(&group);
        }
        list.distances.extend([0; 8]);
        list.distances.shrink_to_fit();
        list.groups.shrink_to_fit();
        list
    }

    fn push(&mut self, rows: &[u64]) {
        for (&row, index) in rows.iter().zip(self.len..) {
            self.is_rising &= row >= self.bounds.end;
            self.bounds = self.bounds.start.min(row)..self.bounds.end.max(row + 1);
            self.digest = self.digest.wrapping_add(derive(index, row));
        }
        self.len += rows.len() as u64;

        let levels = || rows.iter().zip(0..).map(|(&row, at)| row as i64 - at);
        let base = levels().min().unwrap_or(0);
        let width = u64::BITS - (levels().max().unwrap_or(0) - base).leading_zeros();
        let start = self.distances.len();
        self.groups
            .push(RowGroup { base: base as u64, place: (start as u64) << 8 | u64::from(width) });
        let (mut pending, mut bits) = (0_u128, 0);
        for level in levels() {
            pending |= ((level - base) as u128) << bits;
            bits += width;
            if bits >= u64::BITS {
                self.distances.extend((pending as u64).to_le_bytes());
                (pending, bits) = (pending >> u64::BITS, bits - u64::BITS);
            }
        }
        self.distances.extend(&pending.to_le_bytes()[..bits.div_ceil(8) as usize]);
    }

    #[inline(always)]
    pub fn get(&self, index: u64) -> u64 {
        let RowGroup { base, place } = self.groups[index as usize / GROUP_ROWS];
        let (within, width) = (index % GROUP_ROWS as u64, place & 0xff);
        let bit = within * width;
        let at = ((place >> 8) + bit / 8) as usize;
        let word: u64 = bytemuck::pod_read_unaligned(&self.distances[at..at + 8]);
        base.wrapping_add(within + (word >> (bit % 8) & ((1 << width) - 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_any_spread_come_back_as_they_were_given() {
        for (bits, len) in (0..=56).zip((1..).step_by(7)) {
            let mut rows = Vec::from_iter((0..len).map(|at| derive(bits, at) % (1 << bits)));
            rows.extend([(1 << bits) - 1, 0]);
            let list = RowList::of(rows.iter().copied());
            assert_eq!(Vec::from_iter((0..list.len).map(|index| list.get(index))), rows);
            assert_eq!((list.bounds, list.is_rising), (0..1 << bits, false));
        }
    }

    #[test]
    fn half_of_the_rows_take_about_a_byte_each() {
        let list = RowList::of((0..200_000).filter(|&row| derive(1, row).is_multiple_of(2)));
        let bytes = list.distances.capacity() + size_of::<RowGroup>() * list.groups.capacity();
        assert!(list.is_rising && bytes as u64 <= list.len * 5 / 4, "{bytes}");
    }
}
