//! Whether a file's code runs on a platform, and why not.

use std::collections::BTreeSet;

use super::FileReport;
use super::code::CodeImage;
use super::verdict::{Runnability, Verdict};
use crate::doctor::platform::Platform;
use crate::doctor::{Code, Finding, Severity, advice};
use crate::nvidia::ptx::Header;
use crate::nvidia::releases::{self, NEWEST, Version};

/// Why a module does not load. The order is that of the findings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    Flawed(Header),
    TooNew(Version),
    Target(Header),
    NoCode,
}

/// The image that the driver would pick from a module, and how that would run.
fn pick(
    unit: &[CodeImage],
    platform: &Platform,
) -> Result<(Runnability, CodeImage), Vec<Obstacle>> {
    let gpu = platform.gpu.map(|gpu| gpu.capability);
    let cubins = unit.iter().filter(|image| image.ptx.is_none());
    let usable =
        cubins.clone().filter(|image| gpu.is_none_or(|gpu| image.target.cubin_runs_on(gpu)));
    if let Some(&cubin) = usable.max_by_key(|image| image.target) {
        return Ok((if gpu.is_some() { Runnability::Native } else { Runnability::Unknown }, cubin));
    }
    let takes = |header: Header| {
        platform.driver.as_ref().map_or(Some(true), |driver| driver.takes(header.version))
    };
    let fits = |header: Header| gpu.is_none_or(|gpu| header.target.ptx_runs_on(gpu));
    let ptx = unit.iter().filter_map(|image| Some((*image, image.header()?)));
    let loadable = ptx.clone().filter(|&(_, header)| fits(header) && header.flaw().is_none());
    let outcomes = loadable.filter_map(|(image, header)| match takes(header) {
        Some(true) if gpu.is_some() => Some((Runnability::Jit, image)),
        Some(false) => None,
        _ => Some((Runnability::Unknown, image)),
    });
    if let Some(best) = outcomes.min_by_key(|&(runs, _)| runs) {
        return Ok(best);
    }
    // The PTX that comes closest is the one to explain.
    let closest = ptx.map(|(_, header)| header).min_by_key(|&header| (!fits(header), header));
    Err(match closest {
        Some(header) if fits(header) || cubins.count() == 0 => {
            let flawed = header.flaw().map(|_| Obstacle::Flawed(header));
            let too_new = takes(header) == Some(false) && !releases::skipped(header.version);
            let misses = !fits(header) && header.target.absence().is_none();
            let others = [
                too_new.then_some(Obstacle::TooNew(header.version)),
                misses.then_some(Obstacle::Target(header)),
            ];
            flawed.into_iter().chain(others.into_iter().flatten()).collect()
        }
        _ => vec![Obstacle::NoCode],
    })
}

impl FileReport {
    /// Records a verdict for each platform, and returns what there is to say about them.
    pub fn judge(&mut self, platforms: &[Platform]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for platform in platforms {
            let (mut picked, mut obstacles, mut unusable_modules) =
                (Vec::new(), BTreeSet::new(), 0);
            for unit in &self.units {
                match pick(unit, platform) {
                    Ok(choice) => picked.push(choice),
                    Err(own) => {
                        obstacles.extend(own);
                        unusable_modules += 1;
                    }
                }
            }
            let runs = match picked.iter().map(|&(runs, _)| runs).max() {
                None => Runnability::No,
                Some(_) if unusable_modules > 0 => Runnability::Partly,
                Some(worst) => worst,
            };
            findings.extend(self.explain(obstacles, platform).into_iter().map(|finding| match runs {
                Runnability::No => finding,
                _ => finding
                    .at_most(Severity::Warning)
                    .seen(format!("{unusable_modules} of its {} modules cannot be loaded; the others can", self.modules))
                    .tell_by("a module fails only when it is used, and large libraries keep some for other GPUs"),
            }));
            findings.extend(self.doubts(&picked, platform));
            if runs != Runnability::No && (platform.driver.is_none() || platform.gpu.is_none()) {
                findings.push(self.requirements());
            }
            if *platform != Platform::default() {
                // The platform's own finding says why.
                let runs = if platform.unsupported().is_some() { Runnability::No } else { runs };
                self.verdicts.push(Verdict { platform: platform.clone(), runs, unusable_modules });
            }
        }
        findings
    }

