//! What compilers say of a target that they lack, or that does not suit the GPU.

use super::evidence::Log;
use super::text::pattern;
use crate::doctor::advice::{self, compiler_fixes};
use crate::doctor::platform::Platform;
use crate::doctor::{Code, Finding};
use crate::nvidia::releases::{self, Version};
use crate::nvidia::targets::{GpuTarget, Unsupported};

/// How ptxas begins a complaint. A compiler inside a process has no file to name.
pub const SPEAKER: &str = r"(?:(?<inside>applicationptxinput)?(?<line>,line\d+;)(?:fatal|error):)?";
/// What follows `sm_`.
pub const TARGET: &str = r"(?<target>\d{2,3}[af]?)";

fn no_such_target(target: GpuTarget) -> Option<Finding> {
    let finding = Finding::error(Code::InvalidPtx, target.absence()?);
    Some(finding.fix("correct the target in the build's flags or its list of architectures; another toolkit will not help"))
}

pub fn unknown_gpu(log: &Log) -> Option<Vec<Finding>> {
    let named = log.text.find(pattern!(
        r"(?:value|unsupportedgpuarchitecture)(?:sm|compute)",
        r"(?:(?<value>\d{2,3}[af]?)isnotdefinedforoption(?:gpu-name|gpu-architecture)|(?<number>\d{2,3}[af]?))",
        r"|-arch=compute(?<nvvm>\d{2,3}[af]?)isanunsupportedoption|ptxasdoesnotsupportcc(?<xla>\d{1,2}\.\d)"
    ));
    let unnamed = || log.text.find(pattern!(r"invalidvaluefor--gpu-architecture"));
    let found = named.or_else(unnamed)?;
    let is_ptxas = found.get("value").or(found.get("xla")).is_some();
    let compiler = if is_ptxas { "this ptxas" } else { "this toolkit's compiler" };
    let target = (["value", "number", "nvvm"].iter().find_map(|it| found.target(it)))
        .or_else(|| Platform::parse_gpu(found.get("xla")?).ok());
    if let Some(finding) = target.and_then(no_such_target) {
        return Some(found.caused_by([finding]));
    }
    let check = "`gpufeed doctor` on that machine lists each compiler's version beside the GPU";
    let vague =
        |code, summary: &str, which| Finding::error(code, summary).fix_all(compiler_fixes(which));
    let Some(gpu) = target.or(log.platform.gpu) else {
        return Some(
            found.caused_by([
                vague(Code::PtxasTooOldForGpu, "NVRTC is too old for the GPU", "a newer toolkit")
                    .tell_by(check),
                vague(Code::PtxasTooNewForGpu, "NVRTC has dropped the GPU", "an older toolkit")
                    .tell_by("the GPU is older than Turing (sm_75), which CUDA 13 needs"),
            ]),
        );
    };
    let lacks = |why| advice::compiler_lacks_gpu(compiler, gpu, why);
    let causes = match (gpu.first_cuda(), gpu.last_cuda()) {
        // Toolkits from before it are still in use.
        (Some(first), Some(last)) if first.0 >= 11 => {
            [Unsupported::After(last), Unsupported::Before(first)]
                .map(|why| lacks(why).tell_by(check))
                .into()
        }
        (_, Some(last)) => vec![lacks(Unsupported::After(last))],
        (Some(first), None) => vec![lacks(Unsupported::Before(first))],
        (None, None) if gpu.capability < 30 => {
            vec![vague(
                Code::PtxasTooNewForGpu,
                &format!("{compiler} has dropped {gpu}"),
                "toolkit 8.0 or earlier",
            )]
        }
        (None, None) => {
            let summary = format!("{compiler} is too old for {gpu}, which is newer than I know");
            vec![vague(Code::PtxasTooOldForGpu, &summary, "the newest toolkit")]
        }
    };
    Some(found.caused_by(causes))
}

pub fn too_old_for_xla(log: &Log) -> Option<Vec<Finding>> {
    let found = log.text.find(pattern!("ptxastooold")).filter(|_| unknown_gpu(log).is_none())?;
    let finding = Finding::error(Code::PtxasTooOldForGpu, "the ptxas that XLA found is too old");
    Some(found.caused_by([finding.fix_all(compiler_fixes("a newer toolkit"))]))
}

pub fn unknown_target(log: &Log) -> Option<Vec<Finding>> {
    let found = log.text.find(pattern!(SPEAKER, r"unsupported\.targetsm", TARGET))?;
    let target = found.target("target")?;
    if let Some(finding) = no_such_target(target) {
        return Some(found.caused_by([finding]));
    }
    let finding = match (found.get("inside"), target.first_cuda()) {
        (Some(_), _) => Finding::error(
            Code::PtxNewerThanDriver,
            format!("the driver is too old to know {target}"),
        )
        .fix("build for the GPU that the machine has")
        .fix(format!(
            "install {}",
            releases::driver_for_ptx(target.first_ptx().unwrap_or(Version(u32::MAX, 0)))
        )),
        (None, Some(first)) => {
            advice::compiler_lacks_gpu("this ptxas", target, Unsupported::Before(first))
        }
        (None, None) => Finding::error(
            Code::PtxasTooOldForGpu,
            format!("this ptxas is too old for {target}, which is newer than I know"),
        )
        .fix_all(compiler_fixes("the newest toolkit")),
    };
    Some(found.caused_by([finding]))
}

pub fn wrong_gpu(log: &Log) -> Option<Vec<Finding>> {
    let found = log.text.find(pattern!(
        r"smversionspecifiedby\.targetishigherthandefaultsmversion|with\.targetsm",
        TARGET,
        r"cannotbecompiled(?:forarchitecturesm(?<output>\d{2,3})|to|for)"
    ))?;
    let finding = match found.target("target") {
        Some(target) if found.parse("output") == Some(target.capability) => {
            let summary =
                format!("the code targets {target}, but ptxas was asked for another variant");
            let fix = format!("give ptxas or nvcc -arch={target}");
            return Some(found.caused_by([Finding::error(Code::NoCodeForGpu, summary).fix(fix)]));
        }
        Some(target) => Finding::error(
            Code::NoCodeForGpu,
            format!("the code targets {target}, and so needs a GPU that is {}", target.ptx_reach()),
        ),
        None => Finding::error(
            Code::TargetNewerThanGpu,
            "the code was built for a newer GPU than this one",
        ),
    };
    Some(found.caused_by([finding.fix_all(advice::no_code_fixes(log.platform.gpu))]))
}
