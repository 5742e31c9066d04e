//! The loader. In the order of a batch:
//!
//! 1. `setup` makes a plan of the settings, and a `loader` of the plan.
//! 2. The consumer asks the `loader` for the batch at its `place`.
//! 3. `prefetch` has sent that step to a thread as a ticket, with memory from `buffers`. The thread
//!    fills it, through the user's `map` if there is one.
//! 4. Tickets come back in any order, errors included, and the consumer gets a batch from `delivery`.
//! 5. `timing` counts how long each stage took.
//!
//! The consumer drives all of it: a new ticket goes out only when it takes a batch. `overlap` and
//! `stats` are users of a loader.

mod batches;
mod binding;
mod buffers;
mod delivery;
mod loader;
mod map;
#[allow(unsafe_code)]
pub mod overlap;
mod place;
mod prefetch;
mod setup;
mod stats;
mod timing;

pub use batches::Batches;
#[cfg(feature = "cuda")]
pub use delivery::CudaView;
pub use delivery::{Batch, Column, Pending, Target};
pub use loader::Loader;
pub use map::HostBatch;
pub use place::{Bookmark, Checkpoint};
pub use setup::LoaderBuilder;
#[cfg(feature = "cuda")]
pub use setup::kernel_listings;
pub use stats::{Per, Stats};
pub use timing::{Network, Report, Stage, StageTimes};
