//! The ways to choose among the rows of a view.

use std::ops::Range;
use std::sync::Arc;

use super::row_list::RowList;
use super::selection::{Selection, digest_text};
use super::split::SplitSide;

#[derive(Clone)]
pub enum Narrowing {
    Slice(Range<u64>),
    Split(SplitSide),
    Filter(Arc<RowList>),
    Take(Arc<RowList>),
}

impl Narrowing {
    pub fn rows(&self) -> u64 {
        match self {
            Self::Slice(rows) => rows.end - rows.start,
            Self::Split(side) => side.rows(),
            Self::Filter(list) | Self::Take(list) => list.len,
        }
    }

    /// The number that its row `index` has among the rows that it chose from.
    #[inline]
    pub fn get(&self, index: u64) -> u64 {
        match self {
            Self::Slice(rows) => rows.start + index,
            Self::Split(side) => side.get(index),
            Self::Filter(list) | Self::Take(list) => list.get(index),
        }
    }

    /// Replaces each index as `get` would, but faster.
    pub fn get_all(&self, indexes: &mut [u64]) {
        match self {
            Self::Slice(rows) => indexes.iter_mut().for_each(|index| *index += rows.start),
            Self::Split(side) => side.get_all(indexes),
            Self::Filter(list) | Self::Take(list) => {
                indexes.iter_mut().for_each(|index| *index = list.get(*index));
            }
        }
    }

    pub fn is_rising(&self) -> bool {
        !matches!(self, Self::Take(list) if !list.is_rising)
    }

    /// A range that has the rows at all of these indexes.
    pub fn span(&self, indexes: Range<u64>) -> Range<u64> {
        match self {
            Self::Take(list) if !list.is_rising => list.bounds.clone(),
            _ => self.get(indexes.start)..self.get(indexes.end - 1) + 1,
        }
    }

    pub fn selection(&self) -> Selection {
        match self {
            Self::Slice(rows) => Selection::Slice { start: rows.start, end: rows.end },
            &Self::Split(SplitSide { block_rows, held_out, seed, validation, .. }) => {
                Selection::Split { block_rows, held_out, seed, validation }
            }
            Self::Filter(it) => Selection::Filter { rows: it.len, digest: digest_text(it.digest) },
            Self::Take(it) => Selection::Take { rows: it.len, digest: digest_text(it.digest) },
        }
    }
}
