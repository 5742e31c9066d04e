//! The lengths of a ragged column's rows.

use gpufeed::{Dataset, PackCounts, Result};
use serde::Serialize;

use crate::output::count;

/// Lengths are counted in items. Of two middle rows, the longer is the median.
#[derive(Serialize)]
pub struct Lengths {
    least: u32,
    median: u32,
    longest: u32,
    pub total: u64,
}

impl Lengths {
    pub fn of(data: &Dataset, column: &str) -> Result<Self> {
        let mut all = data.lengths(column)?;
        let middle = all.len() / 2;
        Ok(Self {
            median: *all.select_nth_unstable(middle).1,
            least: all.iter().copied().min().unwrap_or(0),
            longest: all.iter().copied().max().unwrap_or(0),
            total: all.iter().copied().map(u64::from).sum(),
        })
    }

    pub fn describe(&self, column: &str) -> String {
        let [least, median, longest] =
            [self.least, self.median, self.longest].map(|it| count(it.into()));
        format!(
            "{column:?}: least {least}, median {median}, longest {longest}, total {}",
            count(self.total)
        )
    }
}

pub fn describe_packs(packs: &PackCounts) -> String {
    format!(
        "{} documents, of which {} are split, fill {:.1}% of rows of {} tokens",
        count(packs.documents),
        count(packs.split_documents),
        100.0 * packs.fill(),
        count(packs.length.into())
    )
}
