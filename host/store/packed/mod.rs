//! Reading data that can be decoded only forwards, such as a gzip file or a Parquet column chunk.
//!
//! A format describes such data with the traits in `data`, and its decoder reads a `stream`. `blocks`
//! then gives any block of it. `inflated` uses all three to show compressed bytes as a plain blob.

pub mod blocks;
pub mod data;
#[cfg(feature = "compressed")]
pub mod inflated;
mod parking;
pub mod stream;
