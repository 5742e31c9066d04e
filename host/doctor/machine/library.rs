//! Which libcuda loads, and what it means if that one does not start.

use std::path::Path;
use std::{env, fmt};

use serde::Serialize;

use super::calls::Started;
use crate::doctor::{Code, Finding, Severity, access};
use crate::nvidia::driver::{Unavailable, gpu_present};
use crate::nvidia::releases::{self, Version};
use crate::text::plain;

#[derive(Clone, Debug, Serialize)]
pub struct Libcuda {
    /// The file that loaded, with links followed.
    path: String,
    /// `driver`, `compat`, `stub` or `foreign`.
    kind: &'static str,
    /// The driver number in the file's name.
    pub version: Option<String>,
    pub cuda: Option<Version>,
    /// The newest PTX that it takes, if the table knows.
    ptx: Option<Version>,
}

/// The parts of a driver number, such as 535.129.03.
pub fn numbers(text: &str) -> Option<Vec<u32>> {
    let parts: Vec<u32> = text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    (parts.len() >= 2 && parts[0] >= 100).then_some(parts)
}

impl Libcuda {
    fn new(loaded: &str, cuda: Option<Version>, kind: Option<&'static str>) -> Self {
        let path = Path::new(loaded)
            .canonicalize()
            .map_or(loaded.to_owned(), |real| plain(real.display()));
        let version = path.rsplit_once(".so.").map(|(_, number)| number.to_owned());
        let in_compat = Path::new(&path).parent().is_some_and(|folder| {
            folder.iter().rev().take(2).any(|name| name.to_string_lossy().contains("compat"))
        });
        let cuda = cuda.filter(|cuda| cuda.0 > 0);
        Self {
            kind: kind.unwrap_or(if in_compat { "compat" } else { "driver" }),
            version: version.filter(|number| numbers(number).is_some()),
            ptx: cuda.and_then(releases::of_driver).map(|release| release.ptx),
            cuda,
            path,
        }
    }
}

impl fmt::Display for Libcuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path, self.kind)?;
        self.cuda.iter().try_for_each(|cuda| write!(f, ", up to CUDA {cuda}"))?;
        self.ptx.iter().try_for_each(|ptx| write!(f, " and PTX {ptx}"))
    }
}

pub fn judge(
    outcome: &Result<Started, Unavailable>,
    kernel_module: Option<&str>,
) -> (Option<Libcuda>, Option<Finding>) {
    let (mut libcuda, finding) = match outcome {
        Ok(Started { path, cuda, .. }) => (Libcuda::new(path, Some(*cuda), None), None),
        Err(Unavailable::NoLibrary) => {
            let module = kernel_module.map(|version| {
                format!("the kernel module {version} is loaded, so only the libraries are missing")
            });
            return (None, Some(access::no_driver().seen_all(module)));
        }
        Err(Unavailable::Stub { path }) => {
            (Libcuda::new(path, None, Some("stub")), Some(access::stub_library()))
        }
        Err(Unavailable::Foreign { path }) => {
            let finding =
                Finding::error(Code::NoDriver, "the libcuda that loads is not a CUDA driver")
                    .fix("take its folder off LD_LIBRARY_PATH");
            (Libcuda::new(path, None, Some("foreign")), Some(finding))
        }
        Err(Unavailable::NoDevice { path, cuda }) => {
            let chosen = env::var_os("CUDA_VISIBLE_DEVICES");
            let finding = access::no_device()
                .seen_all(chosen.map(|list| format!("CUDA_VISIBLE_DEVICES is {list:?}")))
                .seen_all(
                    (!gpu_present()).then_some("/dev/nvidiactl or /proc/driver/nvidia is absent"),
                );
            (Libcuda::new(path, Some(*cuda), None), Some(finding))
        }
        Err(Unavailable::Failed { path, cuda, code }) => {
            let finding = access::cause_of_refusal("the driver does not start", *code)
                .seen(format!("cuInit failed with CUDA error {code}"));
            (Libcuda::new(path, Some(*cuda), (*code == 804).then_some("compat")), Some(finding))
        }
    };
    // Only a compat copy starts on an older kernel module, wherever it has been put.
    let (own, module) =
        (libcuda.version.as_deref().and_then(numbers), kernel_module.and_then(numbers));
    if outcome.is_ok() && module.is_some() && own > module {
        libcuda.kind = "compat";
    }
    let finding = finding.map(|finding| {
        finding
            .seen(format!("loaded {libcuda}"))
            .seen_all(kernel_module.map(|version| format!("the kernel module is {version}")))
    });
    (Some(libcuda), finding)
}

/// What other programs suffer, where gpufeed has passed over the stub that goes by `name`.
pub fn stub_for_others(name: &str, path: &str) -> Finding {
    if name == "libcuda.so.1" {
        return access::stub_library().seen(format!("most programs load {name}, which is {path}"));
    }
    access::stub_library()
        .seen(format!("programs that ask for {name}, as those on cudarc do, get {path}"))
        .seen("gpufeed and most other programs load libcuda.so.1, and are not affected")
        .at_most(Severity::Warning)
}
