//! The writer, and the arrays that it takes.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::dlpack;
use crate::error::{Raised, Result};
use crate::memory::Bytes;
use crate::settings::{Settings, apply};
use crate::signals::check_signals;
use crate::threads::Threaded;

/// An array that can be given to one call of `write`.
#[pyclass(frozen, module = "gpufeed._native")]
pub struct Output(Mutex<Option<gpufeed::Output>>);

#[pymethods]
impl Output {
    #[staticmethod]
    fn from_capsule(capsule: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self(Mutex::new(Some(dlpack::import(capsule)?))))
    }

    #[staticmethod]
    fn from_bytes(dtype: &str, shape: Vec<usize>, array: &Bound<'_, PyAny>) -> Result<Self> {
        let bytes = gpufeed::internal::copy_of(Bytes::of(array)?.as_ref())?;
        Ok(Self(Mutex::new(Some(gpufeed::Output::from_bytes(dtype.parse()?, shape, bytes)?))))
    }
}

#[pyclass(frozen, module = "gpufeed._native")]
pub struct Writer(Threaded<gpufeed::Writer>);

#[pymethods]
impl Writer {
    #[new]
    fn new(py: Python<'_>, settings: Settings<'_>) -> Result<Self> {
        let path: PathBuf = settings.need("path")?;
        let mut builder = gpufeed::Writer::builder(path, settings.need("rows")?);
        apply!(builder, settings.get: rank, world_size, run as String);
        if let Some(seconds) = settings.get("age")? {
            builder = builder.started(SystemTime::now() - Duration::from_secs_f64(seconds));
        }
        Ok(Self(Threaded::new("writer", py.detach(|| builder.build())?)))
    }

    fn write(&self, py: Python<'_>, values: &Output, rows: &Output) -> Result<()> {
        let values = values.0.lock().take();
        let Some(pair) = values.zip(rows.0.lock().take()) else {
            return Err(Raised::Named("StateError", "this output has been written already".into()));
        };
        // A writer that has failed hands queued tensors back first, and their deleters need the GIL.
        self.0.until(py, |writer, time| writer.wait(time).then_some(()))?;
        Ok(self.0.with(py, |writer| writer.write(pair.0, pair.1))??)
    }

    fn finish(&self, py: Python<'_>) -> Result<bool> {
        self.0.consume(py, |writer| writer.finish_with(check_signals))?
    }

    fn close(&self, py: Python<'_>) {
        self.0.close(py);
    }
}
