//! The file formats that are read in place.

mod arrays;
#[cfg(feature = "arrow")]
mod arrow;
mod choose;
mod idx;
#[cfg(any(feature = "tfrecord", feature = "webdataset"))]
mod indexing;
mod megatron;
mod npy;
mod npy_text;
#[cfg(feature = "npz")]
mod npz;
mod open;
#[cfg(feature = "parquet")]
mod parquet;
mod request;
#[cfg(feature = "safetensors")]
mod safetensors;
mod shards;
mod sniff;
#[cfg(feature = "tfrecord")]
mod tfrecord;
pub mod tokens;
#[cfg(feature = "webdataset")]
mod webdataset;

#[cfg(feature = "arrow")]
pub use arrow::{ArrowTensor, arrow_dtype};
pub use open::open;
#[cfg(feature = "arrow")]
pub use open::open_arrow;
#[cfg(feature = "parquet")]
pub use parquet::{MAX_PARQUET_DEPTH, int96_nanoseconds, is_parquet_too_deep};
pub use request::Request;
pub use sniff::FileKind;
