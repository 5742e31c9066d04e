//! A user's function on whole batches.
//!
//! A loader that has one works in two halves, on the same threads. The first is a loader on the CPU
//! device, with no transforms but those that give rows their shape. The second takes what the
//! function makes of its batches as if that were stored.

mod function;
mod host_batch;
mod probe;
mod second_half;
mod supply;

pub use function::MapFunction;
pub use host_batch::HostBatch;
pub use second_half::second_half;
pub use supply::Mapped;
