//! Why a driver refuses GPU code, and who holds the GPU's memory.
//!
//! With the `doctor` feature, `examine` takes `Options` that name files, a log or another machine,
//! and returns a `Report` of `Finding`s. It needs no toolkit, no GPU and no `cuda` feature.

// The CUDA device and the doctor each use a part of what is here.
#![cfg_attr(not(all(feature = "cuda", feature = "doctor")), allow(dead_code))]

#[allow(unsafe_code)]
pub(crate) mod driver;
pub(crate) mod ptx;
pub(crate) mod releases;
mod targets;

#[cfg(any(feature = "doctor", feature = "cuda"))]
mod finding;
#[cfg(any(feature = "doctor", feature = "cuda"))]
pub(crate) mod memory;

#[cfg(feature = "doctor")]
mod advice;
#[cfg(feature = "doctor")]
mod files;
#[cfg(feature = "doctor")]
mod log;
#[cfg(feature = "doctor")]
mod machine;
#[cfg(feature = "doctor")]
mod options;
#[cfg(feature = "doctor")]
mod platform;
#[cfg(feature = "doctor")]
mod report;
#[cfg(feature = "doctor")]
mod watch;

#[cfg(feature = "doctor")]
pub use {
    finding::{Code, Finding, Severity},
    log::MAX_LOG_BYTES,
    machine::probe,
    options::Options,
    report::{Report, examine},
    watch::{Sample, sample},
};
