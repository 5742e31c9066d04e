//! Views with some of a dataset's rows: slice, split, filter and take.

use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::narrowing::Narrowing;
use super::row_list::RowList;
use super::split::SplitSide;
use crate::dataset::Dataset;
use crate::{Error, Result};

impl Dataset {
    /// Only this range of rows.
    pub fn slice(&self, rows: impl RangeBounds<u64>) -> Result<Self> {
        let start = match rows.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match rows.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.distinct_rows(),
        };
        if start >= end || end > self.distinct_rows() {
            return Err(Error::setting(
                "slice",
                format!(
                    "{start}..{end} must hold at least one row, and lie within 0..{}",
                    self.distinct_rows()
                ),
            ));
        }
        self.narrowed(Narrowing::Slice(start..end))
    }

    /// A training set, and a validation set with `fraction` of the rows, chosen by `seed`.
    ///
    /// The validation rows are spread evenly through the data, so that sorted data leaves no class
    /// out. Both parts keep the stored order.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        self.split_blocks(fraction, seed, 1)
    }

    /// As [`split`](Self::split), keeping each block of `block_rows` rows on one side.
    ///
    /// The validation set is cheaper to read, but whole blocks of sorted data may leave classes out.
    pub fn split_blocks(&self, fraction: f64, seed: u64, block_rows: u64) -> Result<(Self, Self)> {
        if block_rows == 0 {
            return Err(Error::setting("block_rows", "is 0; it must be at least 1"));
        }
        let blocks = self.distinct_rows().div_ceil(block_rows);
        let held_out = (blocks as f64 * fraction).round() as u64;
        if !(1..blocks).contains(&held_out) {
            let unit = if block_rows == 1 { "rows" } else { "blocks" };
            return Err(Error::setting(
                "split",
                format!(
                    "{fraction} of {blocks} {unit} leaves one side empty; give a fraction between 0 and 1 that does not"
                ),
            ));
        }
        let of = self.distinct_rows();
        let side = |validation| {
            self.narrowed(Narrowing::Split(SplitSide {
                of,
                block_rows,
                held_out,
                seed,
                validation,
            }))
        };
        Ok((side(false)?, side(true)?))
    }

    /// Only the rows for which `mask` is true. It has a value for each row.
    pub fn filter(&self, mask: impl IntoIterator<Item = bool>) -> Result<Self> {
        let (rows, mut len) = (self.distinct_rows(), 0);
        let kept = mask.into_iter().inspect(|_| len += 1).zip(0..);
        let list = RowList::of(kept.filter_map(|(is_kept, row)| is_kept.then_some(row)));
        let problem = match list.len {
            _ if len != rows => format!(
                "has {len} values, but the dataset has {rows} rows; make it from this view's own columns"
            ),
            0 => format!("is false for all {rows} rows, and a dataset needs at least one"),
            _ => return self.narrowed(Narrowing::Filter(Arc::new(list))),
        };
        Err(Error::setting("mask", problem))
    }

    /// These rows, in this order and as often as they are named.
    ///
    /// Rows that are out of the stored order are read one by one, so sort them unless the order matters.
    pub fn take(&self, rows: impl IntoIterator<Item = u64>) -> Result<Self> {
        let mut checked = Ok(());
        let list = RowList::of(rows.into_iter().take_while(|&row| {
            checked = self.check_row(row);
            checked.is_ok()
        }));
        checked?;
        if list.len == 0 {
            return Err(Error::setting("rows", "is empty, and a dataset needs at least one row"));
        }
        self.narrowed(Narrowing::Take(Arc::new(list)))
    }

    fn narrowed(&self, narrowing: Narrowing) -> Result<Self> {
        let draw =
            self.narrowed_draw(narrowing.rows(), narrowing.is_rising(), &|row| narrowing.get(row))?;
        let layout = self.narrowed_layout(&narrowing);
        Ok(Self { subset: self.subset.narrowed(narrowing), draw, layout, ..self.clone() })
    }
}
