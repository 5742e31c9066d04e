//! Rows as a device is given them: a base address and an index for each.

use std::ops::{Range, RangeInclusive};
use std::{ptr, slice};

use super::pace::Pace;
use crate::order::EpochKey;
use crate::system::{LINE, prefetch};

/// After this much of a row, the hardware's prefetcher has taken over.
const PREFETCH_BYTES: usize = 2048;
/// How many cache lines are asked for ahead of the row in hand, and how many rows at most.
const LINES_AHEAD: usize = 96;
const ROWS_AHEAD: usize = 32;
/// Rows of these widths are prefetched line by line, as `pace` describes. Narrower rows are
/// prefetched at once, and wider ones would leave the cache before their turn.
pub const PACED_BYTES: RangeInclusive<usize> = 257..=64 << 10;

/// Work that needs a list of its own for rows takes this many at a time.
pub const DENSE_ROWS: usize = 4096;
static COUNTING: [u64; DENSE_ROWS] = {
    let (mut numbers, mut at) = ([0; DENSE_ROWS], 0);
    while at < DENSE_ROWS {
        numbers[at] = at as u64;
        at += 1;
    }
    numbers
};

/// Rows of one length, each at `base + index * stride`.
#[derive(Clone, Copy)]
pub struct Scattered<'a> {
    base: usize,
    stride: usize,
    indexes: &'a [u64],
    row_bytes: usize,
    /// Whether they are in the processor's cache, or on their way there.
    is_near: bool,
}

impl<'a> Scattered<'a> {
    /// # Safety
    /// For each index, the `row_bytes` at `base + index * stride` may be read during `'a`, and nothing
    /// writes them meanwhile. Their provenance has been exposed.
    pub unsafe fn new(base: usize, stride: usize, indexes: &'a [u64], row_bytes: usize) -> Self {
        Self { base, stride, indexes, row_bytes, is_near: false }
    }

    /// Rows of `bytes`, which begins with row number `first`. Panics if one lies outside.
    pub fn within(
        bytes: &'a [u8],
        first: u64,
        stride: usize,
        indexes: &'a [u64],
        row_bytes: usize,
    ) -> Self {
        let last = (bytes.len().checked_sub(row_bytes).expect("there is a row") / stride) as u64;
        assert!(all_within(indexes, first, last), "a row lies outside its buffer");
        let base =
            bytes.as_ptr().expose_provenance().wrapping_sub((first as usize).wrapping_mul(stride));
        // SAFETY: each row lies in `bytes`, as was just checked.
        unsafe { Self::new(base, stride, indexes, row_bytes) }
    }

    /// Up to `DENSE_ROWS` rows that lie end to end, and have just been written.
    pub fn dense(bytes: &'a [u8], row_bytes: usize) -> Self {
        let indexes = &COUNTING[..bytes.len() / row_bytes];
        // SAFETY: that many whole rows lie in `bytes`.
        unsafe { Self::new(bytes.as_ptr().expose_provenance(), row_bytes, indexes, row_bytes) }
            .near()
    }

    pub fn len(&self) -> usize {
        self.indexes.len()
    }

    pub fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    /// Only these of the rows.
    #[inline(always)]
    pub fn part(self, rows: Range<usize>) -> Self {
        Self { indexes: &self.indexes[rows], ..self }
    }

    /// Only these bytes of each row.
    #[inline(always)]
    pub fn field(self, offset: usize, bytes: usize) -> Self {
        assert!(offset <= self.row_bytes && bytes <= self.row_bytes - offset);
        Self { base: self.base.wrapping_add(offset), row_bytes: bytes, ..self }
    }

    /// Says that they need no prefetching.
    #[inline(always)]
    pub fn near(self) -> Self {
        Self { is_near: true, ..self }
    }

