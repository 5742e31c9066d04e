//! Looking for each kind of error in a log, and putting the gravest first.

use super::evidence::Log;
use super::spellings::is_printed_by_rust;
use super::text::{Text, pattern};
use super::{compiler, libraries, loading, memory, pinned, pytorch, start, vague};
use crate::doctor::platform::{DriverLevel, Platform};
use crate::doctor::{Code, Finding, Severity, advice};
use crate::nvidia::errors::Fault;
use crate::nvidia::releases::Version;
use crate::nvidia::targets::GpuTarget;
use crate::text::size;
use crate::{Error, Result};

/// A longer log is refused.
pub const MAX_LOG_BYTES: usize = 64 << 20;

/// The findings, and `known` with whatever more the log says of its machine.
pub fn explain(log: &str, known: &Platform) -> Result<(Vec<Finding>, Platform)> {
    if log.len() > MAX_LOG_BYTES {
        let limit = size(MAX_LOG_BYTES as u64);
        return Err(Error::setting(
            "log",
            format!("it is longer than {limit}; pass its end, as from tail"),
        ));
    }
    let text = Text::new(log);
    let driver = known.driver.clone().or_else(|| banner(&text));
    let gpu = known.gpu.or_else(|| only_gpu(&text));
    let log = Log::new(text, Platform { driver, gpu });

    // A compiler's own words settle what the error code beside them leaves open.
    let compiled = Some(compiler::explain(&log)).filter(|findings| !findings.is_empty());
    let machines = [Fault::Hardware, Fault::Fabric, Fault::Mps, Fault::Unlicensed];
    let mut kinds = vec![
        start::explain(&log),
        vague::plain(&log, &machines).unwrap_or_default(),
        libraries::explain(&log),
        loading::explain_pytorch_build(&log),
        compiled.unwrap_or_else(|| loading::explain(&log)),
        pytorch::explain(&log).unwrap_or_else(|| memory::explain(&log)),
        pinned::explain(&log).unwrap_or_default(),
        compiler::warnings(&log),
    ];
    let gravity = |causes: &Vec<Finding>| causes.first().map(|first| first.severity);
    if !kinds.iter().any(|causes| gravity(causes) == Some(Severity::Error)) {
        kinds.push(vague::explain(&log));
    }
    kinds.sort_by_key(gravity);
    let mut findings = kinds.concat();
    if is_from_rust_cuda(&log) {
        for finding in &mut findings {
            finding.fixes.splice(..0, advice::rust_fix(finding.code, &log.platform));
        }
    }
    if findings.is_empty() {
        findings.push(
            Finding::warning(
                Code::Unrecognised,
                "I recognise no error of GPU code, driver or memory in this log",
            )
            .seen_all(log.about_driver())
            .fix(
                "pass the whole output, with standard error: PROGRAM 2>&1 | gpufeed doctor --log -",
            )
            .fix("run `gpufeed doctor` on the machine where it failed"),
        );
    }
    Ok((findings, log.platform))
}

fn is_from_rust_cuda(log: &Log) -> bool {
    let faults = [Fault::Unknown, Fault::NewPtx, Fault::BadPtx, Fault::NoCode];
    log.text.has(pattern!(r"cust::|cudabuilder|rustccodegennvvm"))
        || log.errors(&faults).any(|found| is_printed_by_rust(&found))
}

/// The driver, from nvidia-smi's banner or from a framework's own mention of it.
fn banner(text: &Text) -> Option<DriverLevel> {
    let number = text.find(pattern!(r"(?:driver|kmd)version:(?<number>\d{3}\.\d+(?:\.\d\d)?)"));
    let level = number.and_then(|found| DriverLevel::parse(found.get("number")?).ok());
    // A bare "CUDA version" is as often the toolkit's. Beside the number it is the driver's, and a
    // compat library may put it above what the number implies.
    let cuda = text.find(pattern!(
        r"(?:(?:driver|kmd)version:[\d.]+\|?cudaversion:|cudaumdversion:|driverscudaversionis)(?<cuda>\d{1,2}\.\d)"
    ));
    match cuda.and_then(|found| found.parse::<Version>("cuda")) {
        Some(cuda) => {
            Some(DriverLevel { number: level.and_then(|level| level.number), cuda: Some(cuda) })
        }
        None => level,
    }
}

/// The GPU that the log names, unless it names different ones.
fn only_gpu(text: &Text) -> Option<GpuTarget> {
    let named = pattern!(
        r"(?:withcudacapabilitysm|isofcudacapability|isofcomputecapability\(cc\)|,computecapability:?)(?<gpu>\d{1,2}\.\d|\d{2,3})"
    );
    let mut all =
        text.find_all(named).filter_map(|found| Platform::parse_gpu(found.get("gpu")?).ok());
    let first = all.next()?;
    all.all(|gpu| gpu == first).then_some(first)
}
