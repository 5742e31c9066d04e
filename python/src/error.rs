//! The library's errors, as the exceptions of `gpufeed._errors`.

use std::io;
use std::path::Path;

use gpufeed::Error;
use gpufeed::internal::{respelled, shell_words};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;

pub type Result<T> = std::result::Result<T, Raised>;

/// An error on its way to Python. It can be made without the GIL.
pub enum Raised {
    Library(Error),
    Python(PyErr),
    /// The name of a class, and its message.
    Named(&'static str, String),
}

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Raised> for PyErr {
    fn from(raised: Raised) -> Self {
        Python::attach(|py| match raised {
            Raised::Python(error) => error,
            Raised::Named(class, message) => named(py, class, message),
            Raised::Library(error) => from_library(py, error),
        })
    }
}

fn made<'py>(py: Python<'py>, maker: &str, arguments: impl pyo3::call::PyCallArgs<'py>) -> PyErr {
    let exception =
        py.import("gpufeed._errors").and_then(|errors| errors.call_method1(maker, arguments));
    exception.map_or_else(|failure| failure, PyErr::from_value)
}

fn named(py: Python<'_>, class: &str, message: String) -> PyErr {
    made(py, class, (message,))
}

/// The `OSError` that Python would raise for `cause`, with our message.
pub fn refused(message: String, path: &Path, cause: &io::Error) -> PyErr {
    let code = cause.raw_os_error().or(match cause.kind() {
        io::ErrorKind::NotFound => Some(libc::ENOENT),
        io::ErrorKind::AlreadyExists => Some(libc::EEXIST),
        io::ErrorKind::PermissionDenied => Some(libc::EACCES),
        io::ErrorKind::TimedOut => Some(libc::ETIMEDOUT),
        io::ErrorKind::ConnectionRefused => Some(libc::ECONNREFUSED),
        io::ErrorKind::ConnectionReset => Some(libc::ECONNRESET),
        _ => None,
    });
    Python::attach(|py| made(py, "os_error", (message, code, path.as_os_str())))
}

/// A message of the library's, with Python's names for its settings and a call beside each command.
pub fn for_python(message: &str) -> String {
    respelled(message, |quoted| match quoted {
        "vocabulary" => Some("list of words in `vocabularies`".into()),
        "gpufeed convert" => Some("gpufeed.convert".into()),
        _ => {
            let words = shell_words(quoted.strip_prefix("gpufeed convert ")?)?;
            let (sources, [_, output]) =
                words.split_last_chunk().filter(|(_, [flag, _])| flag == "-o")?;
            // JSON's strings and lists are also Python's.
            let source = if let [only] = sources { json!(only) } else { json!(sources) };
            Some(format!("gpufeed.convert({source}, {}) or `{quoted}`", json!(output)))
        }
    })
}

fn from_library(py: Python<'_>, error: Error) -> PyErr {
    let message = match &error {
        Error::Setting { name: "vocabulary", .. } => {
            error.to_string().replacen("vocabulary", "vocabularies", 1)
        }
        Error::File { .. } => for_python(&error.to_string()),
        _ => error.to_string(),
    };
    let fields = fields(py, &error);
    let raised = match error {
        Error::Io { path, cause, .. } => return refused(message, &path, &cause),
        Error::Source { cause, .. } => {
            let raised = named(py, "SourceError", message);
            match cause.downcast::<PyErr>() {
                Ok(cause) if !cause.is_instance_of::<PyException>(py) => return *cause,
                cause => raised.set_cause(py, cause.ok().map(|cause| *cause)),
            }
            raised
        }
        Error::Map { cause, .. } => match cause.downcast::<PyErr>() {
            Ok(cause) => return *cause,
            Err(_) => named(py, "DataError", message),
        },
        other => named(py, class(&other), message),
    };
    let attributes = raised.value(py).getattr("__dict__");
    let set = attributes.and_then(|attributes| attributes.call_method1("update", (fields?,)));
    set.err().unwrap_or(raised)
}

fn class(error: &Error) -> &'static str {
    match error {
        Error::File { .. } | Error::Data(_) | Error::Column { .. } | Error::View { .. } => {
            "DataError"
        }
        Error::Setting { .. } => "SettingError",
        Error::Checkpoint(_) | Error::CheckpointMismatch { .. } => "CheckpointError",
        Error::Memory(_) | Error::MemoryLimit { .. } => "MemoryLimitError",
        Error::Device(_) | Error::Cuda { .. } => "DeviceError",
        _ => "StateError",
    }
}

/// An error's fields, under the names of the attributes that its class declares.
fn fields<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    match error {
        Error::File { path, .. } => fields.set_item("path", path.as_os_str())?,
        Error::Column { name, .. } => fields.set_item("column", name)?,
        Error::View { view, .. } => fields.set_item("view", view)?,
        Error::Source { row, .. } => fields.set_item("row", row)?,
        Error::Cuda { call, code, .. } => {
            fields.set_item("call", call)?;
            fields.set_item("code", code)?;
        }
        Error::MemoryLimit { setting, needed_bytes, allowed_bytes, .. } => {
            fields.set_item("setting", setting)?;
            fields.set_item("needed_bytes", needed_bytes)?;
            fields.set_item("allowed_bytes", allowed_bytes)?;
        }
        Error::CheckpointMismatch { what, saved, found, .. } => {
            fields.set_item("what", what)?;
            fields.set_item("saved", saved)?;
            fields.set_item("found", found)?;
        }
        _ => {}
    }
    Ok(fields)
}

/// JSON text, which the package turns into plain data.
pub fn json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| Raised::Named("DataError", cause.to_string()))
}
