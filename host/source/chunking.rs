//! How rows are stored, where they cannot be read one by one.

use crate::store::Blob;

/// Of a segment whose rows are cheap to read only in long runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunking {
    /// The rows of each of its chunks but the last.
    pub rows: u64,
    /// The memory that stays taken while a reader is within a chunk.
    pub decoder_bytes: u64,
    /// Whether a chunk is decoded forwards from its start, by a decoder that is kept between reads.
    /// Otherwise each read decodes all of the chunks that it touches, as h5py and Zarr do.
    pub is_forward: bool,
}

impl Chunking {
    /// For a segment that is one chunk if any of its blobs is compressed.
    pub fn of_blobs<'a>(rows: u64, blobs: impl Iterator<Item = &'a dyn Blob>) -> Option<Self> {
        let each = blobs.filter_map(|blob| Some(blob.compressed()?.decoder_bytes as u64));
        let decoder_bytes = each.reduce(u64::saturating_add)?;
        Some(Self { rows: rows.max(1), decoder_bytes, is_forward: true })
    }
}
