//! Encoded images, which are read, decoded and cut a row at a time.
//!
//! The thread that has a ticket shares its rows with the helpers, and gathers what they send back.

mod budget;
mod developer;
mod file;
mod sizes;
mod supply;

pub use sizes::sizes_of;
pub use supply::Photos;
