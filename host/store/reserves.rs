//! What readers of buckets and of packed data keep between their reads.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::packed::blocks::{BlockCache, CacheRoom};
use super::requests::depot::Depot;

/// This much is enough for opening a dataset and for reading one column, which both go forwards on a
/// few threads.
const SHARED_ROOM: CacheRoom = CacheRoom {
    block_bytes: 64 << 20,
    decoder_bytes: 256 << 20,
    reach_rows: 0,
    reach_bytes: 2 << 20,
    sharers: 1,
    finishes_short: false,
};

pub struct Reserves {
    pub depot: Arc<Depot>,
    pub blocks: BlockCache,
}

impl Reserves {
    pub fn new(depot: Arc<Depot>, room: CacheRoom) -> Arc<Self> {
        Arc::new(Self { depot, blocks: BlockCache::new(room) })
    }

    /// Returns the reserves that all reading outside a loader shares. They are freed when nobody holds
    /// them.
    pub fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Reserves>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock();
        shared.upgrade().unwrap_or_else(|| {
            let new = Self::new(Depot::new(0, Arc::default()), SHARED_ROOM);
            *shared = Arc::downgrade(&new);
            new
        })
    }
}
