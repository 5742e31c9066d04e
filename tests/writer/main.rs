//! Results going back to a file, and batches going to streams that the loader does not know.

mod files;
#[cfg(feature = "cuda")]
#[allow(unsafe_code)]
mod gpu;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use gpufeed::{Dataset, Scalar};

/// All the values of a .npy file.
fn read<T: Scalar>(path: &Path) -> Vec<T> {
    let data = Dataset::open(path).unwrap();
    let mut loader = support::on_cpu(&data, data.len() as usize).build().unwrap();
    loader.next_batch().unwrap().unwrap().columns()[0].to_vec().unwrap()
}
