//! Where bytes are, and the ways of getting them.
//!
//! A [`Blob`] is the seam. Formats parse headers through a [`BlobReader`], decoders borrow bytes from
//! an [`Input`], and a [`FetchPool`] reads ahead of them.
//!
//! | folder | job |
//! | --- | --- |
//! | `finding` | turns paths, patterns and addresses into blobs, and lists the stores |
//! | `kinds` | has the blobs of files, of memory and of objects |
//! | `reading` | gets their bytes, in each of the I/O modes |
//! | `packed` | reads what can be decoded only forwards |
//! | `requests` | fetches remote bytes ahead of their readers, from any store |
//! | `bucket` | is the client of S3, Google Cloud Storage, Azure and web servers |

mod blob;
#[cfg(feature = "buckets")]
mod bucket;
mod cancel;
mod finding;
mod kinds;
#[cfg(not(feature = "buckets"))]
mod no_bucket;
// The plan sizes a cache of blocks in every build, also in one that has nothing to decode.
#[cfg_attr(not(any(feature = "compressed", feature = "parquet")), allow(dead_code))]
mod packed;
mod parallel;
mod patience;
mod reading;
mod requests;
mod reserves;

#[cfg(any(test, feature = "tfrecord"))]
pub use blob::Handle;
#[cfg(test)]
pub use blob::Identity;
pub use blob::{Blob, Compressed, Medium, Visits};
pub use cancel::{Cancel, Canceller};
pub use finding::paths;
pub use finding::pattern::expand;
pub use finding::places::{Places, read_whole};
pub use finding::stores::is_address;
pub use kinds::file::open;
pub use kinds::memory::{copy_from, in_memory, of_values};
#[cfg(feature = "arrow")]
pub use kinds::stitched::stitched;
pub use packed::blocks::CacheRoom;
pub use packed::data::UNPACKED_BYTES;
#[cfg(feature = "parquet")]
pub use packed::data::{PackedData, PackedId, Unpacked, Unpacker};
#[cfg(all(feature = "compressed", feature = "arrow"))]
pub use packed::inflated::inflated_buffer;
#[cfg(feature = "compressed")]
pub use packed::inflated::{Codec, inflated};
#[cfg(feature = "parquet")]
pub use packed::stream::ByteStream;
pub use parallel::{in_parallel, overlapped};
#[cfg(any(feature = "tfrecord", feature = "webdataset"))]
pub use patience::check_interrupt;
pub use patience::interruptible;
pub use reading::fetch::{Fetch, GAP_BYTES};
pub use reading::fetcher::FetchPool;
pub use reading::handles::Handles;
pub use reading::input::{CHUNK_BYTES, Input};
pub use reading::lookout::{Lookout, Mark};
pub use reading::loose::{LooseFile, LooseObjects};
pub use reading::reader::BlobReader;
pub use reading::transfer::{Manner, NARROW_BYTES, Way, takes_direct_reads};
pub use requests::depot::Depot;
pub use requests::parcels::{hurried_room, requests};
pub use requests::remote::Traffic;
pub use requests::store::ObjectVersion;
pub use reserves::Reserves;
