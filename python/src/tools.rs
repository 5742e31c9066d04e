//! The command, the converter and the doctor.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use gpufeed_convert::{Converter, Error};
use pyo3::prelude::*;

use crate::error::{Raised, Result, json, refused};
use crate::settings::{Settings, apply};
use crate::signals::tell;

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

fn converter(settings: &Settings<'_>) -> Result<Converter> {
    let mut converter = Converter::new(settings.need::<PathBuf>("output")?).worded_for_python();
    for (name, path) in settings.need::<Vec<(Option<String>, PathBuf)>>("source")? {
        converter = match name {
            Some(name) => converter.named_source(name, path),
            None => converter.source(path),
        };
    }
    apply!(converter, settings.get: overwrite, max_categories, vocabularies as PathBuf, threads);
    apply!(converter, settings.get: columns as Vec<String>, default_fill as String);
    apply!(converter, settings.get: delimiter, decimal, header, skip_lines, encoding as String);
    apply!(converter, settings.get: missing as Vec<String>, categories as Vec<String>);
    apply!(converter, settings.get: images as Vec<String>);
    apply!(converter, settings.get: header_rows, quotes, stretch, gray, upright, skip_damaged);
    for (column, value) in settings.get::<BTreeMap<String, String>>("fill")?.unwrap_or_default() {
        converter = converter.fill(column, value);
    }
    for (column, length) in settings.get::<BTreeMap<String, usize>>("pad")?.unwrap_or_default() {
        converter = converter.pad(column, length);
    }
    if let Some([height, width]) = settings.get::<[u32; 2]>("size")? {
        converter = converter.size(height, width);
    }
    Ok(converter)
}

/// The summary, as JSON.
#[pyfunction]
pub fn convert(py: Python<'_>, settings: Settings<'_>) -> Result<String> {
    let (converter, progress) = (converter(&settings)?, settings.get::<Py<PyAny>>("progress")?);
    let mut told = Ok(());
    let outcome = py.detach(|| {
        converter.run_with(|now| {
            told = tell(progress.as_ref(), now.done_bytes, now.total_bytes);
            if told.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    });
    told?;
    json(&outcome.map_err(|error| match error {
        Error::Library(cause) => cause.into(),
        Error::Io { ref path, ref cause, .. } => refused(error.to_string(), path, cause).into(),
        Error::Setting { .. } => Raised::Named("SettingError", error.to_string()),
        _ => Raised::Named("DataError", error.to_string()),
    })?)
}
