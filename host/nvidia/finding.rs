//! One thing that the doctor has to say.

use std::fmt::Display;

use serde::Serialize;

use crate::text::{plain, words};

/// How much a finding matters. The gravest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// Something fails, or will.
    Error,
    /// Something may fail, or this is a less likely cause of the error before it.
    Warning,
    /// Nothing is wrong.
    Info,
}

words!(Severity, "severity": Error = "error", Warning = "warning", Info = "info");

macro_rules! codes {
    ($($variant:ident = $word:literal: $meaning:literal,)+) => {
        /// The kind of a finding. Its name, as in JSON, does not change between releases.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] $variant,)+
        }

        words!(Code, "code": $($variant = $word),+);
    };
}

codes! {
    PtxNewerThanDriver = "ptx-newer-than-driver": "The driver's JIT is too old for the PTX.",
    PtxNewerThanPtxas = "ptx-newer-than-ptxas": "A ptxas or nvJitLink is too old for the PTX.",
    PtxasTooOldForGpu = "ptxas-too-old-for-gpu": "A compiler predates the GPU.",
    PtxasTooNewForGpu = "ptxas-too-new-for-gpu": "A compiler has dropped the GPU.",
    TargetNewerThanGpu = "target-newer-than-gpu": "The PTX is for a newer GPU.",
    NoCodeForGpu = "no-code-for-gpu": "No cubin and no PTX fits the GPU.",
    InvalidPtx = "invalid-ptx": "No compiler would take the PTX.",
    InvalidImage = "invalid-image": "The file is damaged, or packed in a way the driver cannot read.",
    NoDriver = "no-driver": "There is no libcuda, or no kernel module.",
    NoDevice = "no-device": "The driver finds no GPU.",
    StubLibrary = "stub-library": "The toolkit's stub loads in place of the driver.",
    RuntimeNewerThanDriver = "runtime-newer-than-driver": "The CUDA runtime needs a newer driver.",
    DriverMismatch = "driver-mismatch": "The driver's libraries and its kernel module differ.",
    CompatOnUnsupportedGpu = "compat-on-unsupported-gpu": "A compat libcuda is on the wrong GPU.",
    DriverDoesNotSupportGpu = "driver-does-not-support-gpu": "The driver predates or has dropped the GPU.",
    JitUnavailable = "jit-unavailable": "The driver's JIT is missing or turned off.",
    DriverFailed = "driver-failed": "A driver call failed, or a kernel gave a wrong result.",
    ProbeFailed = "probe-failed": "A library or program hung or crashed when it was asked.",
    OomOtherProcess = "oom-other-process": "Another process holds the memory.",
    OomStoppedProcess = "oom-stopped-process": "A suspended process holds the memory.",
    OomOrphanProcess = "oom-orphan-process": "A process that outlived its parent holds the memory.",
    OomHiddenProcess = "oom-hidden-process": "No visible process explains the memory in use.",
    OomFragmentation = "oom-fragmentation": "The allocator has the memory, but in pieces.",
    OomPreallocation = "oom-preallocation": "A framework took the memory at its start.",
    OomOwnWorkload = "oom-own-workload": "The job needs more memory than there is.",
    NewerThanKnown = "newer-than-known": "A version is past the end of gpufeed's table.",
    Requirements = "requirements": "What a file needs, with no machine to compare it with.",
    NoGpuCode = "no-gpu-code": "A file or folder holds no GPU code.",
    Unreadable = "unreadable": "A file in a folder could not be read.",
    Unrecognised = "unrecognised": "The log holds no error that the doctor knows.",
    DeviceBusy = "device-busy": "The GPU takes no further process.",
    LibraryMismatch = "library-mismatch": "A CUDA library is missing, or not of the version that its user needs.",
    ContainerLostGpu = "container-lost-gpu": "A container has lost its access to the GPU.",
    OomPinnedHost = "oom-pinned-host": "Pinned host memory ran out, and not the GPU's.",
    ProgramFault = "program-fault": "A kernel crashed, or the program made a call that CUDA refuses.",
}

/// A finding, its evidence and its fixes. No text in it holds a control character.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// How much it matters.
    pub severity: Severity,
    /// What is wrong, in one sentence.
    pub summary: String,
    /// What was seen.
    pub evidence: Vec<String>,
    /// How to tell this cause from the others, where several are possible.
    pub check: Option<String>,
    /// What to do, the least effort first.
    pub fixes: Vec<String>,
}

impl Finding {
    pub(crate) fn new(severity: Severity, code: Code, summary: impl Display) -> Self {
        let summary = plain(summary);
        Self { code, severity, summary, evidence: Vec::new(), check: None, fixes: Vec::new() }
    }

    pub(crate) fn error(code: Code, summary: impl Display) -> Self {
        Self::new(Severity::Error, code, summary)
    }

    pub(crate) fn warning(code: Code, summary: impl Display) -> Self {
        Self::new(Severity::Warning, code, summary)
    }

    pub(crate) fn info(code: Code, summary: impl Display) -> Self {
        Self::new(Severity::Info, code, summary)
    }

    pub(crate) fn seen(self, evidence: impl Display) -> Self {
        self.seen_all([evidence])
    }

    pub(crate) fn seen_all(mut self, evidence: impl IntoIterator<Item: Display>) -> Self {
        self.evidence.extend(evidence.into_iter().map(plain));
        self
    }

    pub(crate) fn tell_by(self, check: impl Display) -> Self {
        Self { check: Some(plain(check)), ..self }
    }

    pub(crate) fn fix(self, fix: impl Display) -> Self {
        self.fix_all([fix])
    }

    pub(crate) fn fix_all(mut self, fixes: impl IntoIterator<Item: Display>) -> Self {
        self.fixes.extend(fixes.into_iter().map(plain));
        self
    }

    /// Makes it no graver than `severity`.
    pub(crate) fn at_most(self, severity: Severity) -> Self {
        Self { severity: self.severity.max(severity), ..self }
    }
}
