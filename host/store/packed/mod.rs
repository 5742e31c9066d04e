//! Reading data that can be decoded only forwards, such as a gzip file or a Parquet column chunk.

pub mod blocks;
#[cfg(feature = "compressed")]
pub mod inflated;
pub mod stream;
