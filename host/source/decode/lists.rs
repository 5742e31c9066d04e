//! Which items the rows of varying length have.

use std::ops::Range;
use std::sync::Arc;

use super::Cells;
use crate::source::{Blobs, Extents, Segment};
use crate::store::{Blob, Input};
use crate::system::prefetch;
use crate::{Error, Result};

/// How many rows' bounds are read at once.
const GROUP_ROWS: usize = 256;

/// Which items each row has.
#[derive(Clone)]
#[cfg_attr(not(feature = "arrow"), allow(dead_code))]
pub enum Bounds {
    /// Each row has this many, in order.
    Fixed(u64),
    /// A row has those from its offset to the next row's.
    Offsets(Cells),
    /// A row has a length, and a start in bytes. `item_bytes` is a power of two.
    Pointers { starts: Cells, lengths: Cells, item_bytes: i64 },
}

/// Rows that are lists of items.
#[derive(Clone)]
pub struct Lists {
    /// The file to blame for bounds that cannot be.
    pub file: Arc<dyn Blob>,
    /// The number of the first row within that file, unless these lists are within other lists.
    pub first_row: Option<u64>,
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
    pub(super) fn visit(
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
                    *start >>= item_bytes.trailing_zeros();
                    *end = end.saturating_add(*start);
                }
            }
        }
        if let Some(bitmap) = &self.present {
            bitmap.read(first, &mut present[..count], input)?;
        }
        let mut lists = [const { None }; ROOM];
        for row in 0..count {
            // A null's offsets are checked too, since they bound its neighbours.
            let list = self.checked(first + row as u64, starts[row], ends[row])?;
            lists[row] = (present[row] != 0).then_some(list);
        }
        each(&lists[..count], input)
    }

    /// One row's items, as `visit` has them, and none for a null.
    #[inline]
    pub(super) fn get(&self, row: u64, input: &mut Input) -> Result<Range<u64>> {
        let [start, end] = match &self.bounds {
            Bounds::Fixed(length) => [row, row + 1].map(|row| (row * length) as i64),
            Bounds::Offsets(offsets) => offsets.integers(row, input)?,
            Bounds::Pointers { starts, lengths, item_bytes } => {
                let ([start], [length]) =
                    (starts.integers(row, input)?, lengths.integers(row, input)?);
                let start = start >> item_bytes.trailing_zeros();
                [start, start.saturating_add(length)]
            }
        };
        let mut present = [1];
        if let Some(bitmap) = &self.present {
            bitmap.read(row, &mut present, input)?;
        }
        Ok(if present == [0] { 0..0 } else { self.checked(row, start, end)? })
    }

    #[inline]
    fn checked(&self, row: u64, start: i64, end: i64) -> Result<Range<u64>> {
        let (first, list) = (self.items.start, start as u64..end as u64);
        if list.start < first || list.start > list.end || list.end > self.items.end {
            let items = &self.items;
            return Err(self
                .damaged(row, format_args!("runs from item {start} to {end}, outside {items:?}")));
        }
        Ok(list.start - first..list.end - first)
    }

    #[cold]
    pub(super) fn damaged(&self, row: u64, what: std::fmt::Arguments) -> Error {
        let place = self.first_row.map(|first| format!("in row {}, ", first.saturating_add(row)));
        let place = place.unwrap_or_default();
        let problem = format!("is damaged: {place}a list {what}; write or copy the file again");
        Error::file(self.file.path(), problem)
    }

    /// Asks the processor for the bounds that `get` reads.
    #[inline]
    pub(super) fn anticipate(&self, row: u64) {
        for cells in self.bounding() {
            if let Some(mapped) = cells.blob.mapping() {
                prefetch(mapped.as_ptr().wrapping_add(cells.span(row..row).start));
            }
        }
    }

    /// Names the bytes that `get` reads for these rows.
    pub(super) fn locate_bounds(&self, rows: Range<u64>, each: &mut Extents) {
        let extra = u64::from(matches!(self.bounds, Bounds::Offsets(_)));
        self.bounding().for_each(|cells| cells.locate(rows.start..rows.end + extra, each));
        self.present.iter().for_each(|bitmap| bitmap.locate(rows.clone(), each));
    }

    /// Names the bytes of these rows' items, each of which is `item_len` of the `values`.
    pub(super) fn locate_items(
        &self,
        rows: Range<u64>,
        values: &Cells,
        item_len: u64,
        input: &mut Input,
        each: &mut Extents,
    ) -> Result<()> {
        self.visit(rows, input, |lists, _| {
            let mut present = lists.iter().flatten();
            if let Some(first) = present.next() {
                let end = present.next_back().unwrap_or(first).end.max(first.end);
                values.locate(first.start * item_len..end * item_len, each);
            }
            Ok(())
        })
    }

    fn bounding(&self) -> impl Iterator<Item = &Cells> {
        let cells = match &self.bounds {
            Bounds::Fixed(_) => [None, None],
            Bounds::Offsets(offsets) => [Some(offsets), None],
            Bounds::Pointers { starts, lengths, .. } => [Some(lengths), Some(starts)],
        };
        cells.into_iter().flatten()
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
        let cells = self.bounding().chain(&self.present);
        std::iter::once(&self.file).chain(cells.map(|cells| &cells.blob)).collect()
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
