//! The threads that fill batches before they are asked for.
//!
//! The `engine` starts them. On the consumer's thread, `flow` sends out a `ticket` for each step that is
//! to come. A `worker` has the supplies fill it and sends it back, and `handover` makes a batch of it.
//! `resident` stands in for the supplies when the rows stay on the GPU.

mod engine;
mod flow;
mod handover;
mod mode;
mod resident;
mod ticket;
mod worker;

pub use engine::Engine;
pub use mode::Mode;
pub use resident::Upload;
pub use worker::Worker;
