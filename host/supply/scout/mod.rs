//! Looking ahead in the order, so that bytes are on their way long before they are needed.
//!
//! It only ever gives hints. Whatever it misses is read when it is needed.

mod promises;
mod route;
mod supply;
mod wants;

pub use route::{Fetches, fetches};
pub use supply::Scout;
