//! The reads that one piece of the dataset needs, with the memory that they land in.

use std::ops::Range;
use std::sync::Arc;

use super::transfer::{Manner, Way, sectors};
use crate::Result;
use crate::store::{Blob, Cancel, Handles};
use crate::system::{Region, SECTOR};

/// A gap between wanted bytes that is longer than this costs more than another read.
pub const GAP_BYTES: usize = 32 << 10;

pub(super) struct Transfer {
    pub blob: Arc<dyn Blob>,
    pub wanted: Range<usize>,
    /// This is the column's manner. `manner()` adjusts it to the length of this read.
    manner: Manner,
    is_staged: bool,
    /// Where its span begins in the staging memory, or else in the target.
    at: usize,
}

impl Transfer {
    pub fn manner(&self) -> Manner {
        self.manner.of(self.wanted.len())
    }

    pub fn span(&self) -> Range<usize> {
        self.manner().span(&self.wanted)
    }

    /// The bytes that it fills, if it must begin at or after `at`.
    fn place(&self) -> Range<usize> {
        let alignment = if self.manner().way == Way::Direct { SECTOR } else { 1 };
        let start = self.at.next_multiple_of(alignment);
        start..start + self.span().len()
    }

    /// Where the first wanted byte lands.
    fn start(&self) -> usize {
        self.place().start + self.wanted.start - self.span().start
    }
}

/// A list of reads and their memory. It is used again and again, so that the steady state allocates
/// nothing.
pub struct Fetch {
    /// Tells its owner what it is for.
    pub tag: u64,
    pub cancel: Cancel,
    /// The memory for rows that are used as they arrive.
    pub target: Option<Region>,
    /// The memory for bytes that have yet to be decoded or picked from.
    staging: Region,
    staged_bytes: usize,
    pub(super) transfers: Vec<Transfer>,
}

impl Fetch {
    /// The most that aligning one read takes beside its bytes.
    pub const SLACK_BYTES: usize = 3 * SECTOR;

    pub fn new(staging: Region) -> Self {
        let (cancel, transfers) = (Cancel::default(), Vec::new());
        Self { tag: 0, cancel, target: None, staging, staged_bytes: 0, transfers }
    }

    pub fn clear(&mut self) {
        self.transfers.clear();
        self.staged_bytes = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.transfers.is_empty()
    }

    /// The bytes of all its reads, rounded out to whole sectors.
    pub fn bytes(&self) -> u64 {
        self.transfers.iter().map(|transfer| sectors(&transfer.wanted).len() as u64).sum()
    }

    /// Adds a read into the target, at `at` or within a sector of it. Returns where `wanted` will begin.
    pub fn add(
        &mut self,
        blob: &Arc<dyn Blob>,
        wanted: Range<usize>,
        manner: Manner,
        at: usize,
    ) -> usize {
        let transfer = Transfer { blob: Arc::clone(blob), wanted, manner, is_staged: false, at };
        let start = transfer.start();
        self.transfers.push(transfer);
        start
    }

    /// Adds a read into the staging memory, or lengthens the last one if that ends nearby. What does
    /// not fit is left for whoever needs it to read.
    pub fn stage(&mut self, blob: &Arc<dyn Blob>, wanted: Range<usize>, manner: Manner) {
        let is_near = |last: &&Transfer| {
            last.is_staged
                && Arc::ptr_eq(&last.blob, blob)
                && (last.wanted.start..=last.wanted.end + GAP_BYTES).contains(&wanted.start)
        };
        let last = self.transfers.last().filter(is_near);
        let (wanted, at) = last.map_or((wanted.clone(), self.staged_bytes), |last| {
            (last.wanted.start..last.wanted.end.max(wanted.end), last.at)
        });
        let room = self.staging.len().saturating_sub(at + Self::SLACK_BYTES);
        let wanted = wanted.start..wanted.end.min(wanted.start + room);
        let transfer = Transfer { blob: Arc::clone(blob), wanted, manner, is_staged: true, at };
        if !transfer.wanted.is_empty() {
            self.staged_bytes = transfer.place().end;
            self.transfers.truncate(self.transfers.len() - usize::from(last.is_some()));
            self.transfers.push(transfer);
        }
    }

    /// These bytes, if they were staged. The search begins at `last`, which is left at the find.
    pub(super) fn staged(
        &self,
        blob: &dyn Blob,
        bytes: &Range<usize>,
        last: &mut usize,
    ) -> Option<&[u8]> {
        let has = |&index: &usize| {
            let Transfer { blob: own, wanted, is_staged, .. } = &self.transfers[index];
            *is_staged
                && own.address() == blob.address()
                && wanted.start <= bytes.start
                && bytes.end <= wanted.end
        };
        let from = self.transfers.len().min(*last);
        *last = (from..self.transfers.len()).chain(0..from).find(has)?;
        let transfer = &self.transfers[*last];
        Some(&self.staging[transfer.start() + bytes.start - transfer.wanted.start..][..bytes.len()])
    }

    /// The region that a transfer fills a part of, and that part. Two transfers' parts never overlap.
    pub(super) fn place(&mut self, index: usize) -> (&mut Region, Range<usize>) {
        let transfer = &self.transfers[index];
        let region =
            if transfer.is_staged { Some(&mut self.staging) } else { self.target.as_mut() };
        (region.expect("a fetch that is under way has its target"), transfer.place())
    }

    /// Makes one of the reads on this thread.
    pub(super) fn read(&mut self, index: usize, handles: &Handles) -> Result<()> {
        self.cancel.check()?;
        let transfer = &self.transfers[index];
        let (blob, manner, wanted) =
            (Arc::clone(&transfer.blob), transfer.manner(), transfer.wanted.clone());
        let (region, place) = self.place(index);
        manner.read(&*blob, handles, wanted, region.part_mut(place))
    }
}
