//! An array that is handed to a writer.

use std::borrow::Cow;
use std::fmt;

#[cfg(feature = "cuda")]
use crate::device::cuda::download::{Downloader, OnGpu};
use crate::system::copy_of;
use crate::{Column, DType, Error, Field, Result, Scalar};

/// One batch of results, or its row numbers: a C-ordered array whose first axis counts rows.
///
/// A batch's [`Column`] converts into one, from either device.
pub struct Output {
    pub(super) rows: usize,
    pub(super) field: Field,
    place: Place,
}

pub(super) enum Place {
    Host(Vec<u8>),
    Column(Box<Column>),
    #[cfg(feature = "cuda")]
    Gpu(OnGpu),
}

impl Output {
    /// A copy of values in host memory.
    pub fn from_slice<T: Scalar>(shape: impl Into<Vec<usize>>, values: &[T]) -> Result<Self> {
        Self::from_bytes(T::DTYPE, shape, copy_of(bytemuck::cast_slice(values))?)
    }

    /// Little-endian elements in host memory.
    pub fn from_bytes(dtype: DType, shape: impl Into<Vec<usize>>, bytes: Vec<u8>) -> Result<Self> {
        let len = bytes.len();
        let output = Self::new(dtype, shape.into(), Place::Host(bytes))?;
        if len != output.byte_len() {
            return Err(Error::Data(format!(
                "{len} bytes are not {} rows of {}; check the shape",
                output.rows, output.field
            )));
        }
        Ok(output)
    }

    pub(super) fn new(dtype: DType, shape: Vec<usize>, place: Place) -> Result<Self> {
        let Some((&rows, row_shape)) = shape.split_first() else {
            return Err(Error::Data(
                "the output is a single number; give an array with an entry for each row".into(),
            ));
        };
        let field = Field::new("output", dtype, row_shape);
        field.problem().map_or(Ok(()), |problem| Err(Error::Data(problem)))?;
        Ok(Self { rows, field, place })
    }

    fn byte_len(&self) -> usize {
        self.rows.saturating_mul(self.field.row_bytes())
    }

    pub(super) fn holds_row_numbers(&self) -> bool {
        self.field.shape.is_empty()
            && matches!(self.field.dtype, DType::I64 | DType::U64 | DType::I32 | DType::U32)
    }
}

impl From<Column> for Output {
    fn from(column: Column) -> Self {
        let field = Field::new("output", column.dtype(), &column.shape()[1..]);
        Self { rows: column.shape()[0], field, place: Place::Column(Box::new(column)) }
    }
}

impl From<&[u64]> for Output {
    fn from(rows: &[u64]) -> Self {
        let place = Place::Host(bytemuck::cast_slice(rows).to_vec());
        Self { rows: rows.len(), field: Field::new("output", DType::U64, []), place }
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Output({} rows of {}{:?})", self.rows, self.field.dtype, self.field.shape)
    }
}

/// Brings outputs to the host, on the writer's thread.
#[derive(Default)]
pub(super) struct Fetcher {
    #[cfg(feature = "cuda")]
    downloader: Downloader,
}

impl Fetcher {
    pub fn bytes<'a>(&'a mut self, output: &'a Output) -> Result<Cow<'a, [u8]>> {
        match &output.place {
            Place::Host(bytes) => Ok(bytes.into()),
            Place::Column(column) if column.buffer().host().is_some() => {
                column.as_bytes().map(Cow::from)
            }
            Place::Column(column) => column.to_bytes().map(Cow::from),
            #[cfg(feature = "cuda")]
            Place::Gpu(remote) => self.downloader.fetch(remote, output.byte_len()).map(Cow::from),
        }
    }

    /// Row numbers, each of which is checked to be below `rows`.
    pub fn row_numbers(&mut self, output: &Output, rows: u64) -> Result<Vec<u64>> {
        use bytemuck::pod_read_unaligned as read;
        let dtype = output.field.dtype;
        let checked = |bytes: &[u8]| {
            let row: i128 = match dtype {
                DType::I32 => read::<i32>(bytes).into(),
                DType::U32 => read::<u32>(bytes).into(),
                DType::I64 => read::<i64>(bytes).into(),
                _ => read::<u64>(bytes).into(),
            };
            u64::try_from(row).ok().filter(|&row| row < rows).ok_or_else(|| {
                Error::Data(format!(
                    "row number {row} is outside the writer's {rows} rows; give the writer the dataset's length, and each batch's index column"
                ))
            })
        };
        self.bytes(output)?.chunks_exact(dtype.size()).map(checked).collect()
    }
}
