//! The chunk shuffle, for data that can be decoded only forwards or only whole.

mod grid;
mod lanes;
mod layout;
#[cfg(test)]
mod pins;
pub mod stints;
#[cfg(test)]
mod tests;

pub use grid::ChunkGrid;
pub use lanes::ChunkLanes;
pub use layout::{CHUNKS_PER_LANE, ChunkLayout};
