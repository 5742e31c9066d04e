//! Everything that is decided before the first row is read: threads, I/O, supplies and memory.
//!
//! A [`Blueprint`] is a pure function of a [`Demand`] and the [`Facts`] of a machine. It opens
//! nothing, and gives a reason for each choice.

mod access;
mod blueprint;
mod chunks;
mod decoding;
mod demand;
mod feed;
mod limit;
mod lists;
mod mapped;
#[allow(clippy::module_inception)]
mod plan;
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
pub(crate) use blueprint::{Blueprint, MAX_THREADS};
pub(crate) use decoding::{Decoding, OWN_DECODING_BYTES, ROWS_PER_HELPER, Shoot};
pub(crate) use demand::{Demand, Facts, FirstHalf, Given};
pub use feed::SupplyKind;
pub(crate) use feed::{Feed, Load, PART_ROWS, Strip};
pub(crate) use limit::HostLimit;
pub(crate) use lists::ListLoad;
pub use plan::{ColumnPlan, Plan};
pub(crate) use provision::Provision;
pub(crate) use reading::{ColumnReading, Visiting};
pub(crate) use ring::is_stacked_apart;
pub(crate) use units::Units;
pub(crate) use window::WindowSize;
