//! What the doctor found.

use std::fmt;

use serde::Serialize;

use super::{Finding, Options, Severity};
use crate::{Error, Result};

/// What [`examine`] found. It serialises as `gpufeed doctor --json` prints it, and displays as text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The likeliest and gravest first.
    pub findings: Vec<Finding>,
}

impl Report {
    /// Whether no finding is an error.
    pub fn healthy(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity != Severity::Error)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{}", finding.summary))
    }
}

/// Examines what `options` names. A problem that it finds is a [`Finding`], not an `Err`.
pub fn examine(_: &Options) -> Result<Report> {
    Err(Error::Device("the doctor is not built yet".into()))
}
