//! Which row comes when: pure functions, with no I/O.
//!
//! Users' results depend on these, so what they compute never changes between releases.
//!
//! `steps` deals an epoch's *positions* out to steps and ranks. Positions go to the lanes in rotation,
//! and a lane's *turn* counts the positions that it has had. `epoch` says which piece, or [`Cut`], a
//! lane has at each turn. From that, `sequence` gives a batch's row numbers, and `cuts` gives the
//! pieces in the order in which they must be read. docs/shuffling.md explains lanes and pieces.

mod buckets;
mod chunks;
mod cuts;
mod dealer;
mod draws;
mod epoch;
mod keys;
mod lanes;
mod permute;
mod sequence;
mod settings;
mod steps;
mod terrain;

pub(crate) use buckets::{Buckets, RowNumbers};
pub(crate) use chunks::{CHUNKS_PER_LANE, ChunkGrid, ChunkLayout};
pub(crate) use cuts::Cuts;
pub(crate) use draws::{DrawMark, FRACTION_BITS, Lottery, Stratum};
pub(crate) use epoch::EpochOrder;
pub(crate) use gpufeed_kernels::order::{Cut, below, derive};
pub(crate) use keys::EpochKey;
pub(crate) use permute::Tabled;
pub(crate) use sequence::Sequence;
pub(crate) use settings::Order;
pub use settings::Shuffle;
#[cfg(feature = "cuda")]
pub(crate) use steps::gcd;
pub(crate) use steps::{Cursor, Schedule, Step};
pub(crate) use terrain::Terrain;
