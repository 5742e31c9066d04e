//! What a format provides of data that can be decoded only forwards: a decoder that gives numbered blocks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;

use crate::Result;
use crate::store::requests::depot::Depot;

/// A block should have about this many bytes, so that it is used while it is in the processor's cache.
pub const UNPACKED_BYTES: usize = 64 << 10;

/// Stands for one packed stretch, and is never used for another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PackedId(u64);

impl PackedId {
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// A stretch that is decoded from its start, such as a gzip file or one column of a row group.
pub trait PackedData {
    fn id(&self) -> PackedId;

    /// The rows in each block, if all have one size. The cache then measures how far back it keeps blocks
    /// in rows, which suits many narrow columns, and otherwise in bytes.
    fn block_rows(&self) -> Option<u64> {
        None
    }

    /// How many blocks it has.
    fn blocks(&self) -> u64;

    /// The memory that a decoder keeps between blocks.
    fn decoder_bytes(&self) -> usize;

    /// A decoder that stands before block 0.
    fn unpacker(&self, depot: &Arc<Depot>) -> Result<Box<dyn Unpacker>>;
}

/// A decoder. It is not used again after an error, or after its last block.
pub trait Unpacker: Send {
    fn next(&mut self) -> Result<Unpacked>;

    /// Passes over at least one and at most `blocks` blocks, and says how many.
    fn skip(&mut self, _blocks: u64) -> Result<u64> {
        self.next().map(|_| 1)
    }
}

#[derive(Default)]
pub struct Unpacked {
    pub values: Bytes,
    /// Where each row ends, if they differ in length.
    pub ends: Vec<usize>,
    pub is_last: bool,
}

impl Unpacked {
    /// The memory that it takes, with an allowance for the cache's own entry.
    pub(super) fn bytes(&self) -> usize {
        self.values.len() + size_of_val(&self.ends[..]) + 256
    }
}
