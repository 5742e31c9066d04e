//! The file formats that are read in place.
//!
//! `list` has a [`Format`](format::Format) for each. `open` is the way in: `sniff` says what a file's
//! first bytes look like, `choose` turns that into a format or a refusal, and the format's module makes
//! the columns. `arrays`, `shards`, `tokens` and `indexing` are shared by several formats.

mod arrays;
#[cfg(feature = "arrow")]
mod arrow;
mod choose;
mod format;
mod idx;
#[cfg(any(feature = "tfrecord", feature = "webdataset"))]
mod indexing;
mod list;
mod llm_c;
mod megatron;
mod npy;
mod npy_text;
#[cfg(feature = "npz")]
mod npz;
mod open;
#[cfg(feature = "parquet")]
mod parquet;
mod raw;
mod request;
#[cfg(feature = "safetensors")]
mod safetensors;
mod shards;
mod sniff;
#[cfg(feature = "tfrecord")]
mod tfrecord;
pub mod tokens;
#[cfg(test)]
mod toy;
#[cfg(feature = "webdataset")]
mod webdataset;

#[cfg(feature = "arrow")]
pub use arrow::{ArrowTensor, arrow_dtype};
pub use list::is_column_file;
pub use open::open;
#[cfg(feature = "arrow")]
pub use open::open_arrow;
#[cfg(feature = "parquet")]
pub use parquet::{MAX_PARQUET_DEPTH, int96_nanoseconds, is_parquet_too_deep};
pub use request::Request;
pub use sniff::FileKind;
