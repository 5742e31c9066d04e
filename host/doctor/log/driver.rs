//! The error codes of the driver and the runtime, by their names, texts and numbers.

use super::Log;
use super::text::{Found, pattern};
use crate::doctor::releases::{self, Version};
use crate::doctor::{Code, Finding, advice};

/// The first drivers that have a code of their own, 222, for PTX that is too new.
const FIRST_WITH_222: Version = Version(11, 1);

/// A `CUresult` by its number, as numba, PyTorch and others print it.
fn numbered(log: &Log, code: u32) -> Option<Found<'_>> {
    let number = pattern!(
        r"\[(?<a>\d{1,3})\]calltocu|(?:cuda(?:driver|runtime)?error|curesult|cudagetdevicecountreturned)(?:code)?[:=(]{0,2}(?<b>\d{1,3})(?:[^\d.]|\.?$)"
    );
    log.text.find_all(number).find(|found| found.parse("a").or(found.parse("b")) == Some(code))
}

/// The message for `CUresult` `$code`, by any of these words or else by its number.
macro_rules! message {
    ($log:expr, $code:literal, $($words:expr),+) => {
        $log.text.find(pattern!($($words),+)).or_else(|| numbered($log, $code))
    };
}

/// Why CUDA did not start.
pub fn explain_start(log: &Log) -> Vec<Finding> {
    let doctor = "`gpufeed doctor` on that machine shows which libcuda loads";
    let settled = [
        (message!(log, 34, "stublibrary"), advice::stub_library()),
        (
            message!(log, 804, "forwardcompatibilitywasattempted|compatnotsupportedondevice"),
            advice::compat_on_unsupported_gpu(),
        ),
        (
            message!(log, 803, "unsupporteddisplaydriver/cudadriver|systemdrivermismatch|driver/libraryversionmismatch|doesnotmatchdsoversion"),
            advice::driver_mismatch(),
        ),
        (
            log.text.find(pattern!(
                r"libcuda\.so(?:\.1)?:?cannot(?:open|befound|found)|foundnonvidiadriver|cudadriverlibrarycannotbefound",
                r"|unabletodynamicallyloadthecudashared|couldnotloaddynamiclibrarylibcuda\.so"
            )),
            advice::no_driver(),
        ),
        (
            message!(log, 100, "nocuda-capabledevice|cudaerrornodevice|nocudagpusareavailable|(?:error|value):nodevice$|couldntcommunicatewiththenvidiadriver"),
            advice::no_device(),
        ),
        (
            message!(log, 802, "systemnotyetinitialized|cudaerrorsystemnotready"),
            Finding::error(Code::DriverFailed, "the GPUs' fabric is not ready")
                .fix("start nvidia-fabricmanager, of the same version as the driver"),
        ),
    ];
    let mut findings: Vec<_> = settled
        .into_iter()
        .filter_map(|(found, cause)| Some(found?.caused_by([cause])))
        .flatten()
        .collect();
    if !findings.is_empty() {
        return findings;
    }

    let runtime = |cuda: Option<Version>| {
        let driver = cuda.map_or("the driver".to_owned(), |cuda| format!("the CUDA {cuda} driver"));
        advice::runtime_newer_than_driver(
            &format!("the program's CUDA runtime is too new for {driver}"),
            None,
            cuda,
        )
    };
    if let Some(found) =
        log.text.find(pattern!(r"driveronyoursystemistooold\(foundversion(?<version>\d{4,5})\)"))
    {
        findings = found.caused_by([runtime(found.parse("version").map(Version::from_driver))]);
    } else if let Some(found) =
        message!(log, 36, "requiresanewercudadriver|callrequiresnewerdriver")
    {
        findings = found.caused_by([runtime(log.driver_cuda())]);
    } else if let Some(found) =
        message!(log, 35, "driverversionisinsufficient|cudaerrorinsufficientdriver")
    {
        findings = found.caused_by([
            runtime(log.driver_cuda())
                .seen_all(log.about_driver())
                .tell_by("nvidia-smi works where the program runs, and shows an older CUDA than the program was built for"),
            advice::no_driver().tell_by("nvidia-smi is missing or fails where the program runs, as in a container that was given no GPU"),
        ]);
    } else if let Some(found) = log.text.find(pattern!(
        r"cuinit(?:resultsin|:)(?:unknowncudaerror|unknownerror|cudaerrorunknown)|cudaunknownerror"
    )) {
        // Old bindings have no name for the codes of the first three.
        let stuck = Finding::error(
            Code::DriverFailed,
            "the kernel module is in a bad state, as after a suspend",
        )
        .tell_by("dmesg has NVRM or Xid errors")
        .fix("reload it (sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm), or reboot");
        let unnamed = [
            advice::stub_library(),
            advice::driver_mismatch(),
            advice::compat_on_unsupported_gpu(),
        ];
        let mut causes: Vec<_> = unnamed.into_iter().map(|cause| cause.tell_by(doctor)).collect();
        let is_999 = log.text.has(pattern!("cudaerrorunknown|cudaunknownerror"))
            || numbered(log, 999).is_some();
        causes.insert(if is_999 { 0 } else { causes.len() }, stuck);
        findings = found.caused_by(causes);
    }
    findings
}

