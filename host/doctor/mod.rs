//! Whether this machine's driver can run a piece of GPU code.

// Without the `cuda` feature, nothing loads a module.
#![cfg_attr(not(feature = "cuda"), allow(dead_code))]

#[allow(unsafe_code)]
pub(crate) mod driver;
pub(crate) mod ptx;
pub(crate) mod releases;

#[cfg(feature = "doctor")]
#[allow(dead_code)]
mod finding;
#[cfg(feature = "doctor")]
mod options;
#[cfg(feature = "doctor")]
mod report;

#[cfg(feature = "doctor")]
pub use {
    finding::{Code, Finding, Severity},
    options::Options,
    report::{Report, examine},
};
