//! Which row comes when: pure functions, with no I/O.
//!
//! Users' results depend on these, so what they compute never changes between releases.

mod buckets;
mod chunk_lanes;
#[cfg(test)]
mod chunk_pins;
#[cfg(test)]
mod chunk_tests;
mod cuts;
mod dealer;
mod drawn_chunks;
mod drawn_lanes;
mod epoch;
mod grid;
mod keys;
mod lanes;
mod layout;
mod lottery;
mod mark;
mod quotas;
mod sequence;
mod settings;
mod short;
mod steps;
mod stints;
mod tabled;
mod walkers;
mod weaver;
mod weights;

pub(crate) use buckets::{Buckets, RowNumbers};
pub(crate) use cuts::Cuts;
#[cfg(feature = "cuda")]
pub(crate) use drawn_lanes::gcd;
pub(crate) use epoch::EpochOrder;
pub(crate) use gpufeed_kernels::order::{Cut, below, derive};
pub(crate) use grid::ChunkGrid;
pub(crate) use keys::EpochKey;
pub(crate) use layout::{CHUNKS_PER_LANE, ChunkLayout, Terrain};
pub(crate) use lottery::{FRACTION_BITS, Lottery, Stratum};
pub(crate) use mark::DrawMark;
pub(crate) use sequence::Sequence;
pub(crate) use settings::Order;
pub use settings::Shuffle;
pub(crate) use steps::{Cursor, Schedule, Step};
pub(crate) use tabled::Tabled;
