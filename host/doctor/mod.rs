//! Why a driver refuses GPU code, and who holds the GPU's memory.
//!
//! With the `doctor` feature, `examine` takes `Options` that name files, a log or another machine,
//! and returns a `Report` of `Finding`s. It needs no toolkit, no GPU and no `cuda` feature.

#[cfg(feature = "doctor")]
mod access;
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
    crate::nvidia::finding::{Code, Finding, Severity},
    log::MAX_LOG_BYTES,
    machine::probe,
    options::Options,
    report::{Report, examine},
    watch::{Sample, sample},
};
