//! A Python function on whole batches.

use gpufeed::{BoxError, DType, Device, HostBatch};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyWeakrefProxy};

use crate::conversion::Conversion;
use crate::error::Result;
use crate::memory::Bytes;

/// A column's name, type and shape, and its bytes.
type Returned<'py> = (String, String, Vec<usize>, Bound<'py, PyAny>);

/// `function` is a `gpufeed._map.Mapper`. The Python loader keeps it, where the collector can see it.
pub fn closure(
    function: &Bound<'_, PyAny>,
) -> Result<impl Fn(&mut HostBatch) -> std::result::Result<(), BoxError> + use<>> {
    let function = PyWeakrefProxy::new(function)?.unbind();
    Ok(move |batch: &mut HostBatch| {
        let call = |py: Python<'_>| apply(function.bind(py), batch).map_err(PyErr::from);
        Ok(Python::try_attach(call).ok_or("Python is shutting down")??)
    })
}

fn apply(function: &Bound<'_, PyAny>, batch: &mut HostBatch) -> Result<()> {
    let (py, seed) = (function.py(), batch.seed());
    let arrays = PyDict::new(py);
    for column in batch.take_columns() {
        // NumPy has no bfloat16, so that stays an object which speaks DLPack.
        let kind = if column.dtype() == DType::Bf16 { "array" } else { "numpy" };
        let dtype = column.dtype().name().into_pyobject(py).map_err(PyErr::from)?;
        let (name, conversion) =
            (column.name().to_owned(), Conversion::new(py, kind, dtype.into())?);
        arrays.set_item(name, conversion.apply(py, column, Device::Cpu)?)?;
    }
    for (name, dtype, shape, bytes) in function.call1((arrays, seed))?.extract::<Vec<Returned>>()? {
        batch.lend((&name, dtype.parse()?, &shape), Bytes::of(&bytes)?)?;
    }
    Ok(())
}
