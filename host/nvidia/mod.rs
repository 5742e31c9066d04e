//! What gpufeed knows of NVIDIA's software, and asks of it, without cust: PTX headers, releases and
//! targets, its errors, whether a driver starts, and who holds a GPU's memory.

// The CUDA device and the doctor each use a part of what is here.
#![cfg_attr(not(all(feature = "cuda", feature = "doctor")), allow(dead_code))]

#[allow(unsafe_code)]
pub(crate) mod driver;
pub(crate) mod errors;
#[cfg(any(feature = "doctor", feature = "cuda"))]
pub(crate) mod finding;
#[cfg(any(feature = "doctor", feature = "cuda"))]
pub(crate) mod memory;
pub(crate) mod ptx;
pub(crate) mod releases;
pub(crate) mod targets;
