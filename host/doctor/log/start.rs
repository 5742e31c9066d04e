//! Why CUDA did not start.

use super::evidence::Log;
use super::found::Found;
use super::text::pattern;
use crate::doctor::{Code, Finding, access, advice};
use crate::nvidia::errors::{Api, Fault};
use crate::nvidia::releases::Version;

pub fn explain(log: &Log) -> Vec<Finding> {
    let mismatch = pattern!("doesnotmatchdsoversion|nvrm:apimismatch");
    let dropped = pattern!(
        r"supportedthroughthenvidia\d+\.xxlegacy|installedinthissystemisnotsupportedbythenvidia",
        "|requiresuseofthenvidiaopenkernelmodules"
    );
    let wrong_branch =
        Finding::error(Code::DriverDoesNotSupportGpu, "this driver is not for this GPU")
            .fix("install the driver branch, or the open kernel modules, that the message names");
    let settled = [
        (log.error(Fault::Stub), access::stub_library()),
        (log.error(Fault::Compat), access::compat_on_unsupported_gpu()),
        (log.error_or(Fault::Mismatch, mismatch), access::driver_mismatch()),
        (log.text.find(dropped), wrong_branch),
    ];
    let settled = settled.into_iter().map(|(found, cause)| Some(found?.caused_by([cause])));
    let others = [no_driver(log), lost(log).or_else(|| no_device(log)), busy(log)];
    let findings: Vec<_> = settled.chain(others).flatten().flatten().collect();
    if findings.is_empty() { old_driver(log).unwrap_or_default() } else { findings }
}

fn no_driver(log: &Log) -> Option<Vec<Finding>> {
    let words = pattern!(
        r"lib(?:cuda|nvidia-ml)\.so(?:\.1)?:?cannot(?:open|befound|found)",
        r"|(?:cannot|couldnot|failedto|unableto)(?:load|open|find|dlopen)(?:dynamic|shared)?(?:library)?:?(?:libcuda\.so|nvcuda\.dll)",
        r"|foundnonvidiadriver|cudadriverlibrarycannotbefound|unabletodynamicallyloadthecudashared",
        r"|nvidiadriverwasnotdetected|nvmldoesntexist|couldntfindlibnvidia-ml|nvidia-smi:(?:command)?notfound",
    );
    if let Some(found) = log.error_or(Fault::NoDriver, words) {
        return Some(found.caused_by([access::no_driver()]));
    }
    let runtime = pattern!(
        r"couldnotselectdevicedriver(?:nvidia)?withcapabilities|unknownorinvalidruntimename:nvidia",
        "|unknownruntimespecifiednvidia|unresolvablecdidevicesnvidia"
    );
    if let Some(found) = log.text.find(runtime) {
        let finding = Finding::error(Code::NoDriver, "the container engine has no way to pass the driver in")
            .fix("install the NVIDIA Container Toolkit, run sudo nvidia-ctk runtime configure, and restart the engine");
        return Some(found.caused_by([finding]));
    }
    let absent = access::no_device().tell_by("`lspci -d 10de:` lists no GPU");
    Some(log.error(Fault::NoModule)?.caused_by([access::no_module(), absent]))
}

/// NVML gives no reason when a device cgroup shuts it out.
fn lost(log: &Log) -> Option<Vec<Finding>> {
    let is_nvmls = |found: &Found| found.error.is_some_and(|error| error.api == Api::Nvml);
    let found = log.errors(&[Fault::Unknown, Fault::Blocked]).find(is_nvmls)?;
    let mut causes = [access::container_lost_gpu(), access::stuck_module()];
    // These ask from the host, or about one GPU after NVML has started.
    if found.before(pattern!("nvidia-container-cli|devicehandle|gethandle"), 100).is_some() {
        causes.reverse();
    }
    Some(found.caused_by(causes))
}

fn no_device(log: &Log) -> Option<Vec<Finding>> {
    if let Some(found) = log.text.find(pattern!("couldntcommunicatewiththenvidiadriver")) {
        let module = access::no_module().tell_by("lsmod lists no nvidia");
        return Some(found.caused_by([access::no_device(), module]));
    }
    let words = pattern!(
        r"nocudagpusareavailable|no(?:cuda|nvidia)(?:-?capable|-?enabled)?(?:devices?|gpus?)(?:were|was|is|are)?(?:found|detected|available)",
        "|novisiblegpudevices|nodeviceswerefound|wslenvironmentdetectedbutnoadapters"
    );
    let found = log.error_or(Fault::NoDevice, words)?;
    let absent = access::no_device()
        .tell_by("nvidia-smi lists no GPU on the host, or CUDA_VISIBLE_DEVICES hides it");
    let mut causes = [absent, access::container_lost_gpu()];
    // NVML starts whatever CUDA_VISIBLE_DEVICES says.
    if log.text.has(pattern!("cantinitializenvml")) {
        causes.reverse();
    }
    Some(found.caused_by(causes))
}

fn busy(log: &Log) -> Option<Vec<Finding>> {
    // In exclusive mode, older drivers call a GPU that is taken invalid.
    let is_taken = |found: &Found| found.before(pattern!("ctxretain|ctxcreate"), 60).is_some();
    let found =
        log.error(Fault::Busy).or_else(|| log.errors(&[Fault::NoSuchDevice]).find(is_taken))?;
    Some(found.caused_by([access::device_busy(), access::stuck_module()]))
}

fn old_driver(log: &Log) -> Option<Vec<Finding>> {
    let runtime = |major, cuda: Option<Version>| {
        let driver = cuda.map_or("the driver".to_owned(), |cuda| format!("the CUDA {cuda} driver"));
        let summary = format!("the program's CUDA runtime is too new for {driver}");
        advice::runtime_newer_than_driver(&summary, major, cuda)
    };
    let words = pattern!(
        r"driveronyoursystemistooold(?:\(foundversion(?<version>\d{4,5})\))?|unsatisfiedcondition:cuda>=(?<major>\d+)",
        r"|driverdoesnotsupporttherequirednvencapi|requiresnvidiadriverrelease\d+",
        // These are functions of the driver's own libraries.
        r"|lib(?:cuda|nvidia-ml)\.so[.\d]*:undefinedsymbol",
        r"|undefinedsymbol:(?:nvml|cu(?:ctx|device|func|get|graph|green|kernel|launch|library|logs|mem|module|multicast|stream|tensormap))",
    );
    if let Some(found) = log.text.find(words).or_else(|| log.error(Fault::NewerCall)) {
        let cuda = found.parse("version").map(Version::from_driver).or(log.driver_cuda());
        return Some(found.caused_by([runtime(found.parse("major"), cuda)]));
    }
    Some(log.error(Fault::OldDriver)?.caused_by([
        runtime(None, log.driver_cuda())
            .seen_all(log.about_driver())
            .tell_by("nvidia-smi works where the program runs, and shows an older CUDA than the program was built for"),
        access::no_driver().tell_by("nvidia-smi is missing or fails where the program runs, as in a container that was given no GPU"),
    ]))
}
