//! What opening HDF5 and Zarr by their paths needs of the library.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::error::Result;

/// The paths that a local glob or range stands for, in the order of any other shards.
#[pyfunction]
fn expand(pattern: PathBuf) -> Result<Vec<PathBuf>> {
    Ok(gpufeed::internal::expand(&pattern)?)
}

#[pyfunction]
fn as_stores(data: &Dataset, path: PathBuf, skipped: Vec<(String, String)>) -> Dataset {
    Dataset(data.0.preferring_chunks().with_skipped(&path, skipped))
}

pub fn add(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(expand, module)?)?;
    module.add_function(wrap_pyfunction!(as_stores, module)?)
}
