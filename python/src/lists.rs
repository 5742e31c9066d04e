//! Ragged columns of arrays in memory.

use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::error::Result;
use crate::memory::Bytes;
use crate::settings::{Described, field};

/// `values` has the items' bytes, and `offsets` those of `uint64`s.
#[pyfunction]
fn from_lists(
    column: Described,
    values: &Bound<'_, PyAny>,
    offsets: &Bound<'_, PyAny>,
) -> Result<Dataset> {
    let offsets = Bytes::of(offsets)?;
    let offsets = offsets.as_ref().as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    Ok(Dataset(gpufeed::Dataset::from_list_bytes(field(column)?, Bytes::of(values)?, offsets)?))
}

pub fn add(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(from_lists, module)?)
}
