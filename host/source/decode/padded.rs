//! Rows of varying length, padded or cut to one.

use std::ops::Range;

use super::{Cells, Lists, Number};
use crate::Result;
use crate::source::{Blobs, Extents, Segment};
use crate::store::Input;

/// Lists as rows of `length` items.
pub struct Padded {
    pub lists: Lists,
    /// There are `item_len` of these for each of the lists' items.
    pub values: Cells,
    pub item_len: u64,
    pub length: u64,
    pub fill: Number,
}

impl Segment for Padded {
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
        self.lists.least_room()
    }

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        columns.iter_mut().try_for_each(|(_, out)| self.read(rows.start, out, input))
    }

    fn locate(&self, rows: Range<u64>, input: &mut Input, each: &mut Extents) -> Result<()> {
        self.lists.locate_items(rows, &self.values, self.item_len, input, each)
    }
}

impl Padded {
    fn read(&self, first: u64, out: &mut [u8], input: &mut Input) -> Result<()> {
        let Self { values, item_len, length, fill, .. } = self;
        let item_bytes = *item_len as usize * values.wide.size();
        let mut out = out.chunks_exact_mut(*length as usize * item_bytes);
        self.lists.visit(first..first + out.len() as u64, input, |lists, input| {
            let mut held = 0..0;
            for (row, (list, out)) in lists.iter().zip(&mut out).enumerate() {
                let list = list.clone().unwrap_or_default();
                let (start, kept) = (list.start * item_len, (list.end - list.start).min(*length));
                let span = values.span(start..start + kept * item_len);
                if kept > 0 && (span.start < held.start || span.end > held.end) {
                    // One read then serves the rows that follow.
                    let ends = lists[row..]
                        .iter()
                        .flatten()
                        .map(|list| values.span(0..list.end * item_len).end);
                    let end = ends.take_while(|&end| end <= span.start + input.room()).max();
                    if let Some(end) = end {
                        held = span.start..end;
                        input.get(&*values.blob, held.clone())?;
                    }
                }
                let (own, padding) = out.split_at_mut(kept as usize * item_bytes);
                values.read(start, own, input)?;
                fill.repeat(values.wide, padding);
            }
            Ok(())
        })
    }
}
