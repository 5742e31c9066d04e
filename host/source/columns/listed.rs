//! Ragged rows as flat values, with offsets that are kept in memory.

use std::ops::Range;
use std::sync::Arc;

use smallvec::smallvec;

use crate::source::{Blobs, Extents, Items, Origin, Segment};
use crate::store::{Blob, Input, Medium};
use crate::system::prefetch;
use crate::{Error, Field, Result};

pub struct FlatLists {
    values: Arc<dyn Blob>,
    item_bytes: usize,
    /// Where each row begins among the items, and where the last ends.
    offsets: Vec<u64>,
    longest: u64,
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
        let problem = match (offsets.windows(2).position(|pair| pair[1] < pair[0]), offsets.last())
        {
            (Some(row), _) => {
                format!("go backwards at row {row}, from {} to {}", offsets[row], offsets[row + 1])
            }
            (None, Some(&end)) if end == items => {
                let longest = offsets.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0);
                return match field.problem_with_longest(longest) {
                    Some(problem) => Err(Error::Data(problem)),
                    None => Ok(Self { values, item_bytes, offsets, longest }),
                };
            }
            (None, Some(end)) => {
                let past = offsets.iter().skip(1).position(|&end| end > items);
                let past = past.map(|row| format!(", and row {row} runs past them"));
                format!("end at {end}, but there are {items} items{}", past.unwrap_or_default())
            }
            (None, None) => "are empty".to_owned(),
        };
        Err(Error::Data(format!(
            "column {:?}: the offsets {problem}; give where each row begins, and then where the last ends",
            field.name
        )))
    }

    /// The bytes of these items of a row.
    fn span(&self, row: u64, within: Range<u32>) -> Range<usize> {
        let (start, end) = (self.offsets[row as usize], self.offsets[row as usize + 1]);
        let at = |place: u32| end.min(start + u64::from(place)) as usize * self.item_bytes;
        at(within.start)..at(within.end)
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
        self.longest as usize * self.item_bytes
    }

    fn locate(&self, rows: Range<u64>, _: &mut Input, each: &mut Extents) -> Result<()> {
        let at = |row: u64| self.offsets[row as usize] as usize * self.item_bytes;
        each(&self.values, at(rows.start)..at(rows.end));
        Ok(())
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
        each(input.get(&*self.values, self.span(row, within))?);
        Ok(())
    }

    fn lend(&self, row: u64, within: Range<u32>, input: &mut Input) -> Result<Option<&[u8]>> {
        input.lend(&*self.values, self.span(row, within))
    }

    fn anticipate(&self, row: u64) {
        prefetch(self.offsets.as_ptr().wrapping_add(row as usize).cast());
    }

    fn origin(&self, row: u64, _: &mut Input) -> Result<Option<Origin>> {
        Ok((self.values.medium() != Medium::Process).then(|| Origin::of_row(&*self.values, row)))
    }
}
