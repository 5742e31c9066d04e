//! The command, the converter and the doctor.

use std::ffi::OsString;
use std::time::Duration;

use pyo3::prelude::*;

use crate::error::{Raised, Result, json};
use crate::settings::Settings;

#[pyfunction]
pub fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| gpufeed_cli::run(arguments))
}

/// The report as JSON, and as text.
#[pyfunction]
pub fn doctor(py: Python<'_>, settings: Settings<'_>) -> Result<(String, String)> {
    let mut options = gpufeed::doctor::Options::default();
    options.files = settings.need("files")?;
    options.log = settings.get("log")?;
    options.drivers = settings.need("drivers")?;
    options.gpus = settings.need("gpus")?;
    options.environments = settings.need("environments")?;
    options.command = settings.need("command")?;
    if let Some(seconds) = settings.get("timeout")? {
        options.timeout = Duration::try_from_secs_f64(seconds)
            .map_err(|cause| Raised::Named("SettingError", format!("timeout: {cause}")))?;
    }
    let report = py.detach(|| gpufeed::doctor::examine(&options))?;
    Ok((json(&report)?, report.to_string()))
}
