//! Errors that say little, and so are explained only where the log holds nothing better.

use super::evidence::Log;
use super::spellings::is_printed_by_rust;
use super::text::pattern;
use super::{libraries, loading, memory, pinned};
use crate::doctor::{Code, Finding, Severity, access};
use crate::nvidia::errors::Fault;

const WHICH_LIBCUDA: &str = "`gpufeed doctor` on that machine shows which libcuda loads";

pub fn explain(log: &Log) -> Vec<Finding> {
    let rules = [
        |log: &Log| plain(log, &[Fault::Crash, Fault::Watchdog, Fault::Oversized, Fault::Capture]),
        unknown,
        not_started,
        no_such_device,
        no_symbol,
        pinned::for_no_reason,
        not_permitted,
        |log: &Log| {
            plain(log, &[Fault::Denied, Fault::System, Fault::Libraries, Fault::Unsupported])
        },
        no_handle,
        |log: &Log| plain(log, &[Fault::Misuse]),
        aside,
    ];
    rules.iter().find_map(|rule| rule(log)).unwrap_or_default()
}

/// The first error with one of these faults, for which the table says all that there is to say.
pub fn plain(log: &Log, faults: &[Fault]) -> Option<Vec<Finding>> {
    let found = log.errors(faults).next()?;
    Some(found.caused_by([access::cause_of(found.error?)]))
}

/// Bindings call every error "unknown" that is newer than they are. Those of cust 0.3 end before
/// 222, and lack 34, 46 and 802 to 804 too.
fn unknown(log: &Log) -> Option<Vec<Finding>> {
    let found = log.error(Fault::Unknown)?;
    let near = |pattern| found.before(pattern, 100).is_some();
    let name = pattern!(r"cudaerrorunknown|cuda:?unknownerror|\D999(?:\D|$)");
    let around = found.span.start.saturating_sub(20)..found.span.end + 10;
    let is_999 = log.text.at(around).within(name).is_some();
    let is_unnamed = log.text.has(pattern!(r"unknowncudaerror|cuinit:unknownerror"));
    let is_custs = is_printed_by_rust(&found);
    let at_start = near(pattern!(r"quickinit|cust::init|cuinit|initiali[sz]|context"));
    let at_loading =
        near(pattern!(r"ptx|cumoduleload|culinkadd|load(?:ing)?(?:the)?(?:cuda)?module"));

    let unnamed =
        [access::stub_library(), access::driver_mismatch(), access::compat_on_unsupported_gpu()];
    let mut causes = Vec::from(unnamed.map(|cause| cause.tell_by(WHICH_LIBCUDA)));
    let is_stand_in = !is_999 && (is_unnamed || is_custs);
    causes.insert(if is_stand_in { causes.len() } else { 0 }, access::stuck_module());
    if !is_999 && (at_loading || is_custs) {
        let who = if is_custs { "cust 0.3 has" } else { "older bindings have" };
        let too_new = loading::too_new(log)
            .seen(format!("{who} no name for error 222, which the driver gives for such PTX"));
        causes.insert(if at_loading || !at_start { 0 } else { causes.len() }, too_new);
    } else if at_loading {
        causes.insert(1, loading::too_new(log));
    }
    if is_custs {
        causes.push(access::device_busy());
    }
    Some(found.caused_by(causes))
}

fn not_started(log: &Log) -> Option<Vec<Finding>> {
    let found = log.error_or(Fault::NotStarted, pattern!("re-initializecudainforked"))?;
    let forked = Finding::error(Code::ProgramFault, "a forked process used CUDA after its parent had started it")
        .tell_by("it fails only in workers, and `gpufeed doctor` runs its kernel")
        .fix("start the workers with multiprocessing's \"spawn\", or keep CUDA out of the parent until they run");
    let mut causes = vec![access::stuck_module(), access::driver_mismatch().tell_by(WHICH_LIBCUDA)];
    let has_workers = log.text.has(pattern!("fork|multiprocessing|workerprocess|celery|gunicorn"));
    causes.insert(usize::from(!has_workers), forked);
    Some(found.caused_by(causes))
}

