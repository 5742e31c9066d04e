//! The memory that batches travel in, which is used again and again.
//!
//! The `pool` has the buffers of delivered columns. The `shelf` has the slots in which rows go to a GPU.

mod pool;
mod shelf;

pub use pool::{Lease, PerColumn, Pools};
pub use shelf::{Shelf, SlotLease};
