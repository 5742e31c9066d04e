//! What to examine.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// What [`examine`](super::examine) looks at. The default is this machine alone.
///
/// This machine is left alone if `log`, `drivers` or `gpus` is set, since those describe another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// PTX, cubins, fatbins, libraries, programs, wheels, and folders of those.
    pub files: Vec<PathBuf>,
    /// The text of an error message or of a whole log.
    pub log: Option<String>,
    /// Drivers to check against, each as its number (`535.129.03`) or its CUDA version (`12.2`).
    pub drivers: Vec<String>,
    /// GPUs to check against, such as `sm_86` or `8.6`. Each is paired with every driver.
    pub gpus: Vec<String>,
    /// Python or conda environments to search for compilers, besides the active one.
    pub environments: Vec<PathBuf>,
    /// The program and first arguments that start the `gpufeed` command, such as
    /// `["python", "-m", "gpufeed"]`.
    ///
    /// NVIDIA's libraries can hang, crash or print, so each is loaded in a child, started with this
    /// and `doctor --probe QUESTION`. A program of your own can serve, by passing its last argument
    /// to [`probe`](super::probe). If this is empty, they are loaded on a thread of this process.
    pub command: Vec<OsString>,
    /// How long each library or program gets to answer.
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            files: Vec::new(),
            log: None,
            drivers: Vec::new(),
            gpus: Vec::new(),
            environments: Vec::new(),
            command: Vec::new(),
            timeout: Duration::from_secs(20),
        }
    }
}
