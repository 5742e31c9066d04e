//! The arithmetic of PyTorch's out-of-memory message, which has had three wordings.

use super::evidence::Log;
use super::found::Found;
use super::memory::{amount, bytes, other_processes, over_own_limit, own_workload, preallocation};
use super::text::pattern;
use crate::doctor::{Code, Finding};
use crate::text::size;

const GIB: u64 = 1 << 30;
/// About the most that a process holds outside PyTorch's allocator: its context and its libraries.
const OVERHEAD_BYTES: u64 = 3 * GIB / 2;

struct Figures {
    asked: u64,
    total: u64,
    free: u64,
    /// In live tensors.
    allocated: u64,
    /// Kept by PyTorch's allocator, in no tensor.
    idle: u64,
    /// All that the failing process holds, where the message says.
    own: Option<u64>,
    /// The cap from `set_per_process_memory_fraction`.
    allowed: Option<u64>,
    /// The other processes that the message names, and what each holds.
    others: Vec<(String, u64)>,
}

pub fn explain(log: &Log) -> Option<Vec<Finding>> {
    let newer = pattern!(
        "triedtoallocate",
        amount!("asked"),
        r"\.?gpu\d*hasatotalcapaci?tyof",
        amount!("total"),
        "ofwhich",
        amount!("free"),
        r"isfree\.",
        r"(?<holders>(?:(?:process\d+|(?:includingnon-pytorchmemory,)?thisprocess)has[\d.]+\w+?memoryinuse\.)*)",
        "(?:",
        amount!("allowed"),
        "allowed;)?oftheallocatedmemory",
        amount!("allocated"),
        "isallocatedbypytorch",
        "(?:,(?:with.{0,80}?)?and",
        amount!("idle"),
        "isreserved)?",
    );
    let older = pattern!(
        "triedtoallocate",
        amount!("asked"),
        r"\(gpu\d+;",
        amount!("total"),
        "totalcapacity;",
        amount!("allocated"),
        "alreadyallocated;",
        amount!("free"),
        "free;(?:",
        amount!("allowed"),
        "allowed;)?(?:",
        amount!("reserved"),
        "reserved|",
        amount!("idle"),
        "cached)",
    );
    let found = log.text.find(newer).or_else(|| log.text.find(older))?;
    Some(found.caused_by(Figures::read(&found)?.causes()))
}

impl Figures {
    fn read(found: &Found) -> Option<Self> {
        let allocated = found.bytes("allocated")?;
        let reserved = found.bytes("reserved").map(|reserved| reserved.saturating_sub(allocated));
        let idle = found.bytes("idle").or(reserved).unwrap_or(0);
        let (mut own, mut others) = (None, Vec::new());
        for sentence in found.get("holders").unwrap_or_default().split_terminator("memoryinuse.") {
            let (who, amount) = sentence.split_once("has")?;
            match who.strip_prefix("process") {
                // WSL prints figures that have overflowed.
                Some(pid) => others.extend(bytes(amount).map(|held| (pid.to_owned(), held))),
                None => own = bytes(amount),
            }
        }
        if own.is_none() {
            // In a container PyTorch does not know its own id, and lists itself as another process.
            // The figures are rounded to two decimals.
            let least = (allocated + idle).saturating_sub(GIB / 50);
            let candidates = others.iter().enumerate().filter(|(_, (_, bytes))| *bytes >= least);
            let itself = candidates.min_by_key(|(_, (_, bytes))| *bytes).map(|(index, _)| index);
            own = itself.map(|index| others.remove(index).1);
        }
        let (asked, total, free) =
            (found.bytes("asked")?, found.bytes("total")?, found.bytes("free")?);
        Some(Self {
            asked,
            total,
            free,
            allocated,
            idle,
            own,
            allowed: found.bytes("allowed"),
            others,
        })
    }

