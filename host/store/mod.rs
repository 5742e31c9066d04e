//! Where bytes are, and the ways of getting them.
//!
//! A [`Blob`] is the seam. Formats parse headers through a [`BlobReader`], decoders borrow bytes from
//! an [`Input`], and a [`FetchPool`] reads ahead of them.

mod blob;
mod cancel;
mod fetch;
mod fetcher;
mod file;
mod handles;
mod input;
mod lookout;
mod loose;
#[allow(unsafe_code)]
mod mapping;
mod memory;
mod open;
pub mod paths;
mod pattern;
mod reader;
#[cfg(feature = "arrow")]
mod stitched;
mod transfer;
#[allow(unsafe_code)]
mod uring;

#[cfg(any(test, feature = "tfrecord"))]
pub use blob::Handle;
#[cfg(test)]
pub use blob::Identity;
pub use blob::{Blob, Medium, Visits};
pub use cancel::{Cancel, Canceller};
pub use fetch::{Fetch, GAP_BYTES};
pub use fetcher::FetchPool;
pub use handles::Handles;
pub use input::{CHUNK_BYTES, Input};
pub use lookout::{Lookout, Mark};
pub use loose::LooseFile;
pub use memory::{in_memory, of_values};
pub use open::open;
pub use pattern::expand;
pub use reader::BlobReader;
#[cfg(feature = "arrow")]
pub use stitched::stitched;
pub use transfer::{Manner, NARROW_BYTES, Way, takes_direct_reads};
