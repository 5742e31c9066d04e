//! Choosing a supply for each track.
//!
//! The `chooser` asks `holding` about the tracks that must be read or decoded, and `packing` about those
//! that lie ready. What neither of them copies is used in place, or read as it is needed.

mod chooser;
mod holding;
mod packing;

pub use chooser::Chooser;
