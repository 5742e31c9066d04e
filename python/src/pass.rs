//! A pass over a loader.
//!
//! It is native so that no Python code runs between a batch's being counted and its reaching the
//! loop. A signal handler that ran there would lose the batch.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::exceptions::PyStopIteration;
use pyo3::prelude::*;

use crate::delivery::Delivery;
use crate::error::{Raised, Result};
use crate::loader::Loader;

/// The loader, its delivery, the pass's number, and a check to call before the second batch.
type Begun = (Py<Loader>, Py<Delivery>, u64, Option<Py<PyAny>>);

/// A subclass has `_begin`, which returns a [`Begun`].
#[pyclass(frozen, subclass, module = "gpufeed._native")]
pub struct Pass {
    begun: OnceLock<Begun>,
    is_checked: AtomicBool,
    repeats: bool,
    has_ended: AtomicBool,
}

#[pymethods]
impl Pass {
    #[new]
    fn new(repeats: bool) -> Self {
        let (is_checked, has_ended) = Default::default();
        Self { begun: OnceLock::new(), is_checked, repeats, has_ended }
    }

    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(this: &Bound<'py, Self>) -> Result<Bound<'py, PyAny>> {
        let (py, pass) = (this.py(), this.get());
        if !pass.has_ended.load(Relaxed) {
            let (loader, delivery, number, _) = match pass.begun.get() {
                Some(begun @ (.., Some(check))) if !pass.is_checked.swap(true, Relaxed) => {
                    check.call0(py)?;
                    begun
                }
                Some(begun) => begun,
                None => {
                    let begun = this.call_method0("_begin")?.extract()?;
                    pass.begun.get_or_init(|| begun)
                }
            };
            if *number != loader.get().passes() {
                let message = "another pass over this loader has begun, and a loader has one place in its data; \
                    use peek() to look at a batch in the middle of an epoch";
                return Err(Raised::Named("StateError", message.into()));
            }
            for _ in 0..=usize::from(pass.repeats) {
                if let Some(batch) = loader.get().next(py, delivery.get())? {
                    return Ok(batch);
                }
            }
            pass.has_ended.store(true, Relaxed);
        }
        Err(PyStopIteration::new_err(()).into())
    }
}
