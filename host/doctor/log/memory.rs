//! Out-of-memory messages that give few figures, and the causes that all such messages share.

use super::allocators::{self, Scarce};
use super::evidence::Log;
use super::found::Found;
use super::pinned;
use super::text::pattern;
use crate::doctor::{Code, Finding};
use crate::nvidia::memory::PREALLOCATION_FIXES;
use crate::text::size;

/// An amount of memory, in the group called `$name`.
macro_rules! amount {
    ($name:literal) => {
        concat!("(?<", $name, r">\d[\d,]*(?:\.\d+)?(?:[kmgt]i?b?|bytes|b))")
    };
}
pub(super) use amount;

/// Reads text such as `2.15gib`, `157.88m` or `1,024bytes`. These programs all count in 1024s.
pub fn bytes(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = unit.chars().next().and_then(|unit| "bkmgt".find(unit)).unwrap_or(0);
    let value = number.replace(',', "").parse::<f64>().ok()? * 1024_f64.powi(power as i32);
    // Past any real memory, and low enough that sums cannot overflow.
    (value < 1e18).then_some(value as u64)
}

impl Found<'_> {
    pub(super) fn bytes(&self, name: &str) -> Option<u64> {
        bytes(self.get(name)?)
    }
}

/// Another process, which may be running, stopped or orphaned. `amount` is what it holds, in words.
pub fn other_processes(amount: &str) -> [Finding; 3] {
    [
        Finding::error(Code::OomOtherProcess, format!("another process holds {amount}"))
            .tell_by("`gpufeed doctor` on that machine lists the holders, with the command that ends each")
            .fix("choose another GPU with CUDA_VISIBLE_DEVICES; if these are ranks of one job, give each its own")
            .fix("wait for that process, or end it"),
        Finding::error(Code::OomOrphanProcess, "a worker of an earlier run has outlived its parent, and kept its memory")
            .tell_by("`gpufeed doctor` marks it ORPHANED")
            .fix("end it by its process id"),
        Finding::error(Code::OomStoppedProcess, "a job that was suspended with Ctrl-Z has kept its memory")
            .tell_by("`gpufeed doctor` marks it STOPPED, and `jobs` in its shell lists it")
            .fix("bring it back with fg, and end it with Ctrl-C"),
    ]
}

pub fn own_workload(summary: &str) -> Finding {
    Finding::error(Code::OomOwnWorkload, summary)
        .fix("lower the batch size, the sequence length, or the layers put on the GPU")
        .fix("use 16-bit or quantised weights, or activation checkpointing")
        .fix("spread the model over more GPUs")
}

/// `lift` says how to raise the limit that the job has set itself.
pub fn over_own_limit(limit: u64, lift: &str) -> Finding {
    let mut finding =
        own_workload(&format!("the job needs more than the {} that it allows itself", size(limit)));
    finding.fixes.insert(0, lift.to_owned());
    finding
}

pub fn preallocation() -> Finding {
    let summary =
        "JAX or TensorFlow took most of the memory at its start, and left too little for the rest";
    Finding::error(Code::OomPreallocation, summary)
        .tell_by("`gpufeed doctor --watch` shows the memory jump to most of the total as the program starts")
        .fix_all(PREALLOCATION_FIXES)
}

/// Whether the log is from JAX or TensorFlow.
pub fn preallocates(log: &Log) -> bool {
    let signs = pattern!(
        r"resourceexhausted|tensorflow|jaxlib|xlaruntime|/xla/|fromdevice:|oomwhenallocating|\dbfc\)|bfcallocator",
        "|createcu(?:dnn|blas)handle|getconvolutionalgorithm|dnnlibraryinit|dsttensor|blas[a-z]{0,12}launchfailed"
    );
    // Paddle has an error of the same name.
    log.text.has(signs) && !log.text.has(pattern!("outofmemoryerrorongpu"))
}

pub fn explain(log: &Log) -> Vec<Finding> {
    at_start(log).or_else(|| refused(log)).unwrap_or_default()
}

