//! Rows of varying length, as they are.

use std::ops::Range;

use super::{Cells, Lists};
use crate::Result;
use crate::source::{Blobs, Extents, Items, Origin, Segment};
use crate::store::Input;
use crate::system::with_scratch;

/// Lists whose bounds stay in their file, so that they take no memory however many there are.
pub struct StoredLists {
    pub lists: Lists,
    /// There are `item_len` of these for each of the lists' items.
    pub values: Cells,
    pub item_len: u64,
    /// The items of the longest row, which are under 2^32.
    pub longest: u64,
}

impl StoredLists {
    /// The values of these items of a row.
    #[inline]
    fn wanted(&self, row: u64, within: Range<u32>, input: &mut Input) -> Result<Range<u64>> {
        let list = self.lists.get(row, input)?;
        let length = self.length(row, &list)?;
        let at = |place: u32| (list.start + u64::from(place.min(length))) * self.item_len;
        Ok(at(within.start)..at(within.end.max(within.start)))
    }

    /// Only a file that was written over can have a row longer than `longest`.
    #[inline]
    fn length(&self, row: u64, list: &Range<u64>) -> Result<u32> {
        match list.end - list.start {
            length if length <= self.longest => Ok(length as u32),
            length => Err(self.lists.damaged(
                row,
                format_args!("has {length} items, more than any had when the file was opened"),
            )),
        }
    }
}

impl Segment for StoredLists {
    fn rows(&self) -> u64 {
        self.lists.rows
    }

    fn blobs(&self) -> Blobs<'_> {
        self.values.blobs().chain(self.lists.blobs()).collect()
    }

    fn stored_bytes(&self) -> u64 {
        self.values.span(0..self.values.count()).len() as u64
    }

    fn least_room(&self) -> usize {
        let longest = (self.longest * self.item_len) as usize * self.values.wide.size();
        longest.max(2 * size_of::<i64>())
    }

    fn locate(&self, rows: Range<u64>, input: &mut Input, each: &mut Extents) -> Result<()> {
        self.lists.locate_bounds(rows.clone(), each);
        self.lists.locate_items(rows, &self.values, self.item_len, input, each)
    }

    fn lengths(&self, rows: Range<u64>, out: &mut [u32], input: &mut Input) -> Result<()> {
        if let [only] = out {
            *only = self.length(rows.start, &self.lists.get(rows.start, input)?)?;
            return Ok(());
        }
        let mut out = out.iter_mut().zip(rows.clone());
        self.lists.visit(rows, input, |lists, _| {
            for (list, (out, row)) in lists.iter().zip(&mut out) {
                *out = list.as_ref().map_or(Ok(0), |list| self.length(row, list))?;
            }
            Ok(())
        })
    }

    fn items(
        &self,
        row: u64,
        within: Range<u32>,
        input: &mut Input,
        each: &mut Items,
    ) -> Result<()> {
        let (values, wanted) = (&self.values, self.wanted(row, within, input)?);
        if values.are_plain() {
            each(input.get(&*values.blob, values.span(wanted))?);
            return Ok(());
        }
        with_scratch((wanted.end - wanted.start) as usize * values.wide.size(), |out| {
            values.read(wanted.start, out, input).map(|()| each(out))
        })
    }

    fn lend(&self, row: u64, within: Range<u32>, input: &mut Input) -> Result<Option<&[u8]>> {
        if !self.values.are_plain() {
            return Ok(None);
        }
        let wanted = self.wanted(row, within, input)?;
        input.lend(&*self.values.blob, self.values.span(wanted))
    }

    fn anticipate(&self, row: u64) {
        self.lists.anticipate(row);
    }

    fn origin(&self, row: u64, _: &mut Input) -> Result<Option<Origin>> {
        Ok(self.lists.first_row.map(|first| Origin::of_row(&*self.lists.file, first + row)))
    }
}
