//! Users' own kernels: what a user says of one, and how that is checked against its PTX.

mod argument;
mod grid;
#[allow(unsafe_code)]
mod kernel;
mod signature;

#[cfg(feature = "cuda")]
pub use argument::MAX_PARAMETERS;
pub use argument::{Argument, Parameter};
pub use grid::Blocks;
pub use kernel::CustomKernel;