/// Why a module did not load, where no compiler has said.
pub fn explain_loading(log: &Log) -> Vec<Finding> {
    let files = "`gpufeed doctor FILE` on the program, or on its site-packages, names the file and says why";
    let too_new = || {
        let limit = log.driver_cuda().and_then(releases::of_driver).map(|release| release.ptx);
        let toolkit = limit.map_or(
            "a toolkit no newer than the CUDA version that nvidia-smi shows".to_owned(),
            advice::toolkit_up_to,
        );
        Finding::error(
            Code::PtxNewerThanDriver,
            "the PTX came from a newer toolkit than the driver supports",
        )
        .seen_all(log.about_driver())
        .tell_by(files)
        .fix(format!("use {toolkit}, or packages built with it"))
        .fix("build a cubin for the GPU (nvcc -arch=native), which needs no JIT")
        .fix("install the driver of the toolkit's CUDA version")
    };
    let no_code = |summary: &str| {
        Finding::error(Code::NoCodeForGpu, summary).fix_all(advice::no_code_fixes(log.platform.gpu))
    };
    let mut findings = Vec::new();
    if let Some(found) = message!(log, 222, "unsupportedtoolchain|unsupportedptxversion") {
        findings.extend(found.caused_by([too_new()]));
    }
    if let Some(found) = message!(
        log,
        221,
        "jitcompilernotfound|jitcompilerlibrarynotfound|jitcompilation(?:was)?disabled"
    )
    .or_else(|| numbered(log, 223))
    {
        findings.extend(found.caused_by([advice::jit_unavailable()]));
    }
    let pytorch = log.text.find(pattern!(
        r"withcudacapabilitysm(?<gpu>\d{2,3})isnotcompatiblewiththecurrentpytorch(?:.{0,80}?capabilities(?:(?:sm|compute)\d+[af]?)+)?",
        r"|pytorchnolongersupportsthisgpu"
    ));
    if let Some(found) = pytorch {
        let gpu = log.platform.gpu.map_or("this GPU".to_owned(), |gpu| gpu.to_string());
        findings.extend(
            found.caused_by([no_code(&format!("this build of PyTorch has no code for {gpu}"))]),
        );
    } else if let Some(found) = message!(
        log,
        209,
        "nokernelimage|nobinaryforgpu|cudaerror:invaliddevicefunction|cudaerrorinvaliddevicefunction"
    ) {
        let finding = no_code("the program has no cubin, and no PTX, that fits this GPU");
        findings.extend(found.caused_by([finding.tell_by(files)]));
    }
    if let Some(found) = message!(log, 218, "ptxjitcompilationfailed|invalidptx") {
        let mut causes = vec![
            Finding::error(
                Code::TargetNewerThanGpu,
                "the PTX was built for a newer GPU than this one",
            )
            .tell_by(files)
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
            too_new().seen("drivers for CUDA 9 and 10 give this error for it; later ones give 222"),
        );
        findings.extend(found.caused_by(causes));
    }
    if let Some(found) = message!(
        log,
        200,
        "kernelimageisinvalid|invalidkernelimage|cudaerrorinvalidimage|(?:error|value):invalidimage"
    ) {
        let packed = Finding::error(
            Code::InvalidImage,
            "the code is compressed in a way that drivers before 550 cannot read",
        )
        .tell_by("nvidia-smi shows a driver before 550, and `gpufeed doctor FILE` reports zstd")
        .fix("rebuild with nvcc --compress-mode=speed")
        .fix("install driver 550.54.14 or later");
        let damaged = Finding::error(
            Code::InvalidImage,
            "the file or cached kernel is damaged, or came from a newer major version of CUDA",
        )
        .tell_by(files)
        .fix("delete the kernel caches (~/.triton, ~/.cupy, ~/.nv), and reinstall the package")
        .fix("use a toolkit of the driver's major version");
        let unpacks = log
            .platform
            .driver
            .as_ref()
            .is_some_and(|driver| driver.rank() >= advice::FIRST_WITH_ZSTD);
        findings.extend(found.caused_by((!unpacks).then_some(packed).into_iter().chain([damaged])));
    }
    findings
}
