//! What the consumer receives.

use std::fmt;
use std::ops::Index;

use smallvec::SmallVec;

use crate::device::Buffer;
use crate::order::Step;
use crate::pipeline::buffers::{Lease, PerColumn};
use crate::schema::no_such_column;
use crate::transform::ListSize;
use crate::{DType, Error, Field, Result, Scalar};

/// One step's rows. It stays valid for as long as it is held, also after the loader is gone.
///
/// `batch["x"]` gives a column, and panics if there is none of that name.
#[derive(Debug)]
pub struct Batch {
    columns: PerColumn<Column>,
    rows: usize,
    epoch: u64,
    longest_document: Option<usize>,
}

impl Batch {
    pub(crate) fn new(
        leases: impl Iterator<Item = Lease>,
        step: &Step,
        sizes: &[ListSize],
    ) -> Self {
        let (rows, epoch) = (step.rows, step.start.epoch);
        let column = |lease: Lease| Column {
            shape: lease.lead().shape(rows, sizes, &lease.field().shape),
            lease,
        };
        let longest_document = ListSize::longest_document(sizes);
        Self { columns: leases.map(column).collect(), rows, epoch, longest_document }
    }

    /// The number of rows, which is never 0.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The epoch that it belongs to, counted from 0.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// For packs: the most items in one document, or in one row's padding. It is what
    /// FlashAttention takes beside the cumulative lengths.
    pub fn longest_document(&self) -> Option<usize> {
        self.longest_document
    }

    /// The dataset's columns in their order, each followed by those that are made of it, and then the index.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column of this name.
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[self.position(name)?])
    }

    /// Takes a column out, so that it can be kept while the others' memory is reused.
    pub fn take(&mut self, name: &str) -> Result<Column> {
        let position = self.position(name)?;
        Ok(self.columns.remove(position))
    }

    /// Takes all columns out.
    pub fn into_columns(mut self) -> impl ExactSizeIterator<Item = Column> {
        std::mem::take(&mut self.columns).into_iter()
    }

    fn position(&self, name: &str) -> Result<usize> {
        let position = self.columns.iter().position(|column| column.name() == name);
        position.ok_or_else(|| no_such_column(name, self.columns.iter().map(Column::field)))
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // Columns that are released together need one event, where each alone would need its own.
        Buffer::release(self.columns.iter_mut().filter_map(|column| column.lease.buffer_mut()));
    }
}

impl Index<&str> for Batch {
    type Output = Column;

    #[track_caller]
    fn index(&self, name: &str) -> &Column {
        match self.column(name) {
            Ok(column) => column,
            Err(error) => panic!("{error}"),
        }
    }
}

/// One column of a batch: a C-ordered array in the device's memory.
pub struct Column {
    lease: Lease,
    shape: SmallVec<[usize; 6]>,
}

impl Column {
    /// The name.
    pub fn name(&self) -> &str {
        &self.field().name
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.field().dtype
    }

    /// The batch's rows, followed by the shape of one row. A ragged column that is not padded has
    /// the items of all rows as its first axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn field(&self) -> &Field {
        self.lease.field()
    }

    pub(crate) fn buffer(&self) -> &Buffer {
        self.lease.buffer().expect("a delivered lease has its buffer")
    }

    fn byte_len(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype().size()
    }

    /// The elements' bytes, on the CPU device. They are aligned to 64.
    pub fn as_bytes(&self) -> Result<&[u8]> {
        let on_gpu = || {
            Error::Data(format!(
                "column {:?} is in GPU memory; use on_stream for kernels, or to_vec for a copy",
                self.name()
            ))
        };
        Ok(&self.buffer().host().ok_or_else(on_gpu)?[..self.byte_len()])
    }

    /// For a column of the CPU device.
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        let len = self.byte_len();
        let bytes = self.lease.buffer_mut().and_then(Buffer::host_mut);
        &mut bytes.expect("the column is in host memory")[..len]
    }

    /// The elements, on the CPU device.
    pub fn as_slice<T: Scalar>(&self) -> Result<&[T]> {
        self.field().expect::<T>()?;
        self.as_bytes().map(bytemuck::cast_slice)
    }

    /// A copy of the elements' bytes, from either device. It waits for this column alone.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.copy()
    }

    /// A copy of the elements, from either device. It waits for this column alone.
    pub fn to_vec<T: Scalar>(&self) -> Result<Vec<T>> {
        self.field().expect::<T>()?;
        self.copy()
    }

    fn copy<T: Scalar>(&self) -> Result<Vec<T>> {
        let mut values = crate::system::zeros(self.byte_len() / size_of::<T>())?;
        self.buffer().read(bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }
}

impl fmt::Debug for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Column({:?}: {}{:?})", self.name(), self.dtype(), self.shape())
    }
}
