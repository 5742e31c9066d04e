//! The stretches of a dataset's rows that are read together to be held.

use std::ops::Range;
use std::sync::Arc;

use strength_reduce::StrengthReducedU64;

use crate::Dataset;
use crate::dataset::first_not;
use crate::source::Segments;

#[derive(Clone)]
pub enum Units {
    Even {
        each: StrengthReducedU64,
        rows: u64,
    },
    /// The row at which each unit ends.
    Listed(Arc<[u64]>),
}

impl Units {
    pub fn even(each: u64, data: &Dataset) -> Self {
        Self::Even { each: StrengthReducedU64::new(each), rows: data.distinct_rows() }
    }

    /// One unit for each segment, if the dataset has their rows in order.
    pub fn of_segments(segments: &Segments, data: &Dataset) -> Option<Self> {
        let subset = Some(&data.subset).filter(|it| it.is_rising())?;
        let rows_before = |&end: &u64| first_not(subset.rows(), |row| subset.stored(row) < end);
        let mut ends =
            Vec::from_iter(segments.ends().iter().map(rows_before).filter(|&end| end > 0));
        ends.dedup();
        Some(Self::Listed(ends.into()))
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Even { each, rows } => rows.div_ceil(each.get()) as usize,
            Self::Listed(ends) => ends.len(),
        }
    }

    /// The number of the unit that has a row.
    #[inline]
    pub fn find(&self, row: u64) -> usize {
        match self {
            Self::Even { each, .. } => (row / *each) as usize,
            Self::Listed(ends) => ends.partition_point(|&end| end <= row),
        }
    }

    pub fn rows(&self, unit: usize) -> Range<u64> {
        match self {
            Self::Even { each, rows } => {
                unit as u64 * each.get()..(*rows).min((unit as u64 + 1) * each.get())
            }
            Self::Listed(ends) => unit.checked_sub(1).map_or(0, |before| ends[before])..ends[unit],
        }
    }
}
