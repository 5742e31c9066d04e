//! Where a loader's time goes.
//!
//! The `meter` counts for the prefetch threads, and the `receipts` for the consumer. The `reckoning` makes a
//! `report` of both, whose `verdict` says in words what limits the run, with the help of `usage`.

mod meter;
mod network;
mod receipts;
mod reckoning;
mod report;
mod usage;
mod verdict;

pub use meter::Meter;
pub use network::Network;
pub use receipts::Receipts;
pub use reckoning::reckon;
pub use report::{Report, Stage, StageTimes};
