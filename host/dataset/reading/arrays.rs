//! Reading one column of a view into memory, with no loader.

use std::ops::Range;

use bytemuck::Pod;
use parking_lot::Mutex;

use crate::dataset::Dataset;
use crate::source::{Segment, Segments, Stored};
use crate::store::{CHUNK_BYTES, GAP_BYTES, Input, in_parallel};
use crate::system::{available_memory, zeros};
use crate::text::size;
use crate::{Error, Result, Scalar};

/// How many rows are looked up at once. It is more for rows out of their stored order, which are
/// sorted so that they can be read forwards.
const PART_ROWS: usize = 1 << 14;
const SORTED_ROWS: usize = 1 << 20;
/// The stretches of a streamed column that are read at once.
const STRETCHES: u64 = 8;

/// Fills a buffer with what these rows of a segment have.
type RowFiller<'a, T> = dyn FnMut(&dyn Segment, Range<u64>, &mut [T]) -> Result<()> + 'a;

impl Dataset {
    /// All values of one column, in the order of the rows. No other column is read.
    pub fn column<T: Scalar>(&self, name: &str) -> Result<Vec<T>> {
        self.composed(name)?.field.expect::<T>()?;
        self.whole_column(name)
    }

    /// As [`column`](Self::column), whatever its type.
    #[doc(hidden)]
    pub fn column_bytes(&self, name: &str) -> Result<Vec<u8>> {
        self.whole_column(name)
    }

    fn whole_column<T: Pod>(&self, name: &str) -> Result<Vec<T>> {
        let (field, rows) = (&self.composed(name)?.field, self.distinct_rows());
        if field.is_encoded || field.is_ragged {
            let cure = if field.is_ragged {
                "ask for its `lengths` or `lists`"
            } else {
                "read it with a loader"
            };
            return Err(Error::column(
                name,
                format!("the rows of {field} have no one shape; {cure}"),
            ));
        }
        let mut values = room(name, rows.saturating_mul(field.row_bytes() as u64))?;
        let read = |rows, out: &mut [u8]| self.read_column(name, rows, out);
        self.read_all(name, bytemuck::cast_slice_mut(&mut values), read)?;
        Ok(values)
    }

    /// Has `read` fill `out` with all rows of a column. If they come through decoders or requests,
    /// several stretches are read at once, each from the start of a chunk.
    pub(super) fn read_all<T: Send>(
        &self,
        name: &str,
        mut out: &mut [T],
        read: impl Fn(Range<u64>, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (members, rows) = (&self.composed(name)?.members, self.distinct_rows());
        if !self.subset.is_rising() || !members.iter().all(|it| it.stored.segments.is_streamed()) {
            return read(0..rows, out);
        }
        let start = |number| self.layout.grid.chunk_of(rows * number / STRETCHES).start;
        let (mut ends, width) =
            (Vec::from_iter((0..STRETCHES).map(start).chain([rows])), out.len() / rows as usize);
        ends.dedup();
        let stretches = Vec::from_iter(ends.windows(2).map(|ends| {
            let own = out.split_off_mut(..(ends[1] - ends[0]) as usize * width);
            (ends[0]..ends[1], Mutex::new(own.expect("there is room for each row")))
        }));
        in_parallel(&stretches, |(rows, out)| read(rows.clone(), &mut out.lock())).map(drop)
    }

    /// Fills `out` with these rows of a column that is neither ragged nor encoded.
    pub(crate) fn read_column(&self, name: &str, rows: Range<u64>, out: &mut [u8]) -> Result<()> {
        let composed = self.composed(name)?;
        let Stored { segments, column, field, .. } = composed.flattened(composed.field.dtype);
        let row_bytes = (segments.stored_bytes() / segments.rows()).max(field.row_bytes() as u64);
        let mut input = Input::opening(segments.blobs());
        self.read_rows(
            &segments,
            rows,
            GAP_BYTES as u64 / row_bytes,
            out,
            &mut |segment, rows, out| segment.decode(rows, &mut [(column, out)], &mut input),
        )
    }

    /// Fills `out` with the same number of values for each of `rows`. The stored rows are read
    /// forwards, and across gaps of up to `gap` rows.
    pub(super) fn read_rows<T: Pod>(
        &self,
        segments: &Segments,
        rows: Range<u64>,
        gap: u64,
        out: &mut [T],
        fill: &mut RowFiller<T>,
    ) -> Result<()> {
        let width = out.len() / (rows.end - rows.start) as usize;
        let reach = (CHUNK_BYTES / (width * size_of::<T>())).max(1) as u64;
        let part_rows = if self.subset.is_rising() { PART_ROWS } else { SORTED_ROWS };
        let mut fill = |rows: Range<u64>, mut out: &mut [T]| {
            segments.split(rows).try_for_each(|(segment, rows)| {
                let own = out.split_off_mut(..(rows.end - rows.start) as usize * width);
                fill(segment, rows, own.expect("there is room for each row"))
            })
        };
        let (mut stored, mut wanted, mut scratch) = (Vec::new(), Vec::new(), Vec::new());
        for (out, first) in out.chunks_mut(part_rows * width).zip(rows.step_by(part_rows)) {
            let rows = first..first + (out.len() / width) as u64;
            if let Some(stretch) = self.subset.stretch(rows.clone()) {
                fill(stretch, out)?;
                continue;
            }
            stored.clear();
            stored.extend(rows);
            self.subset.to_stored(&mut stored);
            wanted.clear();
            wanted.extend(stored.iter().copied().zip((0..).step_by(width)));
            wanted.sort_unstable();
            for near in wanted.chunk_by(|a, b| b.0 - a.0 <= gap + 1 && a.0 / reach == b.0 / reach) {
                let (start, end) = (near[0].0, near[near.len() - 1].0 + 1);
                scratch.resize((end - start) as usize * width, T::zeroed());
                match fill(start..end, &mut scratch) {
                    Ok(()) => near.iter().for_each(|&(row, at)| {
                        let from = (row - start) as usize * width;
                        out[at..at + width].copy_from_slice(&scratch[from..from + width]);
                    }),
                    Err(error @ Error::Source { .. }) => return Err(error),
                    // The fault may be in a row that the view leaves out for just that reason.
                    Err(_) => near
                        .iter()
                        .try_for_each(|&(row, at)| fill(row..row + 1, &mut out[at..at + width]))?,
                }
            }
        }
        Ok(())
    }
}

/// Zeros for all of a column, unless that would take more memory than there is.
pub fn room<T: Pod>(column: &str, bytes: u64) -> Result<Vec<T>> {
    let fits = bytes <= CHUNK_BYTES as u64 || bytes <= available_memory();
    fits.then(|| zeros(bytes as usize / size_of::<T>()).ok()).flatten().ok_or_else(|| {
        Error::Memory(format!(
            "column {column:?} takes {}, which is more memory than is free; read a slice at a time, or use a loader",
            size(bytes)
        ))
    })
}
