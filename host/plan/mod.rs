//! Everything that is decided before the first row is read: threads, I/O, supplies and memory.
//!
//! A [`Blueprint`] is a pure function of a [`Demand`] and the [`Facts`] of a machine. It opens
//! nothing, and gives a reason for each choice. Begin with `planning`, which makes the choices in turn:
//!
//! 1. `circumstances`: how each file is read, which is its `access`.
//! 2. `supplies`: which supply each track gets. A `feed` is what one supply serves.
//! 3. `window`, `provision`, `decoding` and `lists`: the memory that those need, which `tally` adds up.
//! 4. `ring`: how many batches are ahead, within the `limit`.
//!
//! `resident` and `mapped` plan the two kinds of loader that have another loader within them.

mod access;
mod blueprint;
mod chunks;
mod circumstances;
mod decoding;
mod demand;
mod feed;
mod limit;
mod lists;
mod mapped;
#[allow(clippy::module_inception)]
mod plan;
mod planning;
mod provision;
mod reading;
mod refusal;
mod resident;
mod ring;
mod supplies;
mod tally;
#[cfg(test)]
mod tests;
mod units;
mod window;

pub use access::{Access, Io};
pub(crate) use blueprint::Blueprint;
pub(crate) use decoding::{Decoding, OWN_DECODING_BYTES, ROWS_PER_HELPER, Shoot};
pub(crate) use demand::{Demand, Facts, FirstHalf, Given};
pub use feed::SupplyKind;
pub(crate) use feed::{Feed, Load, PART_ROWS, Strip};
pub(crate) use limit::HostLimit;
pub(crate) use lists::ListLoad;
pub use plan::{ColumnPlan, Plan};
pub(crate) use planning::MAX_THREADS;
pub(crate) use provision::Provision;
pub(crate) use reading::{ColumnReading, Visiting};
pub(crate) use ring::is_stacked_apart;
pub(crate) use units::Units;
pub(crate) use window::WindowSize;
