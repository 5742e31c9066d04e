//! Rows of varying length, padded or cut to one.

use std::ops::Range;
use std::sync::Arc;

use smallvec::smallvec;

use super::{Cells, Number};
use crate::source::{Blobs, Extents, Segment};
use crate::store::{Blob, Input};
use crate::{Error, Result};

/// How many rows' bounds are read at once.
const GROUP_ROWS: usize = 256;

/// Which items each row has.
#[derive(Clone)]
#[cfg_attr(not(feature = "arrow"), allow(dead_code))]
pub enum Bounds {
    /// This many each, in order.
    Fixed(u64),
    /// From one offset to the next.
    Offsets(Cells),
    /// From a byte offset on, for items of `item_bytes`.
    Pointers { starts: Cells, lengths: Cells, item_bytes: i64 },
}

/// Rows that are lists of items.
#[derive(Clone)]
pub struct Lists {
    /// The file to blame for bounds that cannot be.
    pub file: Arc<dyn Blob>,
    pub rows: u64,
    pub bounds: Bounds,
    /// False for each row that is null.
    pub present: Option<Cells>,
    /// The items that the rows may refer to.
    pub items: Range<u64>,
}

impl Lists {
    /// Calls `each` with groups of rows. A row is its items, counted from the first of `items`, or
    /// `None` if it is null.
    fn visit(
        &self,
        rows: Range<u64>,
        input: &mut Input,
        mut each: impl FnMut(&[Option<Range<u64>>], &mut Input) -> Result<()>,
    ) -> Result<()> {
        // A single row should not pay for clearing the room of a whole group.
        if rows.end - rows.start == 1 {
            return self.visit_group::<2>(rows.start, 1, input, &mut each);
        }
        rows.clone().step_by(GROUP_ROWS).try_for_each(|first| {
            let count = GROUP_ROWS.min((rows.end - first) as usize);
            self.visit_group::<{ GROUP_ROWS + 1 }>(first, count, input, &mut each)
        })
    }

    fn visit_group<const ROOM: usize>(
        &self,
        first: u64,
        count: usize,
        input: &mut Input,
        each: &mut impl FnMut(&[Option<Range<u64>>], &mut Input) -> Result<()>,
    ) -> Result<()> {
        let (mut starts, mut ends, mut present) = ([0; ROOM], [0; ROOM], [1; ROOM]);
        match &self.bounds {
            Bounds::Fixed(length) => (0..count).for_each(|row| {
                starts[row] = ((first + row as u64) * length) as i64;
                ends[row] = starts[row] + *length as i64;
            }),
            Bounds::Offsets(offsets) => {
                offsets.read_integers(first, &mut starts[..count + 1], input)?;
                ends[..count].copy_from_slice(&starts[1..count + 1]);
            }
            Bounds::Pointers { starts: pointers, lengths, item_bytes } => {
                pointers.read_integers(first, &mut starts[..count], input)?;
                lengths.read_integers(first, &mut ends[..count], input)?;
                for (start, end) in starts.iter_mut().zip(&mut ends).take(count) {
                    *start /= item_bytes;
                    *end = end.saturating_add(*start);
                }
            }
        }
        if let Some(bitmap) = &self.present {
            bitmap.read(first, &mut present[..count], input)?;
        }
        let mut lists = [const { None }; ROOM];
        for row in (0..count).filter(|&row| present[row] != 0) {
            let (start, end) = (starts[row] as u64, ends[row] as u64);
            if start < self.items.start || start > end || end > self.items.end {
                return Err(Error::file(
                    self.file.path(),
                    format!(
                        "is damaged: a list runs from item {} to {}, outside {:?}; write or copy the file again",
                        starts[row], ends[row], self.items
                    ),
                ));
            }
            lists[row] = Some(start - self.items.start..end - self.items.start);
        }
        each(&lists[..count], input)
    }

    /// The least and the greatest length of the rows that are not null.
    #[cfg(feature = "arrow")]
    pub fn length_range(&self, input: &mut Input) -> Result<Option<(u64, u64)>> {
        if let Bounds::Fixed(length) = self.bounds {
            return Ok(Some((length, length)));
        }
        let (mut least, mut most) = (u64::MAX, 0);
        self.visit(0..self.rows, input, |lists, _| {
            for length in lists.iter().flatten().map(|list| list.end - list.start) {
                (least, most) = (least.min(length), most.max(length));
            }
            Ok(())
        })?;
        Ok((least <= most).then_some((least, most)))
    }
}

/// As a segment, lists are an `int64` column of their lengths.
impl Segment for Lists {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn blobs(&self) -> Blobs<'_> {
        smallvec![&self.file]
    }

    fn stored_bytes(&self) -> u64 {
        4 * self.rows
    }

    fn least_room(&self) -> usize {
        size_of::<i64>()
    }

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        columns.iter_mut().try_for_each(|(_, out)| {
            let mut out = out.as_chunks_mut::<8>().0.iter_mut();
            self.visit(rows.clone(), input, |lists, _| {
                for (list, out) in lists.iter().zip(&mut out) {
                    *out = list.as_ref().map_or(0, |list| list.end - list.start).to_le_bytes();
                }
                Ok(())
            })
        })
    }
}

/// Lists as rows of `length` items.
pub struct Padded {
    pub lists: Lists,
    /// `item_len` of them for each of the lists' items.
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
        smallvec![&self.values.blob, &self.lists.file]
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
        self.lists.visit(rows, input, |lists, _| {
            let mut present = lists.iter().flatten();
            if let Some(first) = present.next() {
                let end = present.next_back().unwrap_or(first).end.max(first.end);
                self.values.locate(first.start * self.item_len..end * self.item_len, each);
            }
            Ok(())
        })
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