fn no_such_device(log: &Log) -> Option<Vec<Finding>> {
    let found = log.error(Fault::NoSuchDevice)?;
    let absent = Finding::error(Code::NoDevice, "the program asks for a GPU by a number that no visible GPU has")
        .tell_by("`nvidia-smi -L` lists fewer GPUs, or CUDA_VISIBLE_DEVICES hides some")
        .fix("count from 0 among the GPUs in CUDA_VISIBLE_DEVICES, and start no more ranks than there are GPUs");
    let mut causes = [absent, access::stuck_module()];
    if found.is_at_first_call() {
        causes.reverse();
    }
    Some(found.caused_by(causes))
}

fn no_symbol(log: &Log) -> Option<Vec<Finding>> {
    let found = log.error(Fault::NoSymbol)?;
    let misnamed =
        Finding::error(Code::ProgramFault, "the module has no kernel or variable of that name")
            .tell_by("the name is not among the PTX's .entry lines")
            .fix(Fault::NoSymbol.remedy());
    let mut causes = [
        loading::no_code(log, "a library has no code for this GPU, and so lacks its kernels")
            .tell_by(loading::FILES),
        misnamed,
        access::driver_mismatch().tell_by(
            "it fails at the first call, in a container whose engine is older than the driver",
        ),
    ];
    if found.is_at_first_call() {
        causes.rotate_right(1);
    } else if found.before(pattern!("getfunction|getglobal"), 100).is_some() {
        causes.swap(0, 1);
    }
    Some(found.caused_by(causes))
}

fn not_permitted(log: &Log) -> Option<Vec<Finding>> {
    let found = log.error(Fault::Blocked)?;
    let refused = Finding::error(Code::DriverFailed, "the driver does not permit that call here")
        .tell_by("other GPU programs run in the same place")
        .fix("make no CUDA call from a stream's callback, and lift the sandbox's limits");
    let mut causes = [refused, access::container_lost_gpu()];
    if found.is_at_first_call() || found.before(pattern!("ctxcreate|ctxretain"), 150).is_some() {
        causes.reverse();
    }
    Some(found.caused_by(causes))
}

/// cuDNN and cuBLAS allocate as they start, and do not say so when that fails.
fn no_handle(log: &Log) -> Option<Vec<Finding>> {
    let found = log.text.find(pattern!(
        r"(?:couldnot|failedto)createcu(?:dnn|blas|solver|sparse)handle|failedtogetconvolutionalgorithm",
        r"|cu(?:dnn|blas)statusnotinitialized|dnnlibraryinitializationfailed|(?:whencalling|expr=)cu(?:blas|dnn|solverdn)create",
        r"|blas[a-z]{0,12}launchfailed|curandstatusinitializationfailed",
    ))?;
    let full =
        Finding::error(Code::OomOwnWorkload, "cuDNN or cuBLAS found no memory left to start in")
            .tell_by("`gpufeed doctor --watch` shows the GPU full as it fails")
            .fix("lower the batch size, or end the other processes on the GPU");
    let mut causes = vec![full, libraries::mismatch("cuDNN or cuBLAS")];
    causes.splice(..0, memory::preallocates(log).then(memory::preallocation));
    Some(found.caused_by(causes))
}

/// What programs say in passing, often on machines where all is well.
fn aside(log: &Log) -> Option<Vec<Finding>> {
    if let Some(found) = log.text.find(pattern!("couldnotfindcudadriversonyourmachine")) {
        return Some(found.caused_by([access::no_driver()]));
    }
    if let Some(found) =
        log.text.find(pattern!("(?:failedto|couldnot|cannot|unableto)init(?:ialize)?nvml"))
    {
        return Some(found.caused_by(without_nvml()));
    }
    let doubts = match log.text.find(pattern!("cantinitializenvml")) {
        Some(found) => found.caused_by(without_nvml()),
        None => plain(log, &[Fault::ShuttingDown, Fault::Query])?,
    };
    Some(doubts.into_iter().map(|finding| finding.at_most(Severity::Warning)).collect())
}

/// Why NVML does not start, where the program keeps its error to itself.
fn without_nvml() -> [Finding; 3] {
    [
        access::no_driver().tell_by("nvidia-smi is missing where the program runs"),
        access::container_lost_gpu(),
        access::driver_mismatch().tell_by("nvidia-smi says that the versions differ"),
    ]
}
