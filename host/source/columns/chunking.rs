//! How rows are stored, where they cannot be read one by one.

use crate::store::Blob;

/// Describes a segment whose rows are cheap to read only in long runs.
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
    /// A segment is one chunk if any of its blobs is compressed, and otherwise has none.
    pub fn of_blobs<'a>(rows: u64, blobs: impl Iterator<Item = &'a dyn Blob>) -> Option<Self> {
        let each = blobs.filter_map(|blob| Some(blob.compressed()?.decoder_bytes as u64));
        let decoder_bytes = each.reduce(u64::saturating_add)?;
        Some(Self { rows: rows.max(1), decoder_bytes, is_forward: true })
    }

    /// Combines the chunks of parts that are read one after another, and so need one decoder at a time.
    pub fn widest(all: impl Iterator<Item = Self>) -> Option<Self> {
        all.reduce(|a, b| Self { decoder_bytes: a.decoder_bytes.max(b.decoder_bytes), ..a.with(b) })
    }

    /// Combines the chunks of parts that are read side by side, and so need all their decoders at once.
    pub fn together(all: impl Iterator<Item = Self>) -> Option<Self> {
        all.reduce(Self::with)
    }

    fn with(self, other: Self) -> Self {
        Self {
            rows: self.rows.max(other.rows),
            decoder_bytes: self.decoder_bytes.saturating_add(other.decoder_bytes),
            is_forward: self.is_forward || other.is_forward,
        }
    }

    /// Gives the chunks of a view that makes `rows` new rows of every `of` of these.
    pub fn scaled(self, rows: u64, of: u64) -> Self {
        let scaled = (u128::from(self.rows) * u128::from(rows)).div_ceil(of.max(1).into());
        Self { rows: scaled.clamp(1, u64::MAX.into()) as u64, ..self }
    }

    /// Whether cutting a read in two decodes a chunk twice.
    pub fn is_indivisible(chunking: Option<Self>) -> bool {
        chunking.is_some_and(|it| !it.is_forward)
    }
}
