//! The plain kinds of [`Blob`](super::Blob): files, memory and objects, and two that wrap others.
//!
//! `memory` is the smallest, and the model for a new kind.

pub mod file;
pub mod glimpses;
#[allow(unsafe_code)]
pub mod mapping;
pub mod memory;
mod object;
#[cfg(feature = "arrow")]
pub mod stitched;
