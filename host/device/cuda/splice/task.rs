//! One walker's work on one part, or on one concat.

use gpufeed_kernels::task::{STAGED_UNIT, Share, Words};

use super::formula::Formula;
use crate::transform::Portion;

pub const WARP_THREADS: usize = 32;

/// A part, and where it is read and written.
pub struct FusedPart<'a> {
    pub portion: &'a Portion,
    /// Where its stored rows lie in the staged batch. Next-token targets are made from the inputs'
    /// rows, and have their offset.
    pub source: u64,
    /// Where the data that comes with the rows lies: the images' placements, or each row's last
    /// next-token target.
    pub extras: u64,
    /// Where its images' mean greys lie in the scratch memory, if it has any.
    pub means: u64,
    /// The number of the target that it writes.
    pub target: usize,
}

/// The code that a task needs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Variant {
    pub walker: String,
    pub formula: Formula,
    /// For a matrix: each kind of column's entry and formula.
    pub cells: Vec<(String, Formula)>,
}

impl Variant {
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.cells.iter().map(|(_, formula)| formula).chain([&self.formula])
    }
}

pub struct FusedTask {
    pub variant: Variant,
    pub share: Share,
    words: Vec<u32>,
}

impl FusedTask {
    /// `threads` is below 2^31, and `table` is where the walker's own table begins.
    pub fn new(
        part: &FusedPart,
        variant: Variant,
        (threads, table): (u32, u32),
        description: &impl Words,
    ) -> Self {
        let share = Share {
            first_thread: 0,
            threads,
            target: part.target as u32,
            source: units(part.source),
            extras: units(part.extras),
            table,
        };
        Self { variant, share, words: description.words().to_vec() }
    }

    /// What the walker reads.
    pub fn words(&self) -> Vec<u32> {
        [self.share.words(), &self.words].concat()
    }
}

/// An offset in the staged batch or the scratch memory, as a kernel takes it.
pub fn units(offset: u64) -> u32 {
    assert!(offset.is_multiple_of(STAGED_UNIT as u64));
    (offset / STAGED_UNIT as u64).try_into().expect("a staged batch is below 1 TiB")
}