/// vLLM looks before it has allocated anything.
fn at_start(log: &Log) -> Option<Vec<Finding>> {
    let found = log.text.find(pattern!(
        r"freememoryondevice(?:cuda:\d+)?\((?<free>[\d.]+)/(?<total>[\d.]+)gib\)onstartupisless"
    ))?;
    let gib = |name| bytes(&format!("{}g", found.get(name)?));
    let (free, total) = (gib("free")?, gib("total")?);
    let taken = total.saturating_sub(free);
    let sum = format!(
        "{} in all, less {} free, leaves {} taken before the job began",
        size(total),
        size(free),
        size(taken)
    );
    if taken < total / 20 {
        let finding = Finding::error(
            Code::OomPreallocation,
            "the job asks at its start for nearly all of the GPU",
        );
        return Some(found.caused_by([finding.seen(sum).fix("lower --gpu-memory-utilization")]));
    }
    let [running, orphaned, stopped] = other_processes(&size(taken).to_string());
    let running = running.seen(sum).fix("lower --gpu-memory-utilization to what is free");
    Some(found.caused_by([running, orphaned, stopped]))
}

fn refused(log: &Log) -> Option<Vec<Finding>> {
    let found = allocators::refusal(log, Scarce::Gpu)?;

    let figure = |pattern| log.text.find(pattern).and_then(|found| found.bytes("bytes"));
    let asked = figure(pattern!("(?:allocating|toallocate(?:requestfor)?)", amount!("bytes")));
    let own = figure(pattern!("allocatedsofar:", amount!("bytes")));
    let banner = log.text.find(pattern!(r"\|", amount!("used"), "/", amount!("total"), r"\|"));
    let (used, total) =
        banner.and_then(|found| found.bytes("used").zip(found.bytes("total"))).unzip();
    let figures = [
        ("was asked for", asked),
        ("was already the job's", own),
        ("is in use, by nvidia-smi", used),
        ("is all that the GPU has", total),
    ];
    let figures =
        figures.into_iter().filter_map(|(what, bytes)| Some(format!("{} {what}", size(bytes?))));

    let needed = asked.unwrap_or(0) + own.unwrap_or(0);
    if total.is_some_and(|total| needed > total) {
        let finding = own_workload(&format!(
            "the job needs {}, which is more than the whole GPU",
            size(needed)
        ));
        return Some(found.caused_by([finding.seen_all(figures)]));
    }
    if let Some(limit) = figure(pattern!("limitsetto:", amount!("bytes"))).filter(|&it| needed > it)
    {
        let finding = over_own_limit(limit, "raise CUPY_GPU_MEMORY_LIMIT, or the pool's set_limit");
        return Some(found.caused_by([finding.seen_all(figures)]));
    }
    let mut workload = own_workload("the job itself needs more memory than the GPU has")
        .tell_by("`gpufeed doctor --watch` shows this job alone climbing to the total");
    workload.fixes.splice(1..1, allocators::setting(log).map(str::to_owned));
    let mut causes = Vec::from(other_processes("the memory"));
    // A small request fails on a full GPU, and a large one on any. One that fails in a framework's
    // own pool says nothing of other processes.
    let is_small = asked.is_some() && needed < 1 << 30 && !allocators::is_in_pool(log);
    // These calls fail while the context is made, before the job has allocated anything.
    let opening = pattern!("ctxcreate|ctxretain|setdevice|memgetinfo|implicitinitialization");
    let behind = found.after(opening, 150).filter(|call| call.shares_line(&found));
    let is_opening = found.before(opening, 100).or(behind).is_some();
    let others_first = match used.zip(total) {
        Some((used, total)) => used > total / 2 && own.is_none_or(|own| own < total / 2),
        None => is_small || is_opening,
    };
    causes.insert(if others_first { causes.len() } else { 0 }, workload);
    if preallocates(log) {
        // This request went to the device, past the framework's own pool.
        let past_pool = log.text.has(pattern!("failedtoallocaterequestfor"));
        causes.insert(if past_pool { 0 } else { 1 }, preallocation());
    }
    if asked.is_none() && log.text.has(pattern!("pinmemory|wsl")) {
        causes.push(pinned::shortage());
    }
    if found.is_at_first_call() {
        let summary =
            "the driver could not reserve address space as it started, which no full GPU causes";
        let finding = Finding::error(Code::DriverFailed, summary)
            .tell_by("`gpufeed doctor` shows room on the GPU")
            .fix("lift any limit on address space (ulimit -v)")
            .fix("name fewer GPUs in CUDA_VISIBLE_DEVICES, above all on WSL");
        causes.insert(0, finding);
    }
    let first = causes.remove(0).seen_all(figures);
    Some(found.caused_by([first].into_iter().chain(causes)))
}
