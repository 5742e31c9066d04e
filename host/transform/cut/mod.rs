//! The start of an image's chain, which the prefetch threads do before a device gets the row.
//!
//! A cut brings encoded images to one size. It also does the resizes that no kernel does: those that
//! are antialiased, and those of a random box.

mod choice;
mod cutter;
mod frame;
mod split;

pub use choice::ImageCut;
pub use cutter::Cutter;
pub use split::{Sizes, asks_for_size, split};
