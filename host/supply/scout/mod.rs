//! Looking ahead in the order, so that bytes are on their way long before they are needed.
//!
//! It only ever gives hints. Whatever it misses is read when it is needed.
//!
//! The `route` goes through an epoch a leg at a time, which is one piece or one step. For each leg it
//! lists the bytes that it `wants` of each `quarry`, and `promises` marks those that a decoder has been
//! sent already. The `supply` hands them to the depot, and `fetches` only counts them.

mod fetches;
mod promises;
mod quarry;
mod route;
mod supply;
mod wants;

pub use fetches::{Fetches, fetches};
pub use supply::Scout;
