//! Ragged columns and Arrow tables in memory.

use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::error::Result;
use crate::memory::Bytes;
use crate::open::options;
use crate::settings::{Described, Settings, field};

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

/// `parts` are the buffers of an Arrow stream. The settings are those of files, with the `advice` for
/// strings and the columns that were `left_out`.
#[pyfunction]
fn from_arrow(
    py: Python<'_>,
    parts: Vec<Bound<'_, PyAny>>,
    settings: Settings<'_>,
) -> Result<Dataset> {
    let buffers = parts.iter().map(Bytes::of).collect::<Result<Vec<_>>>()?;
    let advice: String = settings.need("advice")?;
    let left_out: Vec<(String, String)> = settings.need("left_out")?;
    let options = options(&settings)?.for_part();
    Ok(Dataset(py.detach(|| options.open_arrow("the table", buffers, &advice, &left_out))?))
}

pub fn add(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(from_arrow, module)?)?;
    module.add_function(wrap_pyfunction!(from_lists, module)?)
}
