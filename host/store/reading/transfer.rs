//! One read of a range of bytes, in any of the I/O modes.

use std::ops::Range;

use super::handles::Handles;
use crate::Result;
use crate::store::blob::{Blob, Handle};
use crate::system::{Advice, Region, SECTOR};

/// Below this, rounding a read out to whole sectors wastes too much of it.
pub const NARROW_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// Borrowed from a mapping that stays in memory.
    Borrow,
    /// Copied from the mapping, which is released again.
    Map,
    Read,
    Direct,
}

/// How one column's bytes are got. A blob that has no mapping is read, whatever the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Manner {
    pub way: Way,
    /// Whether to drop what was read from the page cache, where it would only push out other data.
    pub evicts: bool,
    /// Whether short ranges go through the page cache instead, and are left there.
    pub caches_short: bool,
}

impl Manner {
    pub const BORROW: Self = Self { way: Way::Borrow, evicts: false, caches_short: false };
    pub const CACHED: Self = Self { way: Way::Read, ..Self::BORROW };

    /// The manner of one read of `len` bytes.
    pub(super) fn of(self, len: usize) -> Self {
        if self.caches_short && len < NARROW_BYTES / 2 { Self::CACHED } else { self }
    }

    /// The bytes that such a read puts in its buffer, to have `wanted` among them.
    pub(super) fn span(self, wanted: &Range<usize>) -> Range<usize> {
        if self.way == Way::Direct { sectors(wanted) } else { wanted.clone() }
    }

    /// Fills the start of `out` with the `span` of `wanted`. For a direct read, `out` is aligned.
    pub(super) fn read(
        self,
        blob: &dyn Blob,
        handles: &Handles,
        wanted: Range<usize>,
        out: &mut [u8],
    ) -> Result<()> {
        let (handle, span) = (handles.get(blob, self.way == Way::Direct)?, self.span(&wanted));
        let out = &mut out[..span.len()];
        match blob.mapping().filter(|_| self.way == Way::Map) {
            Some(mapped) => {
                // With the map set to random access, this makes one read of what would be a fault a page.
                handle.advise(span.clone(), Advice::WillNeed);
                blob.populate(span.clone())?;
                out.copy_from_slice(&mapped[span.clone()]);
                blob.release(span.clone());
                // A cut within a page leaves zeros up to its end, and only a read tells those from data.
                if let [.., last @ 0] = out {
                    blob.read(&*handle, span.end - 1, std::slice::from_mut(last), 1)?;
                }
            }
            None => blob.read(&*handle, span.start, out, wanted.end - span.start)?,
        }
        self.finish(&*handle, &wanted);
        Ok(())
    }

    /// Has the page cache start on bytes that will be read. A failure is left for that read to meet.
    pub fn announce(self, blob: &dyn Blob, handles: &Handles, bytes: Range<usize>) {
        if !bytes.is_empty() && matches!(self.of(bytes.len()).way, Way::Map | Way::Read) {
            let _ = handles.get(blob, false).map(|handle| handle.advise(bytes, Advice::WillNeed));
        }
    }

    pub(super) fn finish(self, handle: &dyn Handle, wanted: &Range<usize>) {
        if self.evicts && self.way != Way::Direct {
            handle.advise(sectors(wanted), Advice::DontNeed);
        }
    }
}

/// The whole sectors that hold these bytes.
pub(super) fn sectors(bytes: &Range<usize>) -> Range<usize> {
    bytes.start - bytes.start % SECTOR..bytes.end.next_multiple_of(SECTOR)
}

/// Tries a direct read. It is an error if the blob cannot be opened at all.
pub fn takes_direct_reads(blob: &dyn Blob) -> Result<bool> {
    let mut sector = Region::new(SECTOR)?;
    blob.open(false)?;
    Ok(blob.open(true).is_ok_and(|direct| direct.read_at(&mut sector, 0).is_ok()))
}
