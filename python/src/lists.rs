//! Ragged columns of arrays in memory.

use pyo3::prelude::*;

pub fn add(_module: &Bound<'_, PyModule>) -> PyResult<()> {
    Ok(())
}
