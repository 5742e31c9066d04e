//! The library on the CPU device, through its public interface.

mod batches;
mod files;
mod io;
mod order;
mod ranks;
mod resume;
mod sources;
mod stats;
mod subsets;
#[path = "../support/mod.rs"]
mod support;
mod transforms;
