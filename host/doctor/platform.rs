//! A driver and a GPU that code is judged against. Either may be unknown.

use std::fmt;

use serde::Serialize;

use super::{Code, Finding};
use crate::nvidia::releases::{self, NEWEST, RELEASES, Version};
use crate::nvidia::targets::{GpuTarget, Unsupported};
use crate::{Error, Result};

/// Driver branches are this far apart, and Windows numbers its drivers within the gap.
const BRANCH_STEP: u32 = 5;

/// A driver, by its number or by the CUDA version that it reports.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DriverLevel {
    pub number: Option<String>,
    /// It is unknown only for a number past the end of the table of releases.
    pub cuda: Option<Version>,
}

impl DriverLevel {
    pub fn of_cuda(cuda: Version) -> Self {
        Self { number: None, cuda: Some(cuda) }
    }

    /// Reads `535.129.03`, `r535` or `12.2`.
    pub fn parse(text: &str) -> Result<Self> {
        let wrong = |problem: &str| Error::setting("driver", format!("{text:?} {problem}"));
        let advice =
            "is neither a driver number, such as 535.129.03, nor a CUDA version, such as 12.2";
        let number = text.strip_prefix(['r', 'R']).unwrap_or(text);
        let parts: Result<Vec<u32>, _> = number.split('.').map(str::parse).collect();
        let branch = match parts.map_err(|_| wrong(advice))?[..] {
            [major @ 1..100, minor] => return Ok(Self::of_cuda(Version(major, minor))),
            [branch @ 100..10_000, ..] => branch,
            _ => return Err(wrong(advice)),
        };
        let branch_of = |driver: &str| driver[..3].parse().unwrap_or(0);
        let oldest = RELEASES[0].driver;
        let release = RELEASES.iter().rfind(|release| branch_of(release.driver) <= branch);
        let release = release.ok_or_else(|| {
            wrong(&format!("is older than {oldest}; give the CUDA version that it supports"))
        })?;
        let cuda = (branch < branch_of(NEWEST.driver) + BRANCH_STEP).then_some(release.cuda);
        Ok(Self { number: Some(number.to_owned()), cuda })
    }

    /// Its CUDA version, for comparing. An unknown one counts as newer than all.
    pub fn rank(&self) -> Version {
        self.cuda.unwrap_or(Version(u32::MAX, 0))
    }

    pub fn takes(&self, ptx: Version) -> Option<bool> {
        releases::takes(self.rank(), ptx)
    }

    pub fn is_known(&self) -> bool {
        self.rank() < RELEASES[0].cuda || releases::of_driver(self.rank()).is_some()
    }
}

impl fmt::Display for DriverLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.number, self.cuda) {
            (Some(number), Some(cuda)) => write!(f, "driver {number} (CUDA {cuda})"),
            (Some(number), None) => write!(f, "driver {number}"),
            (None, _) => write!(f, "the CUDA {} driver", self.rank()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Platform {
    pub driver: Option<DriverLevel>,
    pub gpu: Option<GpuTarget>,
}

impl Platform {
    /// Every driver with every GPU. With neither, one platform of which nothing is known.
    pub fn pairs(drivers: &[DriverLevel], gpus: &[GpuTarget]) -> Vec<Self> {
        let mut pairs = Vec::new();
        for driver in 0..drivers.len().max(1) {
            for gpu in 0..gpus.len().max(1) {
                let pair =
                    Self { driver: drivers.get(driver).cloned(), gpu: gpus.get(gpu).copied() };
                if !pairs.contains(&pair) {
                    pairs.push(pair);
                }
            }
        }
        pairs
    }

    /// Reads `sm_86`, `86` or `8.6`.
    pub fn parse_gpu(text: &str) -> Result<GpuTarget> {
        let dotted = text.parse().ok().and_then(|Version(major, minor)| {
            (major < 100 && minor < 10).then(|| major * 10 + minor)
        });
        let gpu = dotted.or(text.parse().ok()).map(GpuTarget::plain).or(text.parse().ok());
        let gpu = gpu.filter(|gpu| (10..1000).contains(&gpu.capability)).ok_or_else(|| {
            let problem = format!("{text:?} is not a compute capability, such as sm_86 or 8.6; `nvidia-smi --query-gpu=compute_cap --format=csv` prints it");
            Error::setting("gpu", problem)
        })?;
        match gpu.absence() {
            Some(absence) => Err(Error::setting("gpu", absence)),
            None => Ok(GpuTarget::plain(gpu.capability)),
        }
    }

    /// Why the driver cannot drive the GPU.
    pub fn unsupported(&self) -> Option<Unsupported> {
        self.gpu?.support_in_driver(self.driver.as_ref()?.rank()).err()
    }

    /// What there is to say before any code is looked at.
    pub fn findings(&self) -> Vec<Finding> {
        let unknown = |what: String| {
            Finding::info(Code::NewerThanKnown, format!("{what} is newer than I know"))
                .seen(format!("my table ends at CUDA {} and PTX {}", NEWEST.cuda, NEWEST.ptx))
                .fix("update gpufeed; until then, what the table cannot settle is called unknown")
        };
        let mut findings = Vec::new();
        let strange_driver = self.driver.as_ref().filter(|driver| !driver.is_known());
        findings.extend(strange_driver.map(|driver| unknown(driver.to_string())));
        let strange_gpu = self.gpu.filter(|gpu| gpu.capability > 30 && !gpu.is_known());
        findings.extend(strange_gpu.map(|gpu| unknown(gpu.to_string())));
        if let (Some(driver), Some(gpu), Some(unsupported)) =
            (&self.driver, self.gpu, self.unsupported())
        {
            let (summary, cuda, direction) = match unsupported {
                Unsupported::Before(cuda) => (format!("{driver} predates {gpu}"), cuda, "or later"),
                Unsupported::After(cuda) => {
                    (format!("{driver} has dropped {gpu}"), cuda, "or another of its branch")
                }
            };
            let fix = releases::of_driver(cuda)
                .map(|release| format!("use driver {} {direction} (CUDA {cuda})", release.driver));
            findings.push(Finding::warning(Code::DriverDoesNotSupportGpu, summary).fix_all(fix));
        }
        findings
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.driver, self.gpu) {
            (Some(driver), Some(gpu)) => write!(f, "{gpu} with {driver}"),
            (Some(driver), None) => driver.fmt(f),
            (None, Some(gpu)) => gpu.fmt(f),
            (None, None) => f.write_str("any machine"),
        }
    }
}
