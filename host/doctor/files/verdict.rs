//! How well a file's code runs on a platform.

use std::fmt;

use serde::Serialize;

use crate::doctor::platform::Platform;

/// A better outcome sorts before a worse one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Runnability {
    Native,
    Jit,
    Unknown,
    Partly,
    No,
}

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    #[serde(flatten)]
    pub platform: Platform,
    pub runs: Runnability,
    /// How many of the file's modules cannot be loaded.
    pub unusable_modules: usize,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = match self.runs {
            Runnability::Native => "runs natively",
            Runnability::Jit => "runs through the JIT",
            Runnability::Unknown if self.platform.gpu.is_none() => "depends on the GPU",
            Runnability::Unknown => "unknown",
            Runnability::Partly => "runs in part",
            Runnability::No => "does not run",
        };
        write!(f, "on {}: {words}", self.platform)
    }
}
