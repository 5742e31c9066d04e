//! Python's memory, as the library's rows.

use std::ops::Range;

use gpufeed::{BoxError, Field, Source};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;

use crate::error::{Raised, Result};

type Outcome = std::result::Result<(), BoxError>;

/// The bytes of an array. While this lives, the array can be neither freed nor resized.
pub struct Bytes(PyUntypedBuffer);

impl Bytes {
    pub fn of(array: &Bound<'_, PyAny>) -> Result<Self> {
        let buffer = PyUntypedBuffer::get(array)?;
        if !buffer.is_c_contiguous() {
            return Err(Raised::Named("DataError", "the array is not in C order".into()));
        }
        Ok(Self(buffer))
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        if self.0.len_bytes() == 0 {
            return &[];
        }
        // SAFETY: the exporter keeps these contiguous bytes until the buffer is released. As with
        // a mapped file, the user is told not to change them meanwhile.
        unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), self.0.len_bytes()) }
    }
}

/// A column behind a Python function from `(start, stop)` to the bytes of those rows.
pub struct Reader {
    pub field: Field,
    pub rows: u64,
    pub chunk_rows: Option<u64>,
    pub read: Py<PyAny>,
}

impl Source for Reader {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn fields(&self) -> Vec<Field> {
        vec![self.field.clone()]
    }

    fn chunk_rows(&self) -> Option<u64> {
        self.chunk_rows
    }

    fn read(&self, _: usize, rows: Range<u64>, out: &mut [u8]) -> Outcome {
        copy_from(|py| self.read.bind(py).call1((rows.start, rows.end)), out)
    }
}

/// Calls a user's function from a prefetch thread. The array that it returns must fill `out`.
pub fn copy_from(
    call: impl for<'py> FnOnce(Python<'py>) -> PyResult<Bound<'py, PyAny>>,
    out: &mut [u8],
) -> Outcome {
    let copy = |py: Python<'_>| {
        let bytes = Bytes::of(&call(py)?).map_err(PyErr::from)?;
        let (given, wanted) = (bytes.as_ref().len(), out.len());
        if given != wanted {
            return Err(format!("{given} bytes were returned where {wanted} were asked for").into());
        }
        out.copy_from_slice(bytes.as_ref());
        Ok(())
    };
    Python::try_attach(copy).ok_or("Python is shutting down")?
}

/// The bytes that the machine and the cgroup could still give.
#[pyfunction]
pub fn available_memory() -> u64 {
    gpufeed::internal::available_memory()
}
