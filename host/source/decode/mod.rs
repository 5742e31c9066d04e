//! Rows that cannot be used as they lie.

mod cells;
mod number;
mod parts;
mod ragged;

use std::ops::Range;
use std::sync::Arc;

#[cfg(feature = "arrow")]
pub use cells::Encoding;
pub use cells::{Cells, swap_bytes};
pub use number::Number;
pub use parts::{Decode, Part, storage};
pub use ragged::{Bounds, Lists, Padded};

use super::{Backing, MappedFile, Source};
use crate::{DType, Error, Result};

/// The most that a decoder asks for at once, unless one row is longer.
pub const CHUNK_BYTES: usize = 1 << 20;

/// A decoder's way to its files, in the I/O mode that the loader has chosen.
pub trait Input {
    /// These bytes, which lie within the backing. Asking again for a part of them costs no read.
    fn get<'a>(&'a mut self, backing: &'a Backing, bytes: Range<usize>) -> Result<&'a [u8]>;
}

/// Straight from the mapping, as while a file is opened.
pub struct Mapped;

impl Input for Mapped {
    fn get<'a>(&'a mut self, backing: &'a Backing, bytes: Range<usize>) -> Result<&'a [u8]> {
        Ok(&backing.bytes()[bytes])
    }
}

/// Computes the rows of one or more columns, on several threads at once.
pub trait Decoder: Send + Sync {
    /// Fills each buffer with these rows of the column whose number goes with it.
    fn read(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut dyn Input,
    ) -> Result<()>;

    fn files(&self) -> &[Arc<MappedFile>];

    /// How many bytes of those files all the rows take.
    fn file_bytes(&self) -> u64;

    /// Where a row lies, if it lies in one place.
    fn extent(&self, _row: u64) -> Option<(&MappedFile, Range<usize>)> {
        None
    }

    /// A decoder with the same columns and one more that has these end to end, and that column's
    /// number. `None` if it would be no faster than reading them one by one.
    fn stacked(&self, _columns: &[usize], _dtype: DType) -> Option<(Arc<dyn Decoder>, usize)> {
        None
    }
}

/// An embedder's storage.
pub struct Foreign<S>(pub S);

impl<S: Source> Decoder for Foreign<S> {
    fn read(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        _: &mut dyn Input,
    ) -> Result<()> {
        self.0.read_columns(rows.clone(), columns).map_err(|cause| match cause.downcast() {
            Ok(ours) => *ours,
            Err(cause) => Error::Source { row: rows.start, cause },
        })
    }

    fn files(&self) -> &[Arc<MappedFile>] {
        &[]
    }

    fn file_bytes(&self) -> u64 {
        0
    }
}