    /// One finding of each kind, for the newest code of that kind.
    fn explain(&self, obstacles: BTreeSet<Obstacle>, platform: &Platform) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for obstacle in obstacles {
            let mut finding =
                self.describe(obstacle, platform).seen(format!("it holds {}", self.holdings()));
            // cuda_builder makes no cubins, and leaves no mark of its own on its PTX.
            if self.cubins.is_empty() {
                finding.fixes.extend(advice::rust_fix(finding.code, platform));
            }
            findings.retain(|earlier| earlier.code != finding.code);
            findings.push(finding);
        }
        findings
    }

    fn describe(&self, obstacle: Obstacle, platform: &Platform) -> Finding {
        let path = &self.path;
        match (obstacle, &platform.driver, platform.gpu) {
            (Obstacle::Flawed(header), ..) => {
                Finding::error(Code::InvalidPtx, format!("{path} holds PTX that no compiler takes"))
                    .seen_all(header.flaw())
                    .fix("correct the .version or .target that its generator writes, or update the generator")
            }
            (Obstacle::TooNew(ptx), Some(driver), gpu) => {
                let cubin = gpu.filter(|_| !self.cubins.is_empty());
                advice::ptx_newer_than_driver(path, ptx, driver.rank())
                    .seen_all(cubin.map(|gpu| format!("no cubin beside that PTX runs on {gpu}")))
            }
            (Obstacle::Target(Header { target, .. }), _, Some(gpu)) => {
                let newer = target.capability > gpu.capability;
                let code = if newer { Code::TargetNewerThanGpu } else { Code::NoCodeForGpu };
                Finding::error(code, format!("{path} targets {target}, but the GPU is {gpu}"))
                    .fix_all(advice::no_code_fixes(Some(gpu)))
                    .fix(format!("use a GPU that is {}", target.ptx_reach()))
            }
            (_, _, gpu) => {
                let name = gpu.map_or("the GPU".to_owned(), |gpu| gpu.to_string());
                let place = if self.modules > 1 { "in a module of " } else { "in " };
                Finding::error(
                    Code::NoCodeForGpu,
                    format!("there is no code for {name} {place}{path}"),
                )
                .fix_all(advice::no_code_fixes(gpu))
            }
        }
    }

    /// What may still go wrong with code that fits.
    fn doubts(&self, picked: &[(Runnability, CodeImage)], platform: &Platform) -> Vec<Finding> {
        let (path, mut findings) = (&self.path, Vec::new());
        let mut cubins = picked
            .iter()
            .filter(|(runs, _)| *runs == Runnability::Native)
            .map(|(_, image)| image.target);
        if let Some(gpu) = platform.gpu
            && let Some(target) = cubins.find(|target| target.crosses_tegra(gpu.capability))
        {
            let summary = format!("{path} relies on a cubin for {target} to run on {gpu}");
            findings.push(
                Finding::warning(Code::NoCodeForGpu, summary)
                    .seen("NVIDIA does not promise that cubins run across Tegra and other GPUs")
                    .fix_all(advice::no_code_fixes(Some(gpu))),
            );
        }
        let Some(driver) = platform.driver.as_ref().filter(|_| !picked.is_empty()) else {
            return findings;
        };
        let newest_ptx = self.ptx.iter().filter_map(|tally| tally.version).max();
        if let Some(ptx) = newest_ptx.filter(|&ptx| driver.takes(ptx).is_none()) {
            let summary = format!(
                "PTX {ptx} in {path} is newer than I know, so {driver} may or may not take it"
            );
            findings.push(Finding::info(Code::NewerThanKnown, summary).fix("update gpufeed"));
        }
        // A fatbin's cubins are not unpacked, but the PTX beside them tells the toolkit.
        let beside_cubins =
            self.units.iter().filter(|unit| unit.iter().any(|image| image.ptx.is_none()));
        let toolkit =
            beside_cubins.flatten().filter_map(|image| releases::first_with_ptx(image.ptx?));
        if let Some(major) = toolkit
            .map(|release| release.cuda.0)
            .chain(self.cubin_major)
            .max()
            .filter(|&major| major > driver.rank().0)
        {
            let summary = format!(
                "{path} was built with CUDA {major}, which needs a newer driver than {driver}"
            );
            findings.push(
                advice::runtime_newer_than_driver(&summary, Some(major), driver.cuda)
                    .at_most(Severity::Warning),
            );
        }
        if driver.rank() < advice::FIRST_WITH_ZSTD && picked.iter().any(|(_, image)| image.zstd) {
            let summary =
                format!("{path} is packed with zstd, which {driver} probably cannot unpack");
            findings.push(
                Finding::warning(Code::InvalidImage, summary)
                    .tell_by(
                        "the program fails with CUDA error 200, \"device kernel image is invalid\"",
                    )
                    .fix_all(advice::ZSTD_FIXES),
            );
        }
        findings
    }

    fn requirements(&self) -> Finding {
        let path = &self.path;
        let cubins: Vec<_> = self.cubins.iter().map(|tally| tally.target.to_string()).collect();
        let mut needs: Vec<_> = (self.ptx.iter())
            .filter_map(|tally| {
                Some(format!(
                    "a GPU that is {}, and {}",
                    tally.target.ptx_reach(),
                    releases::driver_for_ptx(tally.version?)
                ))
            })
            .collect();
        if !cubins.is_empty() {
            needs.insert(0, format!("a GPU that runs one of its cubins ({})", cubins.join(", ")));
        }
        let beyond =
            self.ptx.iter().filter_map(|tally| tally.version).find(|&ptx| ptx > NEWEST.ptx);
        let first = needs.remove(0);
        Finding::info(Code::Requirements, format!("{path} needs {first}"))
            .seen_all(needs.iter().map(|other| format!("or, through the JIT, {other}")))
            .seen_all(beyond.map(|ptx| format!("PTX {ptx} is newer than I know")))
            .fix("name a machine to check it against, as in --driver 535.129.03 --gpu sm_86")
    }
}
