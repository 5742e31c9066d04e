//! Encoded images, which are read, decoded and cut a row at a time.
//!
//! The thread that has a ticket shares its rows with the helpers, and gathers what they send back.

mod budget;
mod developer;
mod supply;

pub use supply::Photos;
