//! The rows of ragged columns, which are put end to end for the device to spread out.

mod reader;
mod supply;

pub use supply::ListSupply;
