//! Files, arrays and embedders' storage, as columns of rows.

mod column;
mod dataset;
mod decode;
mod folder;
mod formats;
#[allow(unsafe_code)]
mod mapped;
mod open;
mod options;
pub(crate) mod paths;
mod stack;
mod subset;
mod table;

use std::ops::Range;

pub(crate) use column::{Backing, Run, Runs, Storage, Stored};
pub use dataset::Dataset;
pub use decode::Number;
pub(crate) use decode::{CHUNK_BYTES, Decoder, Input};
pub use folder::{CONVERTED_VERSION, SUMMARY_FILE, check_converted};
pub(crate) use mapped::MappedFile;
pub use options::OpenOptions;
pub(crate) use subset::{Selection, Subset};

use crate::{BoxError, Field};

/// Storage of your own, to be streamed like a file.
///
/// The loader calls it from several threads at once. Under a block shuffle or none it asks for
/// blocks of rows, each once an epoch; under a full shuffle it asks for single rows.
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
