//! The ptxas, NVRTC and nvJitLink that programs on this machine would find.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;

use super::ask::{Question, first_line, silent};
use crate::doctor::platform::Platform;
use crate::doctor::{Code, Finding, Options, Severity, advice};
use crate::nvidia::releases::{self, Version};
use crate::text::plain;

const PTXAS: &str = "ptxas";
const NVRTC: &str = "NVRTC";

/// Each compiler, and the pattern of its file's name.
const NAMES: [(&str, &str); 3] =
    [(PTXAS, "ptxas"), (NVRTC, "libnvrtc.so*"), ("nvJitLink", "libnvJitLink.so*")];

/// Where toolkits, conda and wheels put them, under an environment's root.
const PLACES: [&str; 6] = [
    "bin",
    "lib",
    "lib64",
    "lib/python3*/*-packages/nvidia/*/[bl]i[nb]",
    "lib/python3*/*-packages/triton/backends/nvidia/bin",
    "lib/python3*/*-packages/triton/third_party/cuda/bin",
];

#[derive(Clone, Debug, Serialize)]
pub struct Compiler {
    pub name: &'static str,
    pub path: String,
    pub cuda: Option<Version>,
    /// What it did in place of answering.
    #[serde(skip)]
    silence: Option<String>,
}

/// Each file once, in the order of the search.
pub fn find(options: &Options) -> Vec<(&'static str, PathBuf)> {
    let listed = |variable| -> Vec<PathBuf> {
        let paths = env::var_os(variable).unwrap_or_default();
        // An empty entry means the working directory, whose files are not ours to run.
        env::split_paths(&paths).filter(|path| path.is_absolute()).collect()
    };
    let python = listed("PATH").into_iter().find(|folder| folder.join("python3").is_file());
    let roots = (options.environments.iter().cloned())
        .chain(
            ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"].into_iter().flat_map(listed),
        )
        .chain(python.and_then(|bin| Some(bin.parent()?.to_owned())))
        .chain(["/usr/local/cuda".into()]);
    let literal = |path: &Path| glob::Pattern::escape(&path.to_string_lossy());
    let folders: Vec<_> = (["PATH", "LD_LIBRARY_PATH"].into_iter().flat_map(listed))
        .map(|folder| literal(&folder))
        .chain(roots.flat_map(|root| PLACES.map(|place| format!("{}/{place}", literal(&root)))))
        .chain([format!("/usr/lib/{}-linux-gnu", env::consts::ARCH)])
        .collect();

    let mut found: Vec<_> =
        listed("TRITON_PTXAS_PATH").into_iter().map(|path| (PTXAS, path)).collect();
    for (name, file) in NAMES {
        let matches = folders.iter().flat_map(|folder| glob::glob(&format!("{folder}/{file}")));
        found.extend(matches.flatten().flatten().map(|path| (name, path)));
    }
    let mut seen = HashSet::new();
    found.retain(|(_, path)| {
        path.canonicalize().is_ok_and(|real| real.is_file() && seen.insert(real))
    });
    found
}

impl Compiler {
    pub fn ask(name: &'static str, path: &Path, options: &Options) -> Self {
        let answer = if name == PTXAS {
            let mut command = Command::new(path);
            command.arg("--version");
            // "Cuda compilation tools, release 12.4, V12.4.131"
            first_line(command, options.timeout, |line| {
                Some(line.split_once(", release ")?.1.split(',').next()?.parse().ok())
            })
        } else {
            Question::Compiler(path.into()).ask(options)
        };
        let (cuda, silence) = (answer.clone().unwrap_or(None), answer.err());
        Self { name, path: plain(path.display()), cuda, silence }
    }

    /// None of these is graver than a warning, since no program need use this compiler.
    pub fn findings(&self, platform: &Platform) -> Vec<Finding> {
        let Some(cuda) = self.cuda else {
            let finding = self.silence.as_ref().map(|silence| silent(&self.path, silence));
            return Vec::from_iter(finding.map(|finding| finding.at_most(Severity::Warning)));
        };
        let title = format!("{} {cuda}", self.name);
        let mut findings = Vec::new();
        if let Some(gpu) = platform.gpu
            && let Err(why) = gpu.support_in_toolkit(cuda)
        {
            findings.push(advice::compiler_lacks_gpu(&title, gpu, why));
        }
        if let Some(driver) = &platform.driver
            && cuda > driver.rank()
        {
            let limit = releases::of_driver(driver.rank()).map(|release| release.ptx);
            match releases::of_driver(cuda) {
                Some(release) if driver.takes(release.ptx) == Some(false) => {
                    let summary = format!(
                        "{title} is newer than {driver}, which refuses that toolkit's PTX {}",
                        release.ptx
                    );
                    let finding = Finding::error(Code::PtxNewerThanDriver, summary);
                    findings.push(finding.fix_all(advice::jit_fixes(release.ptx, limit)).seen(
                        match (cuda.0 == driver.rank().0 && cuda.0 >= 11, self.name) {
                            (false, _) => "its cubins need a newer driver too",
                            (true, NVRTC) => {
                                "programs that ask it for a cubin, and not for PTX, still work"
                            }
                            (true, _) => "the cubins that it makes still run",
                        },
                    ));
                }
                Some(_) => {}
                None => findings.push(
                    Finding::warning(
                        Code::NewerThanKnown,
                        format!("{title} is newer than I know, and newer than {driver}"),
                    )
                    .fix("if its PTX is refused, install the driver of that CUDA version"),
                ),
            }
        }
        let located = |finding: Finding| finding.seen(&self.path).at_most(Severity::Warning);
        findings.into_iter().map(located).collect()
    }
}