    fn causes(&self) -> Vec<Finding> {
        let Self { asked, total, free, allocated, idle, .. } = *self;
        let (needed, reserved) = (allocated + asked, allocated + idle);
        let sum = format!(
            "{} in tensors and {} asked for make {}, of {} in all",
            size(allocated),
            size(asked),
            size(needed),
            size(total)
        );
        let workload = |summary| own_workload(summary).seen(&sum);
        if needed > total {
            return vec![workload("the job needs more memory than the whole GPU has")];
        }
        match self.allowed {
            Some(allowed) if needed > allowed => {
                let lift = "raise torch.cuda.set_per_process_memory_fraction";
                return vec![over_own_limit(allowed, lift).seen(&sum)];
            }
            None if free > asked + GIB / 2 => return vec![not_full(asked, free)],
            _ => {}
        }

        // Each cause, with the memory that is lost to it. One counts if that would have been enough.
        let mut causes: Vec<(u64, Vec<Finding>)> = Vec::new();
        let matters = |lost: u64, noise: u64| lost > noise && free + lost >= asked;
        let own = self.own.unwrap_or(reserved);
        let elsewhere = total.saturating_sub(free).saturating_sub(own);
        let noise = (total / 20).max(if self.own.is_some() {
            GIB / 2
        } else {
            OVERHEAD_BYTES.min(total / 2)
        });
        if matters(elsewhere, noise) {
            let [running, orphaned, stopped] =
                other_processes(&format!("about {}", size(elsewhere)));
            let sum = format!(
                "{} in all, less {} free and this job's {}, leaves {}",
                size(total),
                size(free),
                size(own),
                size(elsewhere)
            );
            let named = self
                .others
                .iter()
                .take(8)
                .map(|(pid, bytes)| format!("process {pid} holds {}", size(*bytes)));
            let mut findings = vec![running.seen(sum).seen_all(named), orphaned, stopped];
            findings.extend(self.own.is_none().then(preallocation));
            causes.push((elsewhere, findings));
        }
        if matters(idle, GIB.min(total / 20)) {
            let finding = Finding::error(
                Code::OomFragmentation,
                "PyTorch has the memory, but in pieces that are too small",
            )
            .seen(format!(
                "{} was asked for, with {} reserved but unallocated and {} free",
                size(asked),
                size(idle),
                size(free)
            ))
            .fix("set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True")
            .fix("pad batches to a few fixed shapes");
            causes.push((idle, vec![finding]));
        }
        let foreign = own.saturating_sub(reserved);
        if matters(foreign, OVERHEAD_BYTES.max(total / 4)) {
            let finding = preallocation().seen(format!(
                "this process holds {}, of which only {} is PyTorch's",
                size(own),
                size(reserved)
            ));
            causes.push((foreign, vec![finding]));
        }
        causes.sort_by_key(|&(lost, _)| std::cmp::Reverse(lost));

        let largest = causes.first().map(|&(lost, _)| lost);
        let mut findings: Vec<_> = causes.into_iter().flat_map(|(_, findings)| findings).collect();
        match largest {
            None => findings.push(workload("the job's own tensors fill the GPU")),
            Some(lost) if needed > total / 2 => {
                let finding = workload("the job's own tensors leave too little room")
                    .tell_by("it fails again, a little later, once the other causes are gone");
                // What is unaccounted for may be no more than this job's own context and a desktop.
                let is_likeliest =
                    lost == elsewhere && self.others.is_empty() && own > total / 5 * 4;
                findings.insert(if is_likeliest { 0 } else { findings.len() }, finding);
            }
            Some(_) => {}
        }
        findings
    }
}

fn not_full(asked: u64, free: u64) -> Finding {
    let summary = format!(
        "the driver refused {} with {} free, so the GPU is not full",
        size(asked),
        size(free)
    );
    Finding::error(Code::DriverFailed, summary)
        .fix("lift any limit on address space (ulimit -v)")
        .fix("see with `gpufeed doctor --watch` whether another process allocates in bursts")
        .fix("on Windows or WSL, give the system more RAM or a larger page file")
}
