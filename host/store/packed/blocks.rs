//! Data that can be decoded only forwards, as blocks that can be asked for in any order.
//!
//! Decoders are parked between requests, and recent blocks are kept. So reading forwards decodes each
//! block once, as does moving about within a short reach. Any other order is slow, and still right.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use parking_lot::{Condvar, Mutex, RwLock};

use super::data::{PackedData, PackedId, UNPACKED_BYTES, Unpacked};
use super::parking::{Parked, Parking};
use crate::Result;
use crate::store::patience::PATIENCE;
use crate::store::requests::depot::Depot;

/// What a plan allows a [`BlockCache`].
#[derive(Clone, Copy, Debug, Default)]
pub struct CacheRoom {
    pub block_bytes: u64,
    pub decoder_bytes: u64,
    /// Blocks this far before a wanted one will be wanted too, so they are kept and not passed over.
    pub reach_rows: u64,
    pub reach_bytes: u64,
    /// How many readers can be at different places of one packed stretch.
    pub sharers: u64,
    /// Whether a stretch that is well within the reach is decoded whole at its first use. A reader
    /// that moves about among many short ones would otherwise need a decoder for each.
    pub finishes_short: bool,
}

#[derive(Default)]
struct KeptBlocks {
    /// Each block is kept with the time of its last use.
    blocks: HashMap<(PackedId, u64), (Arc<Unpacked>, AtomicU64)>,
    bytes: usize,
}

#[derive(Default)]
pub struct BlockCache {
    room: CacheRoom,
    kept: RwLock<KeptBlocks>,
    parking: Mutex<Parking>,
    vacated: Condvar,
    /// The count of the blocks that have been decoded serves as the time.
    clock: AtomicU64,
}

/// The right to decode one stretch.
struct Occupancy<'a>(&'a BlockCache, PackedId);

impl Drop for Occupancy<'_> {
    fn drop(&mut self) {
        self.0.parking.lock().busy.remove(&self.1);
        self.0.vacated.notify_all();
    }
}

impl BlockCache {
    pub fn new(room: CacheRoom) -> Self {
        Self { room, ..Self::default() }
    }

    /// Returns the block of this number, which is empty if the data ends before it.
    pub fn get(
        &self,
        data: &dyn PackedData,
        number: u64,
        depot: &Arc<Depot>,
    ) -> Result<Arc<Unpacked>> {
        let id = data.id();
        let _occupancy = loop {
            if let Some(block) = self.find(id, number) {
                return Ok(block);
            }
            let mut parking = self.parking.lock();
            if parking.busy.insert(id) {
                break Occupancy(self, id);
            }
            self.vacated.wait_for(&mut parking, PATIENCE);
            drop(parking);
            depot.check()?;
        };
        if let Some(block) = self.find(id, number).or_else(|| self.revive(id, number)) {
            return Ok(block);
        }
        let reach = match data.block_rows() {
            Some(rows) => self.room.reach_rows.div_ceil(rows),
            None => self.room.reach_bytes.div_ceil(UNPACKED_BYTES as u64),
        };
        let nearest = self.parking.lock().unpark(id, number, reach, self.room.sharers);
        let (mut unpacker, mut next) = match nearest {
            Some(Parked { unpacker: Some(unpacker), next, last, .. }) => {
                if next < number && number - next <= reach {
                    self.keep(id, next - 1, &last);
                }
                (unpacker, next)
            }
            _ => (data.unpacker(depot)?, 0),
        };
        let is_short = self.room.finishes_short && data.blocks() <= reach / 2;
        let mut wanted = None;
        loop {
            depot.check()?;
            if number.saturating_sub(next) > reach {
                next += unpacker.skip(number - next - reach)?;
                continue;
            }
            let last = Arc::new(unpacker.next()?);
            self.keep(id, next, &last);
            wanted = wanted.or_else(|| (next == number).then(|| Arc::clone(&last)));
            next += 1;
            if next > number && !is_short || last.is_last {
                let unpacker = (!last.is_last).then_some(unpacker);
                let bytes = unpacker
                    .as_ref()
                    .map_or(last.bytes(), |_| data.decoder_bytes() + UNPACKED_BYTES);
                let (used, user) = (self.now(), thread::current().id());
                let parked = Parked { unpacker, next, last, bytes, used, user };
                self.parking.lock().park(id, parked, self.room.decoder_bytes as usize);
                return Ok(wanted.unwrap_or_default());
            }
        }
    }

    pub fn now(&self) -> u64 {
        self.clock.load(Relaxed)
    }

    /// Says that the reader which this thread has worked for, from the time `since` on, goes elsewhere.
    /// Its decoders are then the first to go if room is short, since their age alone would not tell
    /// them from those of a reader that pauses.
    pub fn leave(&self, since: u64) {
        self.parking.lock().abandon(thread::current().id(), since);
    }

    fn find(&self, id: PackedId, number: u64) -> Option<Arc<Unpacked>> {
        let kept = self.kept.read();
        let (block, used) = kept.blocks.get(&(id, number))?;
        used.store(self.clock.load(Relaxed), Relaxed);
        Some(Arc::clone(block))
    }

    /// Takes a block back from the decoder that made it last.
    fn revive(&self, id: PackedId, number: u64) -> Option<Arc<Unpacked>> {
        let block = self.parking.lock().last_block(id, number, self.now())?;
        self.keep(id, number, &block);
        Some(block)
    }

    fn keep(&self, id: PackedId, number: u64, block: &Arc<Unpacked>) {
        let (now, kept) = (self.clock.fetch_add(1, Relaxed) + 1, &mut *self.kept.write());
        let old = kept.blocks.insert((id, number), (Arc::clone(block), now.into()));
        kept.bytes = kept.bytes + block.bytes() - old.map_or(0, |(old, _)| old.bytes());
        if kept.bytes as u64 <= self.room.block_bytes {
            return;
        }
        // Finding the oldest takes a pass over all, so it frees several.
        let ages = kept.blocks.iter().map(|(&key, (_, used))| (used.load(Relaxed), key));
        let mut ages = Vec::from_iter(ages);
        ages.sort_unstable_by_key(|&(used, _)| used);
        for (_, key) in ages {
            if kept.bytes as u64 <= self.room.block_bytes / 16 * 15 {
                break;
            }
            kept.bytes -= kept.blocks.remove(&key).map_or(0, |(old, _)| old.bytes());
        }
    }
}

#[cfg(test)]
mod tests;
