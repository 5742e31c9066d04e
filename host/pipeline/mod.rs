//! From an order to batches: read-ahead, prefetch threads, buffer pools and timings.
//!
//! The consumer drives it. For each batch it takes, it reserves buffers for a later step and sends
//! them to the prefetch threads as a ticket. They come back filled, in any order, with errors on
//! the same channel.

mod access;
mod batch;
mod builder;
mod checkpoint;
mod engine;
mod files;
mod loader;
mod meter;
pub mod overlap;
mod piece;
mod plan;

mod pool;
#[cfg(test)]
mod read_count;
mod reader;
mod report;
mod ring;
mod stats;
mod verdict;
mod warm;
mod window;
mod worker;

pub use access::{Access, Io};
pub use batch::{Batch, Column};
pub use builder::LoaderBuilder;
pub use checkpoint::Checkpoint;
pub use loader::{Batches, Loader};
pub use plan::{ColumnPlan, Plan};
pub use report::{Report, Stage, StageTimes};
pub use stats::{Per, Stats};
