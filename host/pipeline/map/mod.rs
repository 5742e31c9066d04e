//! A user's function on whole batches.
//!
//! A loader that has one works in two halves, on the same threads. The first is a loader on the CPU
//! device, with no transforms but those that give rows their shape. The second takes what the
//! function makes of its batches as if that were stored.

mod function;
mod probe;
mod supply;

pub use function::MapFunction;
pub use probe::Probe;
pub use supply::Mapped;
