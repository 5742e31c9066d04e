//! The threads and the memory that encoded images take.

use std::sync::Arc;

use super::ring::Ring;
use super::{Demand, HostLimit};
use crate::dataset::Album;
use crate::store::{CHUNK_BYTES, Input};
use crate::text::size;
use crate::transform::{ImageCut, portions};
use crate::{Error, Result};

/// Decoding costs so much more than gathering that it gets more threads by default.
pub const DECODING_THREADS: usize = 32;
/// What a thread may keep for a file and its pixels without asking. It serves about a megapixel.
pub const OWN_DECODING_BYTES: usize = 6 << 20;
/// The memory that decodes an image with the most pixels allowed.
const LARGEST_BYTES: u64 = 3 << 30;
/// What keeping a row takes beside its pixels.
const KEPT_ROW_BYTES: u64 = 48;
/// The rows that are out for each helper: one in its hands, and the others waiting for it.
pub const ROWS_PER_HELPER: usize = 3;

/// An album, with the number and the cut of each column that shows it.
#[derive(Clone)]
pub struct Shoot {
    pub album: Album,
    pub views: Vec<(usize, Arc<ImageCut>)>,
}

impl Shoot {
    /// The bytes of one row of all its views, laid end to end.
    pub fn row_bytes(&self) -> usize {
        self.views.iter().map(|(_, cut)| cut.output.row_bytes()).sum()
    }
}

#[derive(Clone, Default)]
pub struct Decoding {
    pub shoots: Vec<Shoot>,
    /// The threads that take no tickets, and decode rows for those that do.
    pub helpers: usize,
    /// What all threads together may take beyond their own, for large images.
    pub shared_bytes: u64,
    /// The limit that decides that, for the refusal of an image that needs more.
    pub limit: HostLimit,
}

impl Decoding {
    pub fn new(demand: &Demand) -> Self {
        let parts = portions(&demand.recipes);
        let view = |&column: &usize| {
            (column, Arc::clone(parts[column].1.cut.as_ref().expect("an encoded column has a cut")))
        };
        let shoot = |album: Album| Shoot { views: album.columns.iter().map(view).collect(), album };
        Self { shoots: demand.data.albums().into_iter().map(shoot).collect(), ..Self::default() }
    }

    pub fn is_needed(&self) -> bool {
        !self.shoots.is_empty()
    }

    /// The bytes of one row of all decoded columns.
    pub fn row_bytes(&self) -> u64 {
        self.shoots.iter().map(|shoot| shoot.row_bytes() as u64).sum()
    }

    pub fn widest_row(&self) -> usize {
        self.shoots.iter().map(Shoot::row_bytes).max().unwrap_or(0)
    }

    pub fn thread_bytes(&self) -> u64 {
        // A record is read whole to find its image, before the image's size is known.
        let segments = self.shoots.iter().flat_map(|shoot| shoot.album.stored.segments.iter());
        let room = segments.map(|segment| segment.least_room()).fold(CHUNK_BYTES, usize::max);
        let own = OWN_DECODING_BYTES + Input::scratch_bytes(room);
        if self.is_needed() { (own + (1 + ROWS_PER_HELPER) * self.widest_row()) as u64 } else { 0 }
    }

    /// Takes the decoders' share of the memory that is `spare` when there is one thread, and leaves
    /// the rest for batches. Returns how many of `threads` that share allows.
    pub fn reserve(&mut self, threads: usize, spare: u64, limit: HostLimit) -> usize {
        if !self.is_needed() {
            return threads;
        }
        let threads = threads.min(1 + (spare / 4 / self.thread_bytes()) as usize);
        let left = spare - (threads - 1) as u64 * self.thread_bytes();
        self.shared_bytes = (left / 4 * 3).min(LARGEST_BYTES * threads as u64);
        self.limit = limit;
        threads
    }

    /// Divides the threads into those that take tickets and helpers, and returns how many there are
    /// in all. Only as many take tickets as can have a second one waiting, so that more cores need
    /// no more batches in memory.
    pub fn divide(&mut self, ring: &Ring, threads: usize) -> usize {
        if !self.is_needed() {
            return ring.threads;
        }
        self.helpers = threads.saturating_sub(ring.threads.min(ring.prefetch / 2).max(1));
        threads
    }

    pub fn reason(&self, threads: usize) -> Option<String> {
        self.is_needed().then(|| {
            format!(
                "encoded images are read one by one, and {} of the {threads} threads only decode; large ones share {}",
                self.helpers,
                size(self.shared_bytes)
            )
        })
    }

    /// What a resident loader keeps on the host.
    pub fn kept_bytes(&self, demand: &Demand) -> u64 {
        let row_bytes = self.row_bytes() + KEPT_ROW_BYTES * self.shoots.len() as u64;
        if demand.is_resident {
            demand.data.distinct_rows().saturating_mul(row_bytes).min(1 << 48)
        } else {
            0
        }
    }
}

/// Refuses to keep rows that could not stay as they are once they have been cut.
pub fn check_can_reside(demand: &Demand, on_gpu: bool) -> Result<()> {
    let parts = portions(&demand.recipes);
    let mut cuts = parts.iter().filter_map(|(_, part)| part.cut.as_ref());
    match cuts.find(|cut| cut.is_random() && (on_gpu || cut.stored.is_encoded)) {
        Some(cut) => Err(Error::setting(
            "resident",
            format!(
                "keeps column {:?} as it is after its resize, which is random; turn resident off for training, and keep it for validation",
                cut.stored.name
            ),
        )),
        None => Ok(()),
    }
}
