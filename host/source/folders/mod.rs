//! Folders that are datasets, and what the files beside the data say. `open` tells the kinds apart.
//!
//! Folders of images are in [`photos`](super::photos).

pub mod converted;
pub mod file_names;
#[cfg(feature = "parquet")]
pub mod hive;
pub mod hugging_face;
mod open;
mod parquet;

pub use open::open;
