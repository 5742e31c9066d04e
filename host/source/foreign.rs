//! Storage of the user's own.

use std::ops::Range;

use super::{Blobs, Chunking, Segment, Segments, Stored};
use crate::store::Input;
use crate::{BoxError, Error, Field, Result};

/// Storage of your own, to be streamed like a file.
///
/// The loader calls it from several threads at once. It asks for blocks of rows, each once an
/// epoch, which may include rows that a split leaves out. Only under a full shuffle of more than it
/// can hold in memory does it ask for single rows.
///
/// ```
/// use gpufeed::{BoxError, DType, Dataset, Field, Source};
///
/// struct Squares;
///
/// impl Source for Squares {
///     fn rows(&self) -> u64 {
///         1000
///     }
///
///     fn fields(&self) -> Vec<Field> {
///         vec![Field::new("square", DType::U64, [])]
///     }
///
///     fn read(&self, _: usize, rows: std::ops::Range<u64>, out: &mut [u8]) -> Result<(), BoxError> {
///         for (row, out) in rows.zip(out.chunks_exact_mut(8)) {
///             out.copy_from_slice(&(row * row).to_le_bytes());
///         }
///         Ok(())
///     }
/// }
///
/// assert_eq!(Dataset::from_source(Squares)?.len(), 1000);
/// # Ok::<(), gpufeed::Error>(())
/// ```
pub trait Source: Send + Sync + 'static {
    /// The number of rows. Asked once.
    fn rows(&self) -> u64;

    /// The columns. Asked once.
    fn fields(&self) -> Vec<Field>;

    /// Fills all of `out` with these rows of column number `column`, little-endian and in C order.
    /// `out` may be unaligned.
    fn read(&self, column: usize, rows: Range<u64>, out: &mut [u8]) -> Result<(), BoxError>;

    /// The rows in each of its chunks, if a read decodes all of every chunk that it touches, as in HDF5
    /// and Zarr. [`Shuffle::Chunk`](crate::Shuffle::Chunk) then asks for whole chunks. Asked once.
    fn chunk_rows(&self) -> Option<u64> {
        None
    }

    /// Reads the same rows of several columns. The loader calls only this, so storage that keeps a
    /// row's columns together can decode each row once.
    fn read_columns(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
    ) -> Result<(), BoxError> {
        columns.iter_mut().try_for_each(|(column, out)| self.read(*column, rows.clone(), out))
    }
}

pub fn columns_of(source: impl Source) -> Vec<Stored> {
    let (rows, fields) = (source.rows(), source.fields());
    let chunk_rows = source.chunk_rows().map(|chunk| chunk.min(rows)).filter(|&chunk| chunk > 1);
    let segments = Segments::new(vec![Box::new(Foreign { source, rows, chunk_rows })]);
    fields.into_iter().zip(0..).map(|(field, at)| Stored::among(field, &segments, at)).collect()
}

struct Foreign<S> {
    source: S,
    rows: u64,
    chunk_rows: Option<u64>,
}

impl<S: Source> Segment for Foreign<S> {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn blobs(&self) -> Blobs<'_> {
        Blobs::new()
    }

    fn stored_bytes(&self) -> u64 {
        0
    }

    fn least_room(&self) -> usize {
        0
    }

    fn chunking(&self) -> Option<Chunking> {
        Some(Chunking { rows: self.chunk_rows?, decoder_bytes: 0, is_forward: false })
    }

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        input.cancel.check()?;
        self.source.read_columns(rows.clone(), columns).map_err(|cause| match cause.downcast() {
            Ok(ours) => *ours,
            Err(cause) => Error::Source { row: rows.start, cause },
        })
    }
}
