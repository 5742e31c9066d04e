//! Page-locked host memory, whose shortage CUDA reports with the same error as the GPU's.

use super::allocators::{self, PINNED, Scarce};
use super::evidence::Log;
use super::found::Found;
use super::text::pattern;
use crate::doctor::{Code, Finding, Severity, access};
use crate::nvidia::errors::Fault;

pub fn explain(log: &Log) -> Option<Vec<Finding>> {
    allocators::refusal(log, Scarce::Pinned).map(|found| reported(&found))
}

/// Pinning also fails wherever CUDA does not start, so this is for logs with no other error.
pub fn for_no_reason(log: &Log) -> Option<Vec<Finding>> {
    if explain(log).is_some() || log.error(Fault::Unsupported).is_some() {
        return None;
    }
    // The driver has other errors too for an amount that the system will not lock.
    let is_pinning = |found: &Found| found.before(pattern!(PINNED), 100).is_some();
    if let Some(found) = log.errors(&[Fault::Misuse, Fault::System]).find(is_pinning) {
        let other = access::cause_of(found.error?).tell_by("it fails for a small amount too");
        return Some(found.caused_by([shortage(), other]));
    }
    let found = log.text.find(pattern!(
        r"(?:failedto|unableto|couldnot|cannot)(?:alloc|pin|register).{0,40}?(?:",
        PINNED,
        r")|outofpinned|(?:",
        PINNED,
        r")(?:\([^()]{0,60}\)|memoryallocation)?failed",
    ))?;
    Some(reported(&found))
}

fn reported(found: &Found) -> Vec<Finding> {
    // ggml goes on with pageable memory.
    let end = found.text.at(found.span.end..found.span.end);
    let goes_on = end.before(pattern!("[mg]i?bofpinned"), 40).is_some();
    found.caused_by([shortage().at_most(if goes_on { Severity::Warning } else { Severity::Error })])
}

pub fn shortage() -> Finding {
    let summary =
        "the host has no more memory that it will pin; the GPU's own memory is not what ran out";
    Finding::error(Code::OomPinnedHost, summary)
        .tell_by("it goes away with pinning turned off, and `gpufeed doctor --watch` shows room on the GPU")
        .fix("pin less: pin_memory=False, fewer workers or prefetched batches, or GGML_CUDA_NO_PINNED=1 for llama.cpp")
        .fix("on WSL, which pins little, run wsl --update and raise memory in .wslconfig")
        .fix("free some RAM, or raise the job's or the container's memory limit")
}
