//! The orders of a mix, a sample or a balance, whose epochs do not have each row once.
//!
//! A *lottery* divides the rows into *strata*, such as the datasets of a mix, and gives each stratum
//! a share of an epoch. `quotas` turns the shares into one epoch's counts. `weaver`, `blocks` and
//! `chunks` put those rows in order, each for its kinds of shuffle.

mod blocks;
mod chunks;
mod lottery;
mod mark;
mod quotas;
mod weaver;
mod weights;

pub use blocks::DrawnLanes;
pub use chunks::DrawnChunks;
pub use lottery::{FRACTION_BITS, Lottery, Stratum};
pub use mark::DrawMark;
pub use quotas::Quotas;
pub use weaver::Weaver;
