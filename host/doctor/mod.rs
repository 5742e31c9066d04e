//! Whether this machine's driver can run a piece of GPU code.

// Without the `cuda` feature, nothing loads a module.
#![cfg_attr(not(feature = "cuda"), allow(dead_code))]

#[allow(unsafe_code)]
pub(crate) mod driver;
pub(crate) mod ptx;
pub(crate) mod releases;
