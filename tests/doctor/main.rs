//! The doctor as a library. The tests of this machine start the command, and are in cli/tests.

mod errors;
mod files;
mod logs;
mod made;
mod nvidia;
#[cfg(feature = "cuda")]
mod shortage;
#[path = "../support/mod.rs"]
mod support;
mod table;

use std::path::Path;

use gpufeed::doctor::{Options, Report, examine};
use serde_json::Value;

/// Checks a file against a driver and a GPU, either of which may be left empty.
fn check(file: &Path, driver: &str, gpu: &str) -> Report {
    let mut options = Options::default();
    options.files = vec![file.to_owned()];
    options.drivers = driver.split_terminator(',').map(str::to_owned).collect();
    options.gpus = gpu.split_terminator(',').map(str::to_owned).collect();
    examine(&options).unwrap()
}

fn read(log: &str) -> Report {
    let mut options = Options::default();
    options.log = Some(log.to_owned());
    examine(&options).unwrap()
}

fn codes(report: &Report) -> Vec<&'static str> {
    report.findings.iter().map(|finding| finding.code.name()).collect()
}

fn json(report: &Report) -> Value {
    serde_json::to_value(report).unwrap()
}
