//! The decoders that wait, between reads, where their readers left them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::thread::ThreadId;

use super::data::{PackedId, Unpacked, Unpacker};

pub struct Parked {
    /// This is `None` after the last block.
    pub unpacker: Option<Box<dyn Unpacker>>,
    /// The number of the block that comes next.
    pub next: u64,
    /// The block before that, which a reader may still be within.
    pub last: Arc<Unpacked>,
    pub bytes: usize,
    /// When it was last used, by the cache's clock.
    pub used: u64,
    pub user: ThreadId,
}

#[derive(Default)]
pub struct Parking {
    parked: HashMap<PackedId, Vec<Parked>>,
    bytes: usize,
    /// One thread at a time decodes a stretch, since another may be about to pass what it needs.
    pub busy: HashSet<PackedId>,
}

impl Parking {
    /// Returns the block of this number, if it is the last that some decoder made.
    pub fn last_block(&mut self, id: PackedId, number: u64, now: u64) -> Option<Arc<Unpacked>> {
        let parked = self.parked.get_mut(&id)?.iter_mut().find(|it| it.next == number + 1)?;
        parked.used = now;
        Some(Arc::clone(&parked.last))
    }

    /// Marks the decoders that a thread has parked after the time `since` as the oldest.
    pub fn abandon(&mut self, user: ThreadId, since: u64) {
        let own =
            self.parked.values_mut().flatten().filter(|it| it.user == user && it.used > since);
        own.for_each(|parked| parked.used = 0);
    }

    /// Takes out the nearest decoder before a block. One that is more than `reach` blocks behind is left
    /// to its own reader, unless there are already as many decoders as `sharers`.
    pub fn unpark(
        &mut self,
        id: PackedId,
        number: u64,
        reach: u64,
        sharers: u64,
    ) -> Option<Parked> {
        let all = self.parked.get_mut(&id)?;
        let working = || all.iter().enumerate().filter(|(_, it)| it.unpacker.is_some());
        let (at, nearest) =
            working().filter(|(_, it)| it.next <= number).max_by_key(|(_, it)| it.next)?;
        if number - nearest.next > reach && (working().count() as u64) < sharers {
            return None;
        }
        self.bytes -= nearest.bytes;
        Some(all.swap_remove(at))
    }

    /// Adds a decoder, and drops the oldest if all take more than `room` bytes.
    pub fn park(&mut self, id: PackedId, parked: Parked, room: usize) {
        self.bytes += parked.bytes;
        self.parked.entry(id).or_default().push(parked);
        if self.bytes <= room {
            return;
        }
        let mut all = Vec::from_iter(
            self.parked.drain().flat_map(|(id, all)| all.into_iter().map(move |it| (id, it))),
        );
        all.sort_unstable_by_key(|(_, it)| std::cmp::Reverse(it.used));
        // Finished decoders get a quarter of the room, as their readers may be within their last blocks.
        let mut finished = 0;
        self.bytes = 0;
        for (id, parked) in all {
            finished += if parked.unpacker.is_none() { parked.bytes } else { 0 };
            let fits = self.bytes + parked.bytes <= room / 16 * 15 || self.bytes == 0;
            if fits && (parked.unpacker.is_some() || finished <= room / 4) {
                self.bytes += parked.bytes;
                self.parked.entry(id).or_default().push(parked);
            }
        }
    }
}
