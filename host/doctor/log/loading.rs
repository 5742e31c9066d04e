//! Why a module did not load.

use super::evidence::Log;
use super::text::pattern;
use crate::doctor::{Code, Finding, access, advice};
use crate::nvidia::errors::Fault;
use crate::nvidia::releases::{self, Version};

/// The first drivers that have a code of their own, 222, for PTX that is too new.
const FIRST_WITH_222: Version = Version(11, 1);

pub const FILES: &str =
    "`gpufeed doctor FILE` on the program, or on its site-packages, names the file and says why";

pub fn no_code(log: &Log, summary: &str) -> Finding {
    Finding::error(Code::NoCodeForGpu, summary).fix_all(advice::no_code_fixes(log.platform.gpu))
}

/// PyTorch's warning that it was built without the GPU, which no compiler's error accounts for.
pub fn explain_pytorch_build(log: &Log) -> Vec<Finding> {
    let warning = pattern!(
        r"withcudacapabilitysm\d{2,3}isnotcompatiblewiththecurrentpytorch(?:.{0,80}?capabilities(?:(?:sm|compute)\d+[af]?)+)?",
        r"|pytorchnolongersupportsthisgpu|ccsthisversionofpytorchwasbuiltfor"
    );
    let Some(found) = log.text.find(warning) else { return Vec::new() };
    let gpu = log.platform.gpu.map_or("this GPU".to_owned(), |gpu| gpu.to_string());
    found.caused_by([no_code(log, &format!("this build of PyTorch has no code for {gpu}"))])
}

pub fn too_new(log: &Log) -> Finding {
    let limit = log.driver_cuda().and_then(releases::of_driver).map(|release| release.ptx);
    let toolkit = limit.map_or(advice::TOOLKIT_OF_DRIVER.to_owned(), advice::toolkit_up_to);
    let summary = "the PTX came from a newer toolkit than the driver supports";
    Finding::error(Code::PtxNewerThanDriver, summary)
        .seen_all(log.about_driver())
        .tell_by(FILES)
        .fix(format!("use {toolkit}, or packages built with it"))
        .fix("build a cubin for the GPU (nvcc -arch=native), which needs no JIT")
        .fix("install the driver of the toolkit's CUDA version")
}

/// Explains a failed load by its error code alone, for logs without a compiler's message.
pub fn explain(log: &Log) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(found) = log.error(Fault::NewPtx) {
        findings.extend(found.caused_by([too_new(log)]));
    }
    let no_jit = pattern!(r"libnvidia-ptxjitcompiler\.so[.\d]*:cannotopen");
    if let Some(found) =
        log.error(Fault::JitOff).or_else(|| log.error_or(Fault::JitMissing, no_jit))
    {
        findings.extend(found.caused_by([access::jit_unavailable()]));
    }
    let unfit = log.error_or(
        Fault::NoCode,
        pattern!(
            "hasnodevicecodecompatiblewithcudaarch|cu(?:blas|dnn|sparse|solver)statusarchmismatch"
        ),
    );
    if let Some(found) = unfit.filter(|_| explain_pytorch_build(log).is_empty()) {
        let finding = no_code(log, "the program has no cubin, and no PTX, that fits this GPU");
        findings.extend(found.caused_by([finding.tell_by(FILES)]));
    }
    if let Some(found) = log.error(Fault::BadPtx) {
        let mut causes = vec![
            Finding::error(
                Code::TargetNewerThanGpu,
                "the PTX was built for a newer GPU than this one",
            )
            .tell_by(FILES)
            .fix_all(advice::no_code_fixes(log.platform.gpu)),
            Finding::error(Code::InvalidPtx, "the PTX itself is wrong")
                .tell_by("ptxas, run on the PTX, names the line")
                .fix("correct that line, or try another version of the compiler that wrote it"),
        ];
        let has_222 =
            log.platform.driver.as_ref().is_some_and(|driver| driver.rank() >= FIRST_WITH_222);
        let rank = if has_222 { 2 } else { usize::from(log.platform.driver.is_none()) };
        causes.insert(
            rank,
            too_new(log)
                .seen("drivers for CUDA 9 and 10 give this error for it; later ones give 222"),
        );
        findings.extend(found.caused_by(causes));
    }
    if let Some(found) = log.error(Fault::Image) {
        let packed = Finding::error(
            Code::InvalidImage,
            "the code is compressed in a way that drivers before 550 cannot read",
        )
        .tell_by("nvidia-smi shows a driver before 550, and `gpufeed doctor FILE` reports zstd")
        .fix_all(advice::ZSTD_FIXES);
        let damaged = Finding::error(
            Code::InvalidImage,
            "the file or cached kernel is damaged, or came from a newer major version of CUDA",
        )
        .tell_by(FILES)
        .fix("delete the kernel caches (~/.triton, ~/.cupy, ~/.nv), and reinstall the package")
        .fix("use a toolkit of the driver's major version");
        let unpacks = log
            .platform
            .driver
            .as_ref()
            .is_some_and(|driver| driver.rank() >= advice::FIRST_WITH_ZSTD);
        // Triton loads bare cubins, which are never compressed.
        let first = match log.text.has(pattern!(r"tritonerror\[cuda\]")) {
            true => Some(tritons_ptxas(log)),
            false => (!unpacks).then_some(packed),
        };
        findings.extend(found.caused_by(first.into_iter().chain([damaged])));
    }
    findings
}

fn tritons_ptxas(log: &Log) -> Finding {
    let major = log
        .driver_cuda()
        .map_or("the driver's major version".to_owned(), |cuda| format!("CUDA {}", cuda.0));
    let summary = "Triton's own ptxas is of a newer major version of CUDA than the driver";
    Finding::error(Code::InvalidImage, summary)
        .seen_all(log.about_driver())
        .tell_by("`gpufeed doctor` on that machine lists that ptxas beside the driver")
        .fix(format!("set TRITON_PTXAS_PATH to a ptxas of {major}, and delete ~/.triton/cache"))
        .fix("install a driver of that ptxas's major version")
}
