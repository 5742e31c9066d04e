//! From bytes to segments of rows: a module for each format.
//!
//! A [`Segment`] is the seam. A format parses a [`Blob`](crate::store::Blob)'s headers, and says
//! either where the rows lie or how to decode them.
//!
//! | folder | job |
//! | --- | --- |
//! | `formats` | recognises files, and parses each format |
//! | `folders`, `photos` | find the files of a dataset that is a folder, and those of images |
//! | `decode` | has the segments and conversions that several formats share |
//! | `columns` | puts segments together into the columns that the user asked for |

mod advice;
mod asked;
mod columns;
mod decode;
pub(crate) mod folders;
mod foreign;
pub(crate) mod formats;
mod forward;
mod options;
pub(crate) mod photos;
mod segment;

pub use advice::OR_RAGGED;
pub(crate) use columns::chunking::Chunking;
pub(crate) use columns::listed::FlatLists;
pub(crate) use columns::packing::{LABELS, PackRole, Packing};
pub(crate) use columns::stored::{Segments, Stored};
pub(crate) use columns::table::{Heeded, Skipped, Table, absent_column};
pub use decode::Number;
pub use folders::converted::{CONVERTED_VERSION, SUMMARY_FILE, check_converted};
pub use folders::file_names::NAMES_FILE;
pub use folders::hugging_face::{saved_files, saved_splits};
pub use foreign::Source;
pub(crate) use foreign::columns_of;
pub(crate) use forward::forwarded;
pub use options::OpenOptions;
pub(crate) use segment::{Blobs, Documents, Encoded, Extents, Items, Origin, Run, Segment};
