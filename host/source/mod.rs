//! From bytes to segments of rows: a module for each format.
//!
//! A [`Segment`] is the seam. A format parses a [`Blob`](crate::store::Blob)'s headers, and says
//! either where the rows lie or how to decode them.

mod advice;
mod arrange;
mod asked;
mod chunking;
#[cfg(feature = "arrow")]
mod classes;
mod converted;
mod decode;
mod file_names;
pub(crate) mod folder;
mod foreign;
pub(crate) mod formats;
#[cfg(feature = "parquet")]
pub(crate) mod hive;
mod hugging_face;
#[cfg(feature = "arrow")]
mod image_paths;
mod listed;
mod options;
mod packing;
mod parquet_folder;
pub(crate) mod photos;
mod review;
mod segment;
mod stored;
mod table;
mod vocabulary;

pub use advice::OR_RAGGED;
pub(crate) use chunking::Chunking;
pub use converted::{CONVERTED_VERSION, SUMMARY_FILE, check_converted};
pub use decode::Number;
pub use file_names::NAMES_FILE;
pub use foreign::Source;
pub(crate) use foreign::columns_of;
pub use hugging_face::{saved_files, saved_splits};
pub(crate) use listed::FlatLists;
pub use options::OpenOptions;
pub(crate) use packing::{LABELS, PackRole, Packing};
pub(crate) use segment::{Blobs, Documents, Encoded, Extents, Items, Origin, Run, Segment};
pub(crate) use stored::{Segments, Stored};
pub(crate) use table::{Heeded, Skipped, Table, absent_column};
