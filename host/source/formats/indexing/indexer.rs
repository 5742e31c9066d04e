//! What a format supplies to have its indexes built and kept.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::store::Blob;
use crate::{Error, Result};

/// An index as it is kept. Its format gives both parts their meaning.
pub struct IndexContents {
    /// This part is JSON.
    pub description: Vec<u8>,
    pub numbers: Vec<u64>,
}

pub trait Indexer: Sync {
    type Index: Send;

    /// An index's file begins with these eight letters and a version.
    const MAGIC: &[u8; 12];
    /// The name of an index's file ends with this.
    const ENDING: &str;

    /// Whether an index holds all that a scan finds.
    fn is_kept(&self) -> bool {
        true
    }

    /// Adds the shard's bytes to the tally as it goes, and checks it often. A compressed shard has its
    /// true length only once its end has been read.
    fn scan(&self, file: &Arc<dyn Blob>, tally: &Tally) -> Result<(Self::Index, IndexContents)>;

    /// `None` unless this is a sound index of a shard of that size.
    fn parse(contents: &IndexContents, shard_bytes: usize) -> Option<Self::Index>;
}

/// What the scanning threads share with the one that waits for them.
#[derive(Default)]
pub struct Tally {
    pub bytes: AtomicU64,
    pub stop: Arc<AtomicBool>,
    /// Whether the shards together are more than the page cache could keep for the first epoch.
    #[cfg_attr(not(feature = "tfrecord"), allow(dead_code))]
    pub beyond_memory: bool,
}

impl Tally {
    /// A compressed shard is counted when it is finished, since its plain bytes are no measure of it.
    pub fn add(&self, file: &dyn Blob, bytes: usize) {
        if file.compressed().is_none() {
            self.bytes.fetch_add(bytes as u64, Relaxed);
        }
    }

    pub fn check(&self) -> Result<()> {
        if self.stop.load(Relaxed) {
            return Err(Error::Data(
                "indexing was stopped; the shards that were finished are kept".into(),
            ));
        }
        Ok(())
    }
}
