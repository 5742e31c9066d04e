//! `gpufeed._native`, on which the Python package is built. `_native.pyi` describes it.
//!
//! Two rules keep it from hanging. Whatever may wait, including dropping a thread's owner, lets go
//! of the GIL first. And a forked child never touches what it inherited, since the threads that
//! held its locks are gone.

mod array;
mod augmentation;
#[allow(unsafe_code)]
mod conversion;
#[allow(unsafe_code)]
mod custom;
mod dataset;
mod delivery;
#[allow(unsafe_code)]
mod dlpack;
mod draws;
mod error;
#[allow(unsafe_code)]
mod fork;
mod lists;
mod loader;
mod map;
#[allow(unsafe_code)]
mod memory;
mod open;
mod pass;
mod settings;
mod signals;
mod stores;
#[allow(unsafe_code)]
mod targets;
mod threads;
mod tools;
mod transform;
mod writer;

use pyo3::prelude::*;

#[pymodule]
#[pyo3(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    fork::watch();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<array::Array>()?;
    module.add_class::<dataset::Dataset>()?;
    module.add_class::<delivery::Delivery>()?;
    module.add_class::<loader::Loader>()?;
    module.add_class::<pass::Pass>()?;
    module.add_class::<writer::Output>()?;
    module.add_class::<writer::Writer>()?;
    draws::add(module)?;
    lists::add(module)?;
    stores::add(module)?;
    module.add_function(wrap_pyfunction!(memory::available_memory, module)?)?;
    module.add_function(wrap_pyfunction!(loader::check, module)?)?;
    module.add_function(wrap_pyfunction!(dlpack::describe, module)?)?;
    module.add_function(wrap_pyfunction!(targets::device_of, module)?)?;
    module.add_function(wrap_pyfunction!(targets::item_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(threads::wait_for_closing, module)?)?;
    module.add_function(wrap_pyfunction!(tools::command, module)?)?;
    module.add_function(wrap_pyfunction!(tools::convert, module)?)?;
    module.add_function(wrap_pyfunction!(tools::doctor, module)?)
}
