//! From a loader's parts to the one kernel that makes all of them, with no call to the driver.
//!
//! Each part, or each concat, becomes a task. Tasks that differ only in their numbers are of one
//! variant, and share its code. That is a *walker* from kernels/, which finds each thread's
//! elements and has marked *holes* in it. The *steps*, which each do one thing to one element, are
//! spliced into those.

mod augmented;
mod flat;
mod formula;
mod fragment;
mod image;
mod listing;
mod lists;
mod matrix;
mod tables;
mod task;

pub use listing::{ENTRY, Listing};
pub use task::FusedPart;