    #[inline(always)]
    fn address(&self, index: u64) -> *const u8 {
        ptr::with_exposed_provenance(
            self.base.wrapping_add((index as usize).wrapping_mul(self.stride)),
        )
    }

    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = &'a [u8]> {
        // SAFETY: that is the contract of `new`, and other methods only narrow what it covers.
        let row =
            move |&index| unsafe { slice::from_raw_parts(self.address(index), self.row_bytes) };
        self.indexes.iter().map(row)
    }

    /// The rows in groups of `N`, and those that are left over.
    #[inline(always)]
    pub fn groups<const N: usize>(self) -> (impl Iterator<Item = [&'a [u8]; N]>, Self) {
        let (groups, rest) = self.indexes.as_chunks::<N>();
        let group = move |indexes: &'a [u64; N]| {
            let mut rows = [&[][..]; N];
            rows.iter_mut()
                .zip(Self { indexes, ..self }.iter())
                .for_each(|(slot, row)| *slot = row);
            rows
        };
        (groups.iter().map(group), Self { indexes: rest, ..self })
    }

    /// Visits each row with its number among these, having asked for later ones.
    #[inline(always)]
    pub fn visit(self, mut each: impl FnMut(usize, &'a [u8])) {
        if self.is_near {
            for (at, row) in self.iter().enumerate() {
                each(at, row);
            }
            return;
        }
        self.visit_paced(
            false,
            #[inline(always)]
            |at, row, _| each(at, row),
        );
    }

    /// As `visit`. If `each` goes through its row at the pace, wide rows are asked for that way.
    #[inline(always)]
    pub fn visit_paced(self, keeps_pace: bool, mut each: impl FnMut(usize, &'a [u8], Pace)) {
        let is_paced = keeps_pace && PACED_BYTES.contains(&self.row_bytes);
        let asked = if is_paced { self.row_bytes } else { self.row_bytes.min(PREFETCH_BYTES) };
        let ahead = (LINES_AHEAD / asked.div_ceil(LINE)).clamp(1, ROWS_AHEAD);
        let far = if self.is_near { &[] } else { self.indexes };
        let (first, later) = far.split_at(ahead.min(far.len()));
        first.iter().for_each(|&index| self.prefetch_row(index));
        for (at, row) in self.iter().enumerate() {
            let mut pace = Pace::default();
            match later.get(at) {
                Some(&index) if is_paced => pace = Pace::towards(self.address(index), row),
                Some(&index) => self.prefetch_row(index),
                None => {}
            }
            each(at, row, pace);
        }
    }

    /// Prefetches all of the rows.
    #[inline(always)]
    pub fn prefetch(self) {
        self.indexes.iter().for_each(|&index| self.prefetch_row(index));
    }

    #[inline(always)]
    fn prefetch_row(&self, index: u64) {
        let (address, last) = (self.address(index), self.row_bytes.min(PREFETCH_BYTES) - 1);
        // The loop takes the same steps for every row, wherever it begins in a line, so that no
        // branch is mispredicted.
        let mut offset = 0;
        while offset < last {
            prefetch(address.wrapping_add(offset));
            offset += LINE;
        }
        prefetch(address.wrapping_add(last));
    }
}

/// Whether each index is from `first` to `first + more`, where `more` is below 2^63.
pub fn all_within(indexes: &[u64], first: u64, more: u64) -> bool {
    // Only for such an index are both differences below 2^63. Unlike a maximum, this is vectorised.
    let signs = |signs, index: &u64| {
        let index = index.wrapping_sub(first);
        signs | index | more.wrapping_sub(index)
    };
    indexes.iter().fold(0, signs) < 1 << 63
}

/// Neighbouring rows of a batch.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// Where they begin in the batch.
    pub first: usize,
    pub from: Scattered<'a>,
    /// Their numbers in the dataset. These may be missing unless the column's operation asks for them.
    pub numbers: &'a [u64],
    pub epoch_key: EpochKey,
}

impl Rows<'_> {
    /// What the random choices for one of them come from.
    pub fn key(&self, index: usize) -> u64 {
        self.epoch_key.of(index, self.numbers[index])
    }
}

/// One stored column of all of a batch's rows.
#[derive(Clone, Copy)]
pub struct WholeBatch<'a> {
    /// The rows lie end to end.
    pub bytes: &'a [u8],
    pub numbers: &'a [u64],
    pub epoch_key: EpochKey,
}
