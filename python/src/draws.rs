//! `mix`, `sample` and `balance`.

use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::error::Result;
use crate::memory::Bytes;
use crate::settings::Settings;
use crate::signals::interruptibly;

pub fn add(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(mix, module)?)?;
    module.add_function(wrap_pyfunction!(sample, module)?)?;
    module.add_function(wrap_pyfunction!(balance, module)?)?;
    module.add_function(wrap_pyfunction!(undrawn, module)?)
}

#[pyfunction]
fn mix(
    py: Python<'_>,
    parts: Vec<PyRef<'_, Dataset>>,
    weights: Option<Vec<f64>>,
    settings: Settings<'_>,
) -> Result<Dataset> {
    let (parts, rows) = (Vec::from_iter(parts.iter().map(|part| &part.0)), settings.get("rows")?);
    Ok(Dataset(py.detach(|| gpufeed::Dataset::mix(parts, weights.as_deref(), rows))?))
}

/// `weights` has the bytes of `float64`s.
#[pyfunction]
fn sample(
    py: Python<'_>,
    data: &Dataset,
    weights: &Bound<'_, PyAny>,
    settings: Settings<'_>,
) -> Result<Dataset> {
    let (bytes, rows) = (Bytes::of(weights)?, settings.get("rows")?);
    let weights =
        Vec::from_iter(bytes.as_ref().as_chunks().0.iter().map(|&it| f64::from_le_bytes(it)));
    Ok(Dataset(py.detach(|| data.0.sample(&weights, rows))?))
}

#[pyfunction]
fn balance(
    py: Python<'_>,
    data: &Dataset,
    column: &str,
    settings: Settings<'_>,
) -> Result<Dataset> {
    let rows = settings.get("rows")?;
    Ok(Dataset(interruptibly(py, || data.0.balance(column, rows))?))
}

#[pyfunction]
fn undrawn(data: &Dataset) -> Dataset {
    Dataset(data.0.undrawn())
}
