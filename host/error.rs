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
///
/// Later releases may add variants and fields. A failure keeps the variant that it was released with,
/// unless a loader is asked for [`error_fields`](crate::LoaderBuilder::error_fields).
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
    /// A column does not suit what was asked of it, or differs from its counterpart in another dataset.
    #[error("{}", plain(problem))]
    #[non_exhaustive]
    Column {
        /// The column.
        name: String,
        /// The whole message.
        problem: String,
    },
    /// A view cannot be made of these rows, or cannot answer what it was asked.
    #[error("{}", plain(problem))]
    #[non_exhaustive]
    View {
        /// The call that makes such a view, such as `concat`, `mix` or `pack`.
        view: &'static str,
        /// The whole message.
        problem: String,
    },
    /// A limit on memory would be passed. A loader gives this in the place of [`Memory`](Self::Memory)
    /// if it is asked for [`error_fields`](crate::LoaderBuilder::error_fields).
    #[error("{problem}")]
    #[non_exhaustive]
    MemoryLimit {
        /// The limit to raise: `memory_limit`, `device_memory_limit`, `ulimit -v` or `ulimit -d`. It is
        /// `None` if the GPU has too little free.
        setting: Option<&'static str>,
        /// What was needed, which is more than `allowed_bytes`.
        needed_bytes: u64,
        /// The limit. For held batches or a large image, it is what the limit leaves for those.
        allowed_bytes: u64,
        /// The whole message.
        problem: String,
    },
    /// A checkpoint belongs to other data. A loader gives this in the place of
    /// [`Checkpoint`](Self::Checkpoint) if it is asked for [`error_fields`](crate::LoaderBuilder::error_fields).
    #[error("cannot resume: {}", plain(problem))]
    #[non_exhaustive]
    CheckpointMismatch {
        /// The first thing that differs: `rows`, `column`, `subset`, `draw`, `bucket_by`,
        /// `bucket_lengths` or `chunks`.
        what: &'static str,
        /// What the checkpoint has there, as text for people, or `None` if it has no such thing.
        saved: Option<String>,
        /// The same for the loader.
        found: Option<String>,
        /// The difference in words, and what to do.
        problem: String,
    },
}

/// The text of a refusal that names its own next step.
#[derive(Debug, thiserror::Error)]
#[error("{}", plain(.0))]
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
    pub(crate) fn advised(path: &Path, kind: io::ErrorKind, problem: String) -> Self {
        Self::Io { path: path.to_owned(), cause: io::Error::new(kind, Advised(problem)) }
    }

    pub(crate) fn file(path: &Path, problem: impl Into<String>) -> Self {
        Self::File { path: path.to_owned(), problem: problem.into() }
    }

    pub(crate) fn setting(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Setting { name, problem: problem.into() }
    }

    pub(crate) fn column(name: &str, problem: impl Into<String>) -> Self {
        Self::Column { name: name.to_owned(), problem: problem.into() }
    }

    pub(crate) fn view(view: &'static str, problem: impl Into<String>) -> Self {
        Self::View { view, problem: problem.into() }
    }

    /// The error as it leaves a loader. Programs match on `Memory` and `Checkpoint`, so they get those
    /// unless they have asked for fields.
    pub(crate) fn for_caller(self, wants_fields: bool) -> Self {
        match self {
            Self::MemoryLimit { problem, .. } if !wants_fields => Self::Memory(problem),
            Self::CheckpointMismatch { problem, .. } if !wants_fields => Self::Checkpoint(problem),
            other => other,
        }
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
