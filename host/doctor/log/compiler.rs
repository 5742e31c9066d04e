//! What ptxas, NVRTC and the driver's JIT say in their own words.

use super::evidence::Log;
use super::targets::{SPEAKER, TARGET, too_old_for_xla, unknown_gpu, unknown_target, wrong_gpu};
use super::text::pattern;
use crate::doctor::advice::{self, compiler_fixes, origin, toolkit_from, toolkit_up_to};
use crate::doctor::{Code, Finding};
use crate::nvidia::ptx::Header;
use crate::nvidia::releases::{self, NEWEST, RELEASES, Version};

pub fn explain(log: &Log) -> Vec<Finding> {
    let rules = [version_too_new, unknown_gpu, too_old_for_xla, unknown_target, wrong_gpu, flawed];
    let findings: Vec<_> = rules.iter().filter_map(|rule| rule(log)).flatten().collect();
    if findings.is_empty() { other_complaint(log).unwrap_or_default() } else { findings }
}

fn version_too_new(log: &Log) -> Option<Vec<Finding>> {
    let found = log.text.find(pattern!(
        SPEAKER,
        r"unsupported\.version(?<ptx>\d{1,3}\.\d{1,2});currentversionis(?<limit>\d{1,3}\.\d)"
    ))?;
    let (ptx, limit): (Version, Version) = (found.parse("ptx")?, found.parse("limit")?);
    if releases::skipped(ptx) || ptx <= limit {
        let finding = Finding::error(Code::InvalidPtx, format!("there is no PTX version {ptx}"))
            .fix("update the program that wrote the PTX; it has derived a version that NVIDIA passed over");
        return Some(found.caused_by([finding]));
    }
    let story = |who: &str| {
        format!("this code came from {}, but {who} stops at {}", origin(ptx), origin(limit))
    };
    let driver = Finding::error(Code::PtxNewerThanDriver, story("the driver"))
        .seen_all(log.about_driver())
        .fix_all(advice::jit_fixes(ptx, Some(limit)));
    let program = Finding::error(Code::PtxNewerThanPtxas, story("the ptxas program"))
        .fix_all(compiler_fixes(&toolkit_from(ptx)))
        .fix(format!("use a generator of PTX that goes with {}", toolkit_up_to(limit)));
    let library = Finding::error(Code::PtxNewerThanPtxas, story("the nvJitLink library"))
        .seen_all(log.about_driver())
        .fix(format!("install the nvJitLink of {} (nvidia-nvjitlink from pip, or libnvjitlink from conda); another driver will not help", toolkit_from(ptx)))
        .fix(format!("use the NVRTC or NVVM of {}", toolkit_up_to(limit)));

    let driver_takes =
        log.platform.driver.as_ref().and_then(|driver| driver.takes(ptx)) == Some(true);
    let nvjitlink_failed = log.text.has(pattern!(r"nvjitlink(?:error|adddata|complete)"));
    let check =
        format!("`gpufeed doctor` on that machine shows which of them stops at {}", origin(limit));
    let causes = match (found.get("inside"), found.get("line")) {
        (None, Some(_)) => vec![program],
        (Some(_), _) if nvjitlink_failed => vec![library],
        // The JIT of that driver would have taken it, so another compiler has spoken.
        (Some(_), _) if driver_takes => {
            let stale = Finding::error(
                Code::DriverMismatch,
                "an older libcuda loads in place of the driver's",
            )
            .fix("take any compat folder, or other old copy of libcuda, off LD_LIBRARY_PATH");
            vec![
                library.tell_by(check),
                stale.tell_by("`gpufeed doctor` shows which libcuda loads"),
            ]
        }
        (Some(_), _) => vec![driver],
        (None, None) if driver_takes => vec![program],
        (None, None) => vec![
            driver.tell_by("the whole line begins \"ptxas application ptx input\""),
            program.tell_by("the whole line begins with \"ptxas\" and a file's name"),
        ],
    };
    Some(found.caused_by(causes))
}

fn flawed(log: &Log) -> Option<Vec<Finding>> {
    let found = log.text.find(pattern!(
        r"ptx\.version(?<ptx>\d{1,3}\.\d{1,2})doesnotsupport\.targetsm",
        TARGET,
        r"|requires\.targetsm(?<least>\d{2,3}[af]?)|requiresptxisa\.version(?<isa>\d{1,3}\.\d)|notsupportedon\.targetsm"
    ))?;
    let finding = if let Some((version, target)) = found.parse("ptx").zip(found.target("target")) {
        Finding::error(
            Code::InvalidPtx,
            format!("the generator wrote .version {version}, which is too low for {target}"),
        )
        .seen_all(Header { version, target }.flaw())
        .fix("update the generator (Triton, numba, LLVM) to one that knows this GPU")
        .fix("ask it for an older target; such PTX runs on newer GPUs too")
    } else if let Some(isa) = found.parse::<Version>("isa") {
        Finding::error(
            Code::InvalidPtx,
            format!("the code uses a feature of PTX {isa}, but declares an older .version"),
        )
        .fix(format!("build it with {}", toolkit_from(isa)))
    } else {
        let needs =
            found.target("least").map_or("another GPU".to_owned(), |least| least.to_string());
        Finding::error(Code::InvalidPtx, format!("the code uses an instruction that needs {needs}, but targets a GPU without it"))
            .fix("if the GPU has the instruction, raise the target that the code is built for")
            .fix("turn off the feature that needs it, such as bfloat16 or fp8, or go back to the compiler version that worked")
    };
    Some(found.caused_by([finding]))
}

fn other_complaint(log: &Log) -> Option<Vec<Finding>> {
    let found = log.text.find(pattern!(r"ptxas.{0,200}?,line\d+;(?:fatal|error):"))?;
    let finding = Finding::error(
        Code::InvalidPtx,
        "the assembler rejects a line of the PTX itself",
    )
    .fix("read that line of the PTX; if a compiler wrote it, try another version of that compiler");
    Some(found.caused_by([finding]))
}

/// Messages after which a program goes on.
pub fn warnings(log: &Log) -> Vec<Finding> {
    let xla = pattern!(
        r"driverscudaversionis(?<driver>\d{1,2}\.\d)whichisolderthanthe(?:ptxascuda|ptxcompiler)version\(?(?<toolkit>\d{1,2}\.\d)"
    );
    let Some(found) = log.text.find(xla) else { return Vec::new() };
    let limit = found.parse("driver").and_then(releases::of_driver).map(|release| release.ptx);
    let toolkit = found.parse("toolkit").unwrap_or(RELEASES[0].cuda);
    let ptx =
        releases::of_driver(toolkit).map_or(Version(NEWEST.ptx.0 + 1, 0), |release| release.ptx);
    let summary = format!(
        "XLA's ptxas {toolkit} is newer than the driver, which only makes it compile more slowly"
    );
    found.caused_by([Finding::warning(Code::PtxNewerThanDriver, summary)
        .fix_all(advice::jit_fixes(ptx, limit).into_iter().filter(|fix| !fix.contains("cubin")))])
}
