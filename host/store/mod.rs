//! Where bytes are, and the ways of getting them.
//!
//! A [`Blob`] is the seam. Formats parse headers through a [`BlobReader`], decoders borrow bytes from
//! an [`Input`], and a [`FetchPool`] reads ahead of them.

// The plan and the scout speak of decoders and requests also in a build that has no use for them.
#![cfg_attr(
    not(all(feature = "buckets", feature = "compressed", feature = "parquet")),
    allow(dead_code, unused_imports)
)]

mod address;
mod blob;
mod blocks;
#[cfg(feature = "buckets")]
mod bucket;
mod cancel;
mod depot;
mod download;
mod fetch;
mod fetcher;
mod file;
mod glimpses;
mod handles;
#[cfg(feature = "compressed")]
mod inflated;
mod input;
mod listings;
mod lookout;
mod loose;
#[allow(unsafe_code)]
mod mapping;
mod memory;
#[cfg(feature = "buckets")]
mod object;
mod objects;
mod open;
mod parallel;
pub mod paths;
mod patience;
mod pattern;
mod places;
mod reader;
mod remote;
mod reserves;
mod signatures;
#[cfg(feature = "arrow")]
mod stitched;
mod stream;
mod transfer;
#[allow(unsafe_code)]
mod uring;

pub use address::is_address;
#[cfg(any(test, feature = "tfrecord"))]
pub use blob::Handle;
#[cfg(test)]
pub use blob::Identity;
pub use blob::{Blob, Compressed, Medium, Visits};
pub use blocks::{CacheRoom, PackedData, PackedId, UNPACKED_BYTES, Unpacked, Unpacker};
#[cfg(feature = "buckets")]
pub use bucket::{BucketClient, ObjectInfo, no_such_object};
pub use cancel::{Cancel, Canceller};
pub use depot::{Depot, hurried_room, requests};
pub use fetch::{Fetch, GAP_BYTES};
pub use fetcher::FetchPool;
pub use handles::Handles;
#[cfg(all(feature = "compressed", feature = "arrow"))]
pub use inflated::inflated_buffer;
#[cfg(feature = "compressed")]
pub use inflated::{Codec, inflated};
pub use input::{CHUNK_BYTES, Input};
pub use lookout::{Lookout, Mark};
pub use loose::{LooseFile, LooseObjects};
pub use memory::{copy_from, in_memory, of_values};
pub use open::{ObjectVersion, open};
pub use parallel::{in_parallel, overlapped};
pub use patience::{check_interrupt, interruptible};
pub use pattern::expand;
pub use places::{Places, read_whole};
pub use reader::BlobReader;
pub use remote::Traffic;
pub use reserves::Reserves;
#[cfg(feature = "arrow")]
pub use stitched::stitched;
pub use stream::ByteStream;
pub use transfer::{Manner, NARROW_BYTES, Way, takes_direct_reads};
