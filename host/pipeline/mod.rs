//! From an order to batches: tickets, prefetch threads, buffer pools, checkpoints and timings.
//!
//! The consumer drives it. As it takes batches, it reserves memory for later steps and sends them
//! to the prefetch threads as tickets. They come back filled, in any order, with errors on the same
//! channel.

mod batch;
mod batches;
mod binding;
mod bookmark;
mod builder;
mod checkpoint;
mod engine;
mod facts;
mod fetches;
mod handover;
mod host_batch;
#[cfg(feature = "cuda")]
mod listing;
mod loader;
mod map;
mod meter;
mod mode;
mod network;
mod outline;
#[allow(unsafe_code)]
pub mod overlap;
#[allow(unsafe_code)]
mod pending;
mod pool;
mod receipts;
mod reckoning;
mod report;
mod resident;
mod second_half;
mod shelf;
mod sizes;
mod stats;
mod ticket;
mod usage;
mod verdict;
#[cfg(feature = "cuda")]
#[allow(unsafe_code)]
mod view;
mod worker;

pub use batch::{Batch, Column};
pub use batches::Batches;
pub use bookmark::Bookmark;
pub use builder::LoaderBuilder;
pub use checkpoint::Checkpoint;
pub use host_batch::HostBatch;
#[cfg(feature = "cuda")]
pub use listing::kernel_listings;
pub use loader::Loader;
pub use network::Network;
pub use pending::{Pending, Target};
pub use report::{Report, Stage, StageTimes};
pub use stats::{Per, Stats};
#[cfg(feature = "cuda")]
pub use view::CudaView;
