//! CUDA's libraries, where they are missing or come from different releases.

use super::evidence::Log;
use super::found::Found;
use super::text::pattern;
use crate::doctor::{Code, Finding, Severity};

/// The libraries that come with a toolkit or a wheel, and not with the driver.
const LIBRARY: &str = r"(?:cudart|cublas(?:lt)?|cudnn|cusparse(?:lt)?|cusolver|cufft|curand|cupti|cufile|cutensor|nvjitlink|nvrtc|nvvm|nccl|nvinfer|nvjpeg|nvshmem|nvtoolsext|npp[a-z])";

pub fn mismatch(what: &str) -> Finding {
    Finding::error(Code::LibraryMismatch, format!("the {what} that loads is from another release than its user needs"))
        .tell_by("LD_DEBUG=libs shows which file loads")
        .fix("take the system's toolkit off LD_LIBRARY_PATH, so that the environment's own libraries load")
        .fix("reinstall the framework and its NVIDIA packages together, in a fresh environment; another driver will not help")
}

pub fn explain(log: &Log) -> Vec<Finding> {
    let rules = [wrong_symbols, wrong_version, wrong_build, missing];
    rules.iter().find_map(|rule| rule(log)).unwrap_or_default()
}

/// The library that this message is about, as NVIDIA's files spell it once reduced.
fn name(found: &Found) -> String {
    let library = found.within(pattern!("(?<name>", LIBRARY, ")"));
    library
        .and_then(|it| it.get("name"))
        .map_or("CUDA library".to_owned(), |it| format!("{it} library"))
}

/// What the dynamic linker says.
fn wrong_symbols(log: &Log) -> Option<Vec<Finding>> {
    let found = log.text.find(pattern!(
        "undefinedsymbol:(?:cuda[a-z]|",
        LIBRARY,
        ")|(?:undefinedsymbol:.{0,200}?version|notdefinedinfile|undefinedreferenceto.{0,100}?@)lib",
        LIBRARY,
        "|versionlib",
        LIBRARY,
        r"\.so[.\d]*notfound|lib",
        LIBRARY,
        r"[a-z]*\.so[.\d]*:undefinedsymbol|(?:cannot|couldnot)loadsymbol",
        LIBRARY,
    ))?;
    Some(found.caused_by([mismatch(&name(&found))]))
}

/// What frameworks say, once they have compared versions themselves.
fn wrong_version(log: &Log) -> Option<Vec<Finding>> {
    let found = log.text.find(pattern!(
        LIBRARY,
        "(?:library)?version(?:incompatib|mismatch)|(?:mismatched|incompatible)",
        LIBRARY,
        "version|loadedruntimecudnnlibrary",
        r"|cudnnstatus(?:sublibrary)?(?:versionmismatch|loadingfailed)|outdatedcu[a-z]+installationfound",
        r"|foundcu[a-z]+version\d+,butjaxwasbuiltagainst|(?<passing>waslinkedagainstcu[a-z/]+[\d.]+butloaded)",
    ))?;
    let severity = if found.get("passing").is_some() { Severity::Warning } else { Severity::Error };
    Some(found.caused_by([mismatch(&name(&found)).at_most(severity)]))
}

/// A package that was built, or is being built, for another CUDA or PyTorch than the one beside it.
fn wrong_build(log: &Log) -> Option<Vec<Finding>> {
    let found = log.text.find(pattern!(
        r"mismatchestheversionthatwasusedtocompile|compiledwithdifferentcuda(?:major)?versions",
        r"|doesnotmatchtheversion(?:torchwascompiledwith|usedtocompilepytorch)",
        r"|undefinedsymbol:znk?(?:3c10|2at|5torch)",
    ))?;
    let summary =
        "PyTorch and a package that extends it do not come from the same CUDA and PyTorch release";
    Some(found.caused_by([Finding::error(Code::LibraryMismatch, summary)
        .fix("install the package's build for torch.__version__ and torch.version.cuda")
        .fix("point CUDA_HOME at a toolkit of torch.version.cuda, and rebuild it with pip's --no-build-isolation --no-cache-dir")]))
}

fn missing(log: &Log) -> Option<Vec<Finding>> {
    const FILE: &str = r"[a-z-]{0,30}(?:\.so[.\d]*|\d*\.dll)";
    let messages = pattern!(
        "(?:lib)?",
        LIBRARY,
        FILE,
        r"(?::cannotopensharedobject|(?:is|was)?notfound)",
        r"|(?:could|can|unable|failed)(?:not|to)(?:dynamically)?(?:load|locate|open|find)(?:dynamic|library|anyof\{|the)*(?:lib)?",
        LIBRARY,
        "(?:",
        FILE,
        r"|sharedlibrary)|errorloading.{0,200}?",
        LIBRARY,
        r"[a-z]{0,30}\d*\.dlloroneofitsdependencies|",
        // These give no file's name.
        LIBRARY,
        "library(?:is|was)?notfound|(?:couldnot|cannot|unableto|failedto)load(?:cudnn|cublas|cusparse|cusolver|cufft|nvrtc)",
        "|libdevice(?:is)?notfound|cannotdlopensomegpulibraries",
    );
    // TensorFlow tries each library, goes on without it, and needs TensorRT's only on request.
    let is_tried = |found: &Found| {
        let sign = pattern!("dlerror|cannotdlopen");
        found.within(sign).or(found.after(sign, 10)).or(found.before(sign, 10)).is_some()
    };
    let mut all = log.text.find_all(messages);
    let found = all.find(|found| !(is_tried(found) && name(found).starts_with("nvinfer")))?;
    let summary =
        format!("the program needs a version of the {} that it cannot find", name(&found));
    let finding = Finding::error(Code::LibraryMismatch, summary)
        .tell_by("`ldconfig -p` and `pip list` show which versions there are; the file's name gives the one that is needed")
        .fix("if that version is installed, put its folder on LD_LIBRARY_PATH")
        .fix("install it from pip or conda, or a build of the program for the version that is there; another driver will not help");
    let severity = if is_tried(&found) { Severity::Warning } else { Severity::Error };
    Some(found.caused_by([finding.at_most(severity)]))
}
