//! Rows that are copied into memory once, a chunk at a time as they are first needed.

use std::slice;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Instant;

use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::copier::{Copier, Strips};
use super::in_place::InPlace;
use super::{Assembly, Effort, Job, Supply, Tap};
use crate::device::{Scattered, all_within};
use crate::plan::{Blueprint, Feed, Strip, Units};
use crate::store::Handles;
use crate::system::Region;
use crate::{Dataset, Result};

/// Rows that could be gathered where they lie are packed only after this part of an epoch, so that a
/// look at a few batches does not pay for it.
const UNPACKED_SHARE: u64 = 32;

pub struct Held {
    feed: Arc<Feed>,
    data: Dataset,
    handles: Arc<Handles>,
    /// All rows of each strip. They are only ever reached through its address.
    strips: Vec<Region>,
    units: Units,
    chunks: Box<[HeldChunk]>,
    /// How many of them are ready.
    ready: AtomicUsize,
    /// The generation that the rows are for, if they can change. Jobs read-lock it while they work.
    generation: Option<RwLock<u64>>,
    /// The supply that serves the first rows where they lie, before packing begins, and how many it
    /// has yet to serve.
    unpacked: Option<(Arc<InPlace>, AtomicU64)>,
}

#[derive(Default)]
struct HeldChunk {
    /// Until the chunk is ready, its rows belong to whoever holds `filling`.
    is_ready: AtomicBool,
    filling: Mutex<()>,
}

impl Held {
    pub fn new(feed: &Arc<Feed>, blueprint: &Blueprint, handles: &Arc<Handles>) -> Result<Self> {
        let (data, world_size) = (&blueprint.demand.data, blueprint.demand.schedule.world_size);
        let (is_resident, units) = (blueprint.demand.is_resident, feed.units(data));
        let strips = feed
            .strips
            .iter()
            .map(|strip| Region::new(strip.row_bytes * data.distinct_rows() as usize));
        let unpacked = || {
            (
                Arc::new(InPlace::new(&feed.loads, data, handles)),
                AtomicU64::new(data.distinct_rows() / world_size / UNPACKED_SHARE),
            )
        };
        Ok(Self {
            feed: Arc::clone(feed),
            data: data.clone(),
            handles: Arc::clone(handles),
            strips: strips.collect::<Result<_>>()?,
            chunks: (0..units.count()).map(|_| HeldChunk::default()).collect(),
            units,
            ready: AtomicUsize::new(0),
            generation: (feed.is_volatile() && !is_resident).then(RwLock::default),
            unpacked: (feed.only_packs() && !is_resident).then(unpacked),
        })
    }

    /// Whether a unit's rows have been copied.
    pub fn has(&self, unit: usize) -> bool {
        self.chunks[unit].is_ready.load(Acquire)
    }

    /// Forgets rows that were copied for another generation.
    fn enter(&self, generation: u64) -> Option<RwLockReadGuard<'_, u64>> {
        let lock = self.generation.as_ref()?;
        if let Some(current) = Some(lock.read()).filter(|current| **current == generation) {
            return Some(current);
        }
        let mut current = lock.write();
        if std::mem::replace(&mut *current, generation) != generation {
            self.chunks.iter().for_each(|chunk| chunk.is_ready.store(false, Relaxed));
            self.ready.store(0, Relaxed);
        }
        Some(RwLockWriteGuard::downgrade(current))
    }

    /// Makes the chunks of these rows ready. Threads that need the same ones share the work.
    fn ensure(&self, rows: &[u64], copier: &mut Copier, effort: &mut Effort) -> Result<()> {
        for waits in [false, true] {
            let mut is_complete = true;
            for &row in rows {
                let number = self.units.find(row);
                let chunk = &self.chunks[number];
                if chunk.is_ready.load(Acquire) {
                    continue;
                }
                let start = Instant::now();
                let filling =
                    if waits { Some(chunk.filling.lock()) } else { chunk.filling.try_lock() };
                effort.idle += start.elapsed();
                is_complete &= filling.is_some();
                if filling.is_some() && !chunk.is_ready.load(Acquire) {
                    let rows = self.units.rows(number);
                    let first = rows.start;
                    let own = |(region, strip): (&Region, &Strip)| {
                        let (start, len) = (
                            first as usize * strip.row_bytes,
                            (rows.end - first) as usize * strip.row_bytes,
                        );
                        // SAFETY: the chunk's rows lie within the region. They are not ready, so nobody
                        // reads them, and this thread has the lock for writing them.
                        unsafe { slice::from_raw_parts_mut(region.address().add(start), len) }
                    };
                    let mut strips =
                        Strips::from_iter(self.strips.iter().zip(&self.feed.strips).map(own));
                    copier.fill(rows, &mut strips, |_| false, effort)?;
                    chunk.is_ready.store(true, Release);
                    self.ready.fetch_add(1, Release);
                }
            }
            if is_complete {
                break;
            }
        }
        Ok(())
    }
}

impl Supply for Held {
    fn tap(self: Arc<Self>) -> Result<Box<dyn Tap>> {
        Ok(Box::new(HeldTap {
            copier: Copier::new(&self.feed, &self.data, &self.handles)?,
            unpacked: self
                .unpacked
                .as_ref()
                .map(|(in_place, _)| Arc::clone(in_place).tap())
                .transpose()?,
            supply: self,
        }))
    }
}

struct HeldTap {
    supply: Arc<Held>,
    copier: Copier,
    unpacked: Option<Box<dyn Tap>>,
}

impl Tap for HeldTap {
    fn give(&mut self, job: &Job, assembly: &mut Assembly, effort: &mut Effort) -> Result<()> {
        let held = &*self.supply;
        if let Some((tap, (_, left))) = self.unpacked.as_mut().zip(held.unpacked.as_ref()) {
            let less = |left: u64| (left > 0).then(|| left.saturating_sub(job.step.rows as u64));
            if left.fetch_update(Relaxed, Relaxed, less).is_ok() {
                return tap.give(job, assembly, effort);
            }
            self.unpacked = None;
        }
        let _generation = held.enter(job.cancel.generation());
        assert!(all_within(job.numbers, 0, held.data.distinct_rows() - 1));
        if held.ready.load(Acquire) < held.chunks.len() {
            self.copier.input.cancel = job.cancel.clone();
            held.ensure(job.numbers, &mut self.copier, effort)?;
        }
        for (region, strip) in held.strips.iter().zip(&held.feed.strips) {
            let base = region.address().expose_provenance();
            // SAFETY: the rows are in range, and their chunks stay ready while the generation is locked.
            let from =
                unsafe { Scattered::new(base, strip.row_bytes, job.numbers, strip.row_bytes) };
            assembly.put(strip, from, 0, job.numbers)?;
        }
        Ok(())
    }
}
