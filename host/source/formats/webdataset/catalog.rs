//! The index of one tar shard.
//!
//! Its description is a [`ShardOutline`]. Its numbers are the block at which each sample begins, and
//! then for each ending its samples' numbers, unless all have it, and its cells.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::members::BLOCK_BYTES;
use crate::source::formats::indexing::IndexContents;
use crate::{DType, Field};

/// A shard is no longer than this, so that a block's number fits in 32 bits.
pub const MAX_SHARD_BYTES: usize = BLOCK_BYTES << 32;

/// What the members of one ending hold, and so what their cells are.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// A cell is made by [`place`].
    Bytes,
    /// Arrays, of which none has been read yet.
    Unread,
    /// A cell is the value.
    Integers,
    /// A cell is made by [`ArrayPlace::cell`].
    Arrays { dtype: DType, shape: Vec<usize> },
    /// Why it cannot be a column, worded to follow the column's name.
    Unusable(String),
    /// What is wrong with one member, worded to follow the shard's name.
    Damaged(String),
}

/// The cell of a member's contents. It keeps a length of up to `u32::MAX`.
pub fn place(bytes: &Range<usize>) -> u64 {
    ((bytes.start / BLOCK_BYTES) as u64) << 32 | bytes.len().min(u32::MAX as usize) as u64
}

pub fn bytes_of(cell: u64) -> Range<usize> {
    let start = (cell >> 32) as usize * BLOCK_BYTES;
    start..start + cell as u32 as usize
}

/// Where and how the values of one .npy member lie.
#[derive(Clone, Copy)]
pub struct ArrayPlace {
    pub offset_bytes: usize,
    pub fortran: bool,
    pub big_endian: bool,
}

impl ArrayPlace {
    pub fn cell(self) -> u64 {
        (self.offset_bytes as u64) << 2 | u64::from(self.fortran) << 1 | u64::from(self.big_endian)
    }

    pub fn of(cell: u64) -> Self {
        let offset_bytes = (cell >> 2) as usize;
        Self { offset_bytes, fortran: cell & 2 != 0, big_endian: cell & 1 != 0 }
    }
}

/// The members of one ending.
#[derive(Serialize, Deserialize)]
pub struct Series {
    pub ending: String,
    pub content: Content,
    pub count: usize,
    /// The samples that have one, in rising order. Empty in an index if all have.
    #[serde(skip)]
    pub samples: Vec<u64>,
    #[serde(skip)]
    pub cells: Vec<u64>,
}

impl Series {
    /// Each member's sample and cell.
    pub fn members(&self) -> impl Iterator<Item = (usize, u64)> {
        let sample = |at: usize| self.samples.get(at).map_or(at, |&sample| sample as usize);
        self.cells.iter().enumerate().map(move |(at, &cell)| (sample(at), cell))
    }

    fn lies_within(&self, shard_bytes: usize) -> bool {
        let mut cells = self.cells.iter().copied();
        match &self.content {
            Content::Bytes => cells.all(|cell| bytes_of(cell).end <= shard_bytes),
            Content::Arrays { dtype, shape } => {
                let field = Field::new("", *dtype, &**shape);
                let last = shard_bytes.checked_sub(field.row_bytes());
                field.problem().is_none()
                    && cells.all(|cell| Some(ArrayPlace::of(cell).offset_bytes) <= last)
            }
            _ => true,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct ShardOutline {
    pub samples: usize,
    pub series: Vec<Series>,
    /// How many links, and files like no sample's, were passed over, and the name of one.
    pub strays: Option<(usize, String)>,
    /// A key that comes again after another.
    pub repeated_key: Option<String>,
    /// Whether its samples lie in several folders.
    pub has_folders: bool,
}

pub struct Catalog {
    pub outline: ShardOutline,
    /// The block at which each sample's first header begins.
    pub starts: Vec<u32>,
}

impl Catalog {
    pub fn contents(&self) -> IndexContents {
        let series = self.outline.series.iter().flat_map(|it| it.samples.iter().chain(&it.cells));
        IndexContents {
            description: serde_json::to_vec(&self.outline).expect("an outline has no maps"),
            numbers: self.starts.iter().map(|&start| start.into()).chain(series.copied()).collect(),
        }
    }

    pub fn parse(contents: &IndexContents, shard_bytes: usize) -> Option<Self> {
        let mut outline: ShardOutline = serde_json::from_slice(&contents.description).ok()?;
        let (mut numbers, samples) = (&contents.numbers[..], outline.samples);
        let starts = numbers.split_off(..samples)?.iter().map(|&start| start as u32).collect();
        for series in &mut outline.series {
            let listed = if series.count == samples { 0 } else { series.count };
            series.samples = numbers.split_off(..listed)?.to_vec();
            series.cells = numbers.split_off(..series.count)?.to_vec();
            let is_sound = series.samples.is_sorted_by(|a, b| a < b)
                && series.samples.last().is_none_or(|&last| last < samples as u64)
                && series.lies_within(shard_bytes);
            is_sound.then_some(())?;
        }
        let endings = HashSet::<_>::from_iter(outline.series.iter().map(|series| &series.ending));
        (numbers.is_empty() && endings.len() == outline.series.len())
            .then_some(Self { outline, starts })
    }
}
