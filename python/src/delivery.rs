//! From a batch to what the user's loop receives. It runs with the GIL for every batch, so the usual
//! cases call no Python code.

use gpufeed::{Batch, Device, Loader, Pending};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use smallvec::SmallVec;

use crate::conversion::Conversion;
use crate::error::Result;
use crate::targets::{Allocators, Fixed};

/// One object for each column that is not left out.
pub type Values<'py> = SmallVec<[Bound<'py, PyAny>; 8]>;

#[pyclass(frozen, module = "gpufeed._native")]
pub struct Delivery(Way);

/// Whose memory a batch ends up in. Lists have an entry for each column, `None` if it is left out.
enum Way {
    /// It stays in the loader's memory. `finish` takes the list of converted columns and returns
    /// another.
    Shared { conversions: Vec<Option<Conversion>>, finish: Option<Py<PyAny>>, form: Form },
    /// It is written into new arrays, which a framework allocates.
    Allocated(Allocators, Form),
    /// It is written into the same arrays each time, which the caller gave.
    Fixed(Fixed),
}

/// A batch as the delivery that took it needs it.
#[allow(clippy::large_enum_variant, reason = "a box would be an allocation for each batch")]
pub enum Taken {
    Written(Batch),
    Unwritten(Pending),
}

/// Whether the loop receives one column, a tuple or a dict. The numbers count only the columns that
/// are not left out.
enum Form {
    One(usize),
    Tuple(Vec<usize>),
    /// The flag says that the batch has FlashAttention's cumulative lengths. The dict then gains
    /// `max_length_q` and `max_length_k`.
    Dict(Vec<Py<PyString>>, bool),
}

type ColumnWish = (Py<PyString>, String, Py<PyAny>);

#[pymethods]
impl Delivery {
    #[new]
    #[pyo3(signature = (columns, output, finish = None))]
    fn new(
        py: Python<'_>,
        columns: Vec<Option<ColumnWish>>,
        output: &Bound<'_, PyAny>,
        finish: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let form = Form::new(output, columns.iter().flatten().map(|(name, ..)| name))?;
        let convert = |(_, kind, with): ColumnWish| Conversion::new(py, &kind, with);
        let conversions = columns.into_iter().map(|column| column.map(convert).transpose());
        Ok(Self(Way::Shared { conversions: conversions.collect::<PyResult<_>>()?, finish, form }))
    }

    #[staticmethod]
    fn allocated(
        columns: Vec<Option<(Py<PyString>, Py<PyAny>)>>,
        output: &Bound<'_, PyAny>,
        stream: Py<PyAny>,
    ) -> PyResult<Self> {
        let form = Form::new(output, columns.iter().flatten().map(|(name, _)| name))?;
        let columns = columns.into_iter().map(|column| column.map(|(_, empty)| empty)).collect();
        Ok(Self(Way::Allocated(Allocators { columns, stream }, form)))
    }

    #[staticmethod]
    fn fixed(
        addresses: Vec<Option<u64>>,
        rows: usize,
        pad: bool,
        prepare: Py<PyAny>,
        batch: Py<PyAny>,
    ) -> Self {
        Self(Way::Fixed(Fixed { addresses, rows, pad, prepare, batch }))
    }
}

impl Delivery {
    pub fn next(&self, loader: &mut Loader) -> gpufeed::Result<Option<Taken>> {
        Ok(match self.0 {
            Way::Shared { .. } => loader.next_batch()?.map(Taken::Written),
            _ => loader.next_pending()?.map(Taken::Unwritten),
        })
    }

    pub fn peek(&self, loader: &mut Loader) -> gpufeed::Result<Option<Taken>> {
        Ok(match self.0 {
            Way::Shared { .. } => loader.peek()?.map(Taken::Written),
            _ => loader.peek_pending()?.map(Taken::Unwritten),
        })
    }

    /// `batch` comes from this delivery's `next` or `peek`.
    pub fn deliver<'py>(
        &self,
        py: Python<'py>,
        batch: Taken,
        device: Device,
    ) -> Result<Bound<'py, PyAny>> {
        match (&self.0, batch) {
            (Way::Shared { conversions, finish, form }, Taken::Written(batch)) => {
                let longest = batch.longest_document();
                let mut values = batch
                    .into_columns()
                    .zip(conversions)
                    .filter_map(|(column, how)| Some(how.as_ref()?.apply(py, column, device)))
                    .collect::<Result<Values<'_>>>()?;
                if let Some(finish) = finish {
                    let finished = finish.bind(py).call1((PyList::new(py, values)?,))?;
                    values = finished.try_iter()?.collect::<PyResult<_>>()?;
                }
                form.pack(py, &values, longest)
            }
            (Way::Allocated(allocators, form), Taken::Unwritten(batch)) => {
                let longest = batch.longest_document();
                form.pack(py, &allocators.write(py, batch)?, longest)
            }
            (Way::Fixed(arrays), Taken::Unwritten(batch)) => {
                Ok(arrays.batch.bind(py).call1((arrays.write(py, batch, device)?,))?)
            }
            _ => unreachable!("a delivery takes its own kind of batch"),
        }
    }
}

impl Form {
    fn new<'a>(
        output: &Bound<'_, PyAny>,
        names: impl Iterator<Item = &'a Py<PyString>>,
    ) -> PyResult<Self> {
        Ok(match output.extract() {
            _ if output.is_none() => {
                let names = Vec::from_iter(names.map(|it| it.clone_ref(output.py())));
                let has_bounds = names.iter().any(|it| it.bind(output.py()) == "cu_seq_lens_q");
                Self::Dict(names, has_bounds)
            }
            Ok(at) => Self::One(at),
            Err(_) => Self::Tuple(output.extract()?),
        })
    }

    fn pack<'py>(
        &self,
        py: Python<'py>,
        values: &Values<'py>,
        longest: Option<usize>,
    ) -> Result<Bound<'py, PyAny>> {
        Ok(match self {
            Self::One(at) => values[*at].clone(),
            Self::Tuple(order) => PyTuple::new(py, order.iter().map(|&at| &values[at]))?.into_any(),
            Self::Dict(names, has_bounds) => {
                let dict = PyDict::new(py);
                names
                    .iter()
                    .zip(values)
                    .try_for_each(|(name, value)| dict.set_item(name, value))?;
                if let Some(longest) = longest.filter(|_| *has_bounds) {
                    dict.set_item(intern!(py, "max_length_q"), longest)?;
                    dict.set_item(intern!(py, "max_length_k"), longest)?;
                }
                dict.into_any()
            }
        })
    }
}
