//! The one error type.

use std::io;
use std::path::{Path, PathBuf};

use gpufeed::internal::plain;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why nothing was converted. Each message names the cause and, where there is one, the cure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused a file, or the output is already there.
    #[error("{}: {}{}", plain(path.display()), plain(cause), io_advice(cause))]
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
    /// A setting cannot work.
    #[error("{name}: {}", plain(problem))]
    #[non_exhaustive]
    Setting {
        /// The setting, as the builder calls it.
        name: &'static str,
        /// Why not, and what would.
        problem: String,
    },
    /// The library refused a file that it was given to read.
    #[error(transparent)]
    Library(#[from] gpufeed::Error),
    /// The progress callback or a signal asked to stop.
    #[error("the conversion was cancelled, and nothing was written")]
    Cancelled,
}

fn io_advice(cause: &io::Error) -> &'static str {
    use io::ErrorKind::*;
    match cause.kind() {
        NotFound => "; check the path and the working directory",
        PermissionDenied => "; check the permissions of the file and its folders",
        ReadOnlyFilesystem => "; choose an output on another disk",
        StorageFull | QuotaExceeded | FileTooLarge => {
            "; nothing was kept, so free some space, choose an output on another disk, or convert fewer columns"
        }
        _ => "",
    }
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn file(path: &Path, problem: impl Into<String>) -> Self {
        Self::File { path: path.to_owned(), problem: problem.into() }
    }

    pub(crate) fn damaged(path: &Path, format: &str, cause: impl std::fmt::Display) -> Self {
        Self::file(
            path,
            format!(
                "cannot be read as {format} ({cause}); if it is cut short or damaged, copy or write it again"
            ),
        )
    }

    pub(crate) fn setting(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Setting { name, problem: problem.into() }
    }
}

/// Runs a decoder, which may panic on a damaged file.
pub(crate) fn decoding<T, E: std::fmt::Display>(
    path: &Path,
    format: &str,
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode)) {
        Ok(outcome) => outcome.map_err(|cause| Error::damaged(path, format, cause)),
        Err(_) => Err(Error::damaged(path, format, "its contents contradict each other")),
    }
}

/// The start of a value from a file, quoted for a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
