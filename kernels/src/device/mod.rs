//! The kernels' entry points, a file for each kind.

mod convert;
mod image;
mod one_hot;
mod program;
mod step;
mod targets;
mod vector;
mod widen;
