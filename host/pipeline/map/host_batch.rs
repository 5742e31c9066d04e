//! What a user's `map` is given, and changes.

use std::fmt;

use crate::pipeline::{Batch, Column};
use crate::schema::no_such_column;
use crate::text::plain;
use crate::{DType, Error, Field, Result, Scalar};

/// A batch in host memory, on its way from the data to the transforms.
///
/// It has the columns as they are stored, and the index. Images have been decoded and cut, and
/// ragged columns are as they would be delivered.
pub struct HostBatch {
    pub(super) columns: Vec<HostColumn>,
    rows: usize,
    epoch: u64,
    seed: u64,
}

pub(super) struct HostColumn {
    /// Its shape is the whole batch's.
    pub field: Field,
    content: HostBytes,
}

enum HostBytes {
    Gathered(Column),
    Inserted(Box<dyn Elements>),
    Lent(Box<dyn AsRef<[u8]>>),
}

trait Elements {
    fn bytes(&self) -> &[u8];

    fn bytes_mut(&mut self) -> &mut [u8];
}

impl<T: Scalar> Elements for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(self)
    }
}

impl HostColumn {
    pub fn bytes(&self) -> &[u8] {
        match &self.content {
            HostBytes::Gathered(column) => column.as_bytes().expect("it is in host memory"),
            HostBytes::Inserted(values) => values.bytes(),
            HostBytes::Lent(bytes) => (**bytes).as_ref(),
        }
    }
}

impl HostBatch {
    pub(super) fn new(batch: Batch, seed: u64) -> Self {
        let (rows, epoch) = (batch.rows(), batch.epoch());
        let own = |column: Column| HostColumn {
            field: Field::new(column.name(), column.dtype(), column.shape()),
            content: HostBytes::Gathered(column),
        };
        Self { columns: batch.into_columns().map(own).collect(), rows, epoch, seed }
    }

    /// The number of rows, which a map cannot change.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The epoch that it belongs to, counted from 0.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// A seed for this batch's random choices. It follows from the loader's seed, the epoch and the
    /// position of the batch's first row, so it is the same in a resumed run.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The columns' names.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(|column| &*column.field.name)
    }

    /// A column's shape, as [`Column::shape`].
    pub fn shape(&self, name: &str) -> Result<&[usize]> {
        Ok(&self.columns[self.position(name)?].field.shape)
    }

    /// A column's elements.
    pub fn get<T: Scalar>(&self, name: &str) -> Result<&[T]> {
        let column = &self.columns[self.position(name)?];
        column.field.expect::<T>().map(|()| bytemuck::cast_slice(column.bytes()))
    }

    /// A column's elements, to change in place.
    pub fn get_mut<T: Scalar>(&mut self, name: &str) -> Result<&mut [T]> {
        let position = self.position(name)?;
        let HostColumn { field, content } = &mut self.columns[position];
        field.expect::<T>()?;
        Ok(bytemuck::cast_slice_mut(match content {
            HostBytes::Gathered(column) => column.bytes_mut(),
            HostBytes::Inserted(values) => values.bytes_mut(),
            HostBytes::Lent(_) => unreachable!("a binding does not change what it has lent"),
        }))
    }

    /// Adds a column, or replaces the one of that name. `shape` is the whole batch's.
    pub fn insert<T: Scalar>(&mut self, name: &str, shape: &[usize], values: Vec<T>) -> Result<()> {
        self.put(Field::new(name, T::DTYPE, shape), HostBytes::Inserted(Box::new(values)))
    }

    /// Leaves a column out.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.position(name).map(|position| drop(self.columns.remove(position)))
    }

    /// Takes the columns out for a binding to another language, which gives back what it makes of
    /// them with `lend`.
    #[doc(hidden)]
    pub fn take_columns(&mut self) -> impl Iterator<Item = Column> {
        self.columns.drain(..).filter_map(|column| match column.content {
            HostBytes::Gathered(column) => Some(column),
            _ => None,
        })
    }

    #[doc(hidden)]
    pub fn lend(
        &mut self,
        (name, dtype, shape): (&str, DType, &[usize]),
        bytes: impl AsRef<[u8]> + 'static,
    ) -> Result<()> {
        self.put(Field::new(name, dtype, shape), HostBytes::Lent(Box::new(bytes)))
    }

    fn put(&mut self, field: Field, content: HostBytes) -> Result<()> {
        let column = HostColumn { field, content };
        let HostColumn { field, .. } = &column;
        if column.bytes().len() != field.row_bytes() {
            let (given, wanted) = (column.bytes().len() / field.dtype.size(), field.row_len());
            return Err(Error::column(
                &field.name,
                format!(
                    "{given} values were given for {field}, which has {wanted}; check the shape"
                ),
            ));
        }
        match self.columns.iter_mut().find(|own| own.field.name == field.name) {
            Some(own) => *own = column,
            None => self.columns.push(column),
        }
        Ok(())
    }

    pub(super) fn position(&self, name: &str) -> Result<usize> {
        let position = self.names().position(|own| own == name);
        position.ok_or_else(|| no_such_column(name, self.columns.iter().map(|it| &it.field)))
    }
}

impl fmt::Debug for HostBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.columns.iter().map(|it| plain(&it.field))).finish()
    }
}
