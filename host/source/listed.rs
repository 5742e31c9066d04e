//! Ragged rows that lie in memory, as flat values and offsets.

use std::ops::Range;
use std::sync::Arc;

use smallvec::smallvec;

use super::{Blobs, Items, Segment};
use crate::store::{Blob, Input};
use crate::{Error, Field, Result};

pub struct FlatLists {
    values: Arc<dyn Blob>,
    item_bytes: usize,
    /// Where each row begins among the items, and where the last ends.
    offsets: Vec<u64>,
}

impl FlatLists {
    pub fn new(field: &Field, values: Arc<dyn Blob>, offsets: Vec<u64>) -> Result<Self> {
        let item_bytes = field.row_bytes().max(1);
        if !values.len().is_multiple_of(item_bytes) {
            return Err(Error::Data(format!(
                "{} bytes are not a whole number of items of {field}; check the shape",
                values.len()
            )));
        }
        let items = (values.len() / item_bytes) as u64;
        let is_bad = |pair: &[u64]| pair[1] < pair[0] || pair[1] - pair[0] > u32::MAX.into();
        let problem = match (offsets.windows(2).position(is_bad), offsets.last()) {
            (Some(row), _) => {
                let (start, end) = (offsets[row], offsets[row + 1]);
                let fault = if end < start { "go backwards" } else { "are 2^32 or more apart" };
                format!("{fault} at row {row}, from {start} to {end}")
            }
            (None, Some(&end)) if end == items => return Ok(Self { values, item_bytes, offsets }),
            (None, Some(end)) => format!("end at {end}, but there are {items} items"),
            (None, None) => "are empty".to_owned(),
        };
        Err(Error::Data(format!(
            "column {:?}: the offsets {problem}; give where each row begins, and then where the last ends",
            field.name
        )))
    }
}

impl Segment for FlatLists {
    fn rows(&self) -> u64 {
        self.offsets.len() as u64 - 1
    }

    fn blobs(&self) -> Blobs<'_> {
        smallvec![&self.values]
    }

    fn stored_bytes(&self) -> u64 {
        self.values.len() as u64
    }

    fn least_room(&self) -> usize {
        0
    }

    fn lengths(&self, rows: Range<u64>, out: &mut [u32], _: &mut Input) -> Result<()> {
        let bounds = self.offsets[rows.start as usize..=rows.end as usize].windows(2);
        out.iter_mut().zip(bounds).for_each(|(len, pair)| *len = (pair[1] - pair[0]) as u32);
        Ok(())
    }

    fn items(
        &self,
        row: u64,
        within: Range<u32>,
        input: &mut Input,
        each: &mut Items,
    ) -> Result<()> {
        let (start, end) = (self.offsets[row as usize], self.offsets[row as usize + 1]);
        let at = |place: u32| end.min(start + u64::from(place)) as usize * self.item_bytes;
        each(input.get(&*self.values, at(within.start)..at(within.end))?);
        Ok(())
    }
}
