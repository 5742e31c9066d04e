//! Reading a ragged column's lengths and items, with no loader.

use std::ops::Range;

use bytemuck::Pod;

use super::arrays::room;
use crate::dataset::Dataset;
use crate::source::Stored;
use crate::store::Input;
use crate::{Error, Result, Scalar};

/// The rows whose lengths are asked for at once.
const PART_ROWS: usize = 1 << 14;
/// The lengths of this many unwanted rows cost less than another read.
const GAP_ROWS: u64 = 64;

/// Reads the lengths of a view's rows, a part at a time.
pub struct LengthReader<'a> {
    data: &'a Dataset,
    column: &'a Stored,
    input: Input,
    /// The first of a range of stored rows, and the lengths of all of them. It is kept for a take
    /// that has most of that range in another order, and saves it a read for each row.
    table: Option<(u64, Vec<u32>)>,
}

impl<'a> LengthReader<'a> {
    pub fn new(data: &'a Dataset, column: &'a Stored) -> Self {
        let mut reader =
            Self { data, column, input: Input::opening(column.segments.blobs()), table: None };
        let span = data.subset.span(0..data.distinct_rows());
        if !data.subset.is_rising() && (span.end - span.start) / 2 <= data.distinct_rows() {
            // An error is ignored here, since it may be in a row that the view leaves out. If it is
            // not, `read` meets it again.
            reader.table = reader.stored_lengths(span.clone()).ok().map(|all| (span.start, all));
        }
        reader
    }

    fn stored_lengths(&mut self, rows: Range<u64>) -> Result<Vec<u32>> {
        let mut all = room(&self.column.field.name, 4 * (rows.end - rows.start))?;
        for (mut out, first) in all.chunks_mut(PART_ROWS).zip(rows.step_by(PART_ROWS)) {
            for (segment, rows) in self.column.segments.split(first..first + out.len() as u64) {
                let own = out.split_off_mut(..(rows.end - rows.start) as usize);
                segment.lengths(
                    rows,
                    own.expect("the rows are those of this part"),
                    &mut self.input,
                )?;
            }
        }
        Ok(all)
    }

    /// Fills `out` with the lengths of the rows from `first` on.
    pub fn read(&mut self, first: u64, out: &mut [u32]) -> Result<()> {
        let (data, rows) = (self.data, first..first + out.len() as u64);
        let Some((start, table)) = &self.table else {
            let gap = if data.subset.is_rising() { GAP_ROWS } else { 0 };
            return data.read_rows(
                &self.column.segments,
                rows,
                gap,
                out,
                &mut |segment, rows, out| segment.lengths(rows, out, &mut self.input),
            );
        };
        for (len, row) in out.iter_mut().zip(rows) {
            *len = table[(data.subset.stored(row) - start) as usize];
        }
        Ok(())
    }
}

impl Dataset {
    pub(crate) fn ragged(&self, name: &str) -> Result<&Stored> {
        let composed = self.composed(name)?;
        composed.stored().filter(|it| it.field.is_ragged).ok_or_else(|| {
            Error::column(name, format!(
                "column {} is not ragged, so its rows have one length; name it in `ragged` when it is opened",
                composed.field
            ))
        })
    }

    /// The number of items in each row of a ragged column.
    pub fn lengths(&self, column: &str) -> Result<Vec<u32>> {
        let stored = self.ragged(column)?;
        let mut lengths = room(column, 4 * self.distinct_rows())?;
        let read = |rows: Range<u64>, out: &mut [u32]| {
            LengthReader::new(self, stored).read(rows.start, out)
        };
        self.read_all(column, &mut lengths, read).map(|()| lengths)
    }

    /// All values of a ragged column and its offsets, as [`from_lists`](Self::from_lists) takes them.
    pub fn lists<T: Scalar>(&self, column: &str) -> Result<(Vec<T>, Vec<u64>)> {
        self.ragged(column)?.field.expect::<T>()?;
        self.whole_lists(column)
    }

    /// As [`lists`](Self::lists), whatever their type.
    #[doc(hidden)]
    pub fn lists_bytes(&self, column: &str) -> Result<(Vec<u8>, Vec<u64>)> {
        self.whole_lists(column)
    }

    fn whole_lists<T: Pod>(&self, name: &str) -> Result<(Vec<T>, Vec<u64>)> {
        let (Stored { field, segments, .. }, lengths) = (self.ragged(name)?, self.lengths(name)?);
        let mut offsets = vec![0];
        lengths.iter().for_each(|&len| offsets.push(offsets[offsets.len() - 1] + u64::from(len)));
        let mut values =
            room(name, offsets[lengths.len()].saturating_mul(field.row_bytes() as u64))?;
        let (mut rest, mut input) =
            (bytemuck::cast_slice_mut(&mut values), Input::opening(segments.blobs()));
        for (row, len) in (0..).zip(lengths) {
            let stored = self.subset.stored(row);
            let (segment, all) = segments.find(stored);
            segment.items(stored - all.start, 0..len, &mut input, &mut |items: &[u8]| {
                let out = rest.split_off_mut(..items.len());
                out.expect("no more items come than were asked for").copy_from_slice(items);
            })?;
        }
        Ok((values, offsets))
    }
}
