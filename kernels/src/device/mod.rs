//! The kernels' entry points, a file for each kind.

mod convert;
mod vector;
mod widen;
