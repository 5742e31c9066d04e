//! One thread's way to the bytes of blobs.

use std::ops::Range;
use std::sync::Arc;

use super::transfer::{Manner, Way, sectors};
use crate::Result;
use crate::store::{Blob, Cancel, Fetch, Handles, Lookout, Mark};
#[cfg(feature = "parquet")]
use crate::store::{PackedData, Unpacked};
use crate::system::{Region, SECTOR};

/// The most that is worth reading at once.
pub const CHUNK_BYTES: usize = 1 << 20;

/// A mapped blob's length is checked once for this many short ranges. The number is a prime, so that
/// it keeps in step with no number of columns.
const CHECK_EVERY: u64 = 1021;

/// Lends bytes: from a mapping, from what was read ahead, or from a read that it makes now.
pub struct Input {
    pub manner: Manner,
    pub cancel: Cancel,
    /// What was read ahead for the rows in hand.
    pub fetched: Option<Fetch>,
    last_staged: usize,
    handles: Arc<Handles>,
    room: usize,
    /// It is made at the first read, and again only if a range is longer than `room`.
    scratch: Option<Region>,
    /// The address of the blob and the range that `scratch` has, and where that begins there.
    held: Option<(usize, Range<usize>, usize)>,
    /// How many short ranges have been lent from mappings.
    lent: u64,
    /// The mapped files that it has lent from since `verify`.
    lookout: Lookout,
    /// What it has read itself, rounded out to whole sectors.
    pub bytes_read: u64,
}

impl Input {
    /// Makes an input for ranges of up to `room` bytes.
    pub fn new(handles: Arc<Handles>, room: usize) -> Self {
        Self {
            manner: Manner::BORROW,
            cancel: Cancel::default(),
            fetched: None,
            last_staged: 0,
            lookout: Lookout::new(&handles),
            handles,
            room,
            scratch: None,
            held: None,
            lent: 0,
            bytes_read: 0,
        }
    }

    /// Makes an input for looking into these blobs while a dataset is opened. It reads them, since
    /// nobody has yet said that they may be used through their mappings.
    pub fn opening<'a>(blobs: impl IntoIterator<Item = &'a Arc<dyn Blob>>) -> Self {
        Self { manner: Manner::CACHED, ..Self::new(Arc::new(Handles::new(blobs)), CHUNK_BYTES) }
    }

    /// The memory that it takes, if it ever reads.
    pub fn scratch_bytes(room: usize) -> usize {
        (room + 2 * SECTOR).next_multiple_of(SECTOR)
    }

    /// The most to ask for at once. It is at least what each segment states that it needs.
    pub fn room(&self) -> usize {
        self.room
    }

    /// These bytes, which lie within the blob. Asking again for a part of them costs no read.
    pub fn get<'a>(&'a mut self, blob: &'a dyn Blob, bytes: Range<usize>) -> Result<&'a [u8]> {
        if bytes.is_empty() {
            return Ok(&[]);
        }
        self.cancel.check()?;
        if let Some(lent) = self.lend(blob, bytes.clone())? {
            return Ok(lent);
        }
        let fetched = self.fetched.as_ref();
        if let Some(staged) = fetched.and_then(|it| it.staged(blob, &bytes, &mut self.last_staged))
        {
            return Ok(staged);
        }
        if self.at_hand(blob, &bytes).is_none() {
            self.held = None;
            let needed = Self::scratch_bytes(self.room.max(bytes.len()));
            let scratch = match self.scratch.take().filter(|scratch| scratch.len() >= needed) {
                Some(scratch) => self.scratch.insert(scratch),
                None => self.scratch.insert(Region::new(needed)?),
            };
            let manner = self.manner.of(bytes.len());
            self.bytes_read += sectors(&bytes).len() as u64;
            manner.read(blob, &self.handles, bytes.clone(), scratch)?;
            let start = bytes.start - manner.span(&bytes).start;
            self.held = Some((blob.address(), bytes.clone(), start));
        }
        Ok(self.at_hand(blob, &bytes).expect("they have been read"))
    }

    /// As `get`, if they can be borrowed from a mapping, which keeps them for as long as the blob lives.
    #[inline]
    pub fn lend<'a>(
        &mut self,
        blob: &'a dyn Blob,
        bytes: Range<usize>,
    ) -> Result<Option<&'a [u8]>> {
        let Some(mapped) = self.borrowable(blob) else { return Ok(None) };
        self.check_mapped(blob, bytes.clone()).map(|()| Some(&mapped[bytes]))
    }

    /// These bytes, if the last read had them.
    fn at_hand(&self, blob: &dyn Blob, bytes: &Range<usize>) -> Option<&[u8]> {
        let (address, held, start) = self.held.as_ref()?;
        let has = *address == blob.address() && held.start <= bytes.start && bytes.end <= held.end;
        let scratch = self.scratch.as_ref().filter(|_| has)?;
        Some(&scratch[start + bytes.start - held.start..][..bytes.len()])
    }

    /// As `get`, into memory of the caller's. It reads through the page cache, unless the last read
    /// had these bytes, as it has a record's image once that has been found.
    pub fn copy(&self, blob: &dyn Blob, bytes: Range<usize>, out: &mut [u8]) -> Result<()> {
        let Some(known) = self.at_hand(blob, &bytes) else {
            return blob.read(&*self.handles.get(blob, false)?, bytes.start, out, bytes.len());
        };
        out.copy_from_slice(known);
        Ok(())
    }

    /// One block of data that is decoded forwards.
    #[cfg(feature = "parquet")]
    pub fn block(&self, data: &dyn PackedData, number: u64) -> Result<Arc<Unpacked>> {
        self.cancel.check()?;
        let reserves = &self.handles.reserves;
        reserves.blocks.get(data, number, &reserves.depot)
    }

    pub fn handles(&self) -> Arc<Handles> {
        Arc::clone(&self.handles)
    }

    /// Frees the memory of a range that was longer than `room`.
    pub fn trim(&mut self) {
        if self.scratch.take_if(|it| it.len() > Self::scratch_bytes(self.room)).is_some() {
            self.held = None;
        }
    }

    /// Fails if what was lent from mappings may have been zeros in the place of bytes that were cut
    /// off. No row that was made of it may be used before this.
    pub fn verify(&mut self) -> Result<()> {
        self.lookout.verify()
    }

    fn borrowable<'a>(&self, blob: &'a dyn Blob) -> Option<&'a [u8]> {
        blob.mapping().filter(|_| self.manner.way == Way::Borrow)
    }

    /// Catches what it can of a file that was cut short, before mapped pages are touched.
    #[inline]
    fn check_mapped(&mut self, blob: &dyn Blob, bytes: Range<usize>) -> Result<()> {
        if !self.lookout.has_noted(blob) {
            Mark::of(blob).map_or(Ok(()), |mark| self.lookout.note(mark))?;
        }
        if bytes.len() >= 4 * SECTOR {
            return blob.populate(bytes);
        }
        if self.lent.is_multiple_of(CHECK_EVERY) {
            // Counted only if it passes, so that the next range is checked too.
            blob.check_length()?;
        }
        self.lent += 1;
        Ok(())
    }
}
