//! Data that can be decoded only forwards, as blocks that can be asked for in any order.
//!
//! Decoders are parked between requests, and recent blocks are kept. So reading forwards decodes each
//! block once, as does moving about within a short reach. Any other order is slow, and still right.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};

use bytes::Bytes;
use parking_lot::{Condvar, Mutex, RwLock};

use crate::Result;
use crate::store::patience::PATIENCE;
use crate::store::requests::depot::Depot;

/// About what a block should have, so that it is used while it is in the processor's cache.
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

/// Such as a gzip file, or one column of a row group.
pub trait PackedData {
    fn id(&self) -> PackedId;

    /// The rows in a block, if it is one of many narrow columns. Otherwise the reach goes by bytes.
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

/// It is not used again after an error, or after its last block.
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
    fn bytes(&self) -> usize {
        self.values.len() + size_of_val(&self.ends[..]) + 256
    }
}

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

struct Parked {
    /// `None` after the last block.
    unpacker: Option<Box<dyn Unpacker>>,
    /// The number of the block that comes next, and the one before that, which a reader may be within.
    next: u64,
    last: Arc<Unpacked>,
    bytes: usize,
    used: u64,
    user: ThreadId,
}

#[derive(Default)]
struct Parking {
    parked: HashMap<PackedId, Vec<Parked>>,
    bytes: usize,
    /// One thread at a time decodes a stretch, since another may be about to pass what it needs.
    busy: HashSet<PackedId>,
}

#[derive(Default)]
struct KeptBlocks {
    /// Each with the time of its last use.
    blocks: HashMap<(PackedId, u64), (Arc<Unpacked>, AtomicU64)>,
    bytes: usize,
}

#[derive(Default)]
pub struct BlockCache {
    room: CacheRoom,
    kept: RwLock<KeptBlocks>,
    parking: Mutex<Parking>,
    vacated: Condvar,
    /// Counts the blocks that have been decoded.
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

    /// The block of this number. Past the last one, it is empty.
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
        let (mut unpacker, mut next) = match self.unpark(id, number, reach) {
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
                self.park(
                    id,
                    Parked {
                        unpacker,
                        next,
                        last,
                        bytes,
                        used: self.now(),
                        user: thread::current().id(),
                    },
                );
                return Ok(wanted.unwrap_or_default());
            }
        }
    }

    pub fn now(&self) -> u64 {
        self.clock.load(Relaxed)
    }

    /// The reader that this thread has worked for `since` then goes elsewhere. Its decoders are the first
    /// to go if room is short, since their age would not tell them from those of a reader that pauses.
    pub fn leave(&self, since: u64) {
        let (user, parking) = (thread::current().id(), &mut *self.parking.lock());
        let own =
            parking.parked.values_mut().flatten().filter(|it| it.user == user && it.used > since);
        own.for_each(|parked| parked.used = 0);
    }

    fn find(&self, id: PackedId, number: u64) -> Option<Arc<Unpacked>> {
        let kept = self.kept.read();
        let (block, used) = kept.blocks.get(&(id, number))?;
        used.store(self.clock.load(Relaxed), Relaxed);
        Some(Arc::clone(block))
    }

    /// Takes a block back from the decoder that made it last.
    fn revive(&self, id: PackedId, number: u64) -> Option<Arc<Unpacked>> {
        let mut parking = self.parking.lock();
        let parked = parking.parked.get_mut(&id)?.iter_mut().find(|it| it.next == number + 1)?;
        parked.used = self.clock.load(Relaxed);
        let block = Arc::clone(&parked.last);
        drop(parking);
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

    /// The nearest decoder before a block. One that is far behind is left to its own reader, unless
    /// there are as many as there can be readers.
    fn unpark(&self, id: PackedId, number: u64, reach: u64) -> Option<Parked> {
        let parking = &mut *self.parking.lock();
        let all = parking.parked.get_mut(&id)?;
        let working = || all.iter().enumerate().filter(|(_, it)| it.unpacker.is_some());
        let (at, nearest) =
            working().filter(|(_, it)| it.next <= number).max_by_key(|(_, it)| it.next)?;
        if number - nearest.next > reach && (working().count() as u64) < self.room.sharers {
            return None;
        }
        parking.bytes -= nearest.bytes;
        Some(all.swap_remove(at))
    }

    fn park(&self, id: PackedId, parked: Parked) {
        let parking = &mut *self.parking.lock();
        parking.bytes += parked.bytes;
        parking.parked.entry(id).or_default().push(parked);
        if parking.bytes as u64 <= self.room.decoder_bytes {
            return;
        }
        // Finished decoders go first, but for the latest, whose readers may be within their last blocks.
        let mut all = Vec::from_iter(
            parking.parked.drain().flat_map(|(id, all)| all.into_iter().map(move |it| (id, it))),
        );
        all.sort_unstable_by_key(|(_, it)| std::cmp::Reverse(it.used));
        let (room, mut finished) = (self.room.decoder_bytes as usize, 0);
        parking.bytes = 0;
        for (id, parked) in all {
            finished += if parked.unpacker.is_none() { parked.bytes } else { 0 };
            let fits = parking.bytes + parked.bytes <= room / 16 * 15 || parking.bytes == 0;
            if fits && (parked.unpacker.is_some() || finished <= room / 4) {
                parking.bytes += parked.bytes;
                parking.parked.entry(id).or_default().push(parked);
            }
        }
    }
}

#[cfg(test)]
mod tests;
