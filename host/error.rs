//! The one error type.

use std::any::Any;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use crate::text::plain;

/// A result with gpufeed's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error of any kind, as a [`Source`](crate::Source) returns it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What went wrong. Each message is complete: it names the cause and, where there is one, the cure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused a file, or a request for an object failed.
    #[error("{}: {cause}{}", plain(path.display()), io_advice(cause))]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// The refusal.
        cause: io::Error,
    },
    /// A file's contents cannot be used.
    #[error("{}: {}", plain(path.display()), plain(problem))]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it, and what to do.
        problem: String,
    },
    /// Columns do not fit together, or one was asked for in a way that does not fit it.
    #[error("{}", plain(.0))]
    Data(String),
    /// A setting cannot work.
    #[error("{name}: {}", plain(problem))]
    #[non_exhaustive]
    Setting {
        /// The setting, as the builder calls it.
        name: &'static str,
        /// Why not, and what would.
        problem: String,
    },
    /// A checkpoint is damaged, or belongs to other data.
    #[error("cannot resume: {}", plain(.0))]
    Checkpoint(String),
    /// A memory limit was reached, or an allocation was refused.
    #[error("{0}")]
    Memory(String),
    /// There is no GPU to use, or it cannot run the kernels.
    #[error("{0}")]
    Device(String),
    /// A call to the CUDA driver failed.
    #[error("{call} failed with CUDA error {code}: {explanation}")]
    #[non_exhaustive]
    Cuda {
        /// The driver's function.
        call: &'static str,
        /// Its `CUresult`.
        code: u32,
        /// What the code means, with the JIT's log if there is one.
        explanation: String,
    },
    /// A [`Source`](crate::Source) failed.
    #[error("the source failed at row {row}: {}", plain(cause))]
    #[non_exhaustive]
    Source {
        /// The first row that was asked for.
        row: u64,
        /// The source's own error.
        cause: BoxError,
    },
    /// The loader's [`map`](crate::LoaderBuilder::map) failed.
    #[error("map failed: {}", plain(cause))]
    #[non_exhaustive]
    Map {
        /// The function's own error.
        cause: BoxError,
    },
    /// One of gpufeed's threads panicked, or could not be started.
    #[error("a gpufeed thread {}", plain(.0))]
    Thread(String),
}

/// The text of a refusal that names its own next step.
#[derive(Debug, thiserror::Error)]
#[error("{}", plain(.0))]
#[cfg_attr(not(feature = "buckets"), allow(dead_code))]
struct Advised(String);

fn io_advice(cause: &io::Error) -> &'static str {
    match cause.kind() {
        _ if cause.get_ref().is_some_and(|inner| inner.is::<Advised>()) => "",
        io::ErrorKind::NotFound => "; check the path and the working directory",
        io::ErrorKind::PermissionDenied => "; check the permissions of the file and its folders",
        _ if cause.raw_os_error() == Some(libc::EMFILE) => {
            "; the process has as many files open as `ulimit -n` allows, so raise that"
        }
        _ if cause.raw_os_error() == Some(libc::ENFILE) => {
            "; the machine has as many files open as the sysctl fs.file-max allows, so raise that"
        }
        _ => "",
    }
}

impl Error {
    /// An error of our own that has come through a reader is taken out again.
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| {
            cause.downcast().unwrap_or_else(|cause| Self::Io { path: path.to_owned(), cause })
        }
    }

    /// A refusal by something other than the operating system, such as a bucket.
    #[cfg(feature = "buckets")]
    pub(crate) fn advised(path: &Path, kind: io::ErrorKind, problem: String) -> Self {
        Self::Io { path: path.to_owned(), cause: io::Error::new(kind, Advised(problem)) }
    }

    pub(crate) fn file(path: &Path, problem: impl Into<String>) -> Self {
        Self::File { path: path.to_owned(), problem: problem.into() }
    }

    pub(crate) fn setting(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Setting { name, problem: problem.into() }
    }
}

/// Turns a panic into an error, so that it can travel to the consumer.
pub(crate) fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        Err(Error::Thread(format!("panicked: {}", panic_text(&*payload))))
    })
}

fn panic_text(payload: &(dyn Any + Send)) -> &str {
    let formatted = || payload.downcast_ref::<String>().map(String::as_str);
    payload.downcast_ref::<&str>().copied().or_else(formatted).unwrap_or("no message")
}
