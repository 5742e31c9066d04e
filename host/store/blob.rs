//! The seam between formats and the places where bytes are kept.

use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::requests::remote::Remote;
use super::reserves::Reserves;
use crate::system::Advice;
use crate::{Error, Result};

/// Bytes that can be read at any offset. It holds nothing open but, perhaps, a mapping.
pub trait Blob: Send + Sync {
    /// Its path or address as the user gave it, which messages show.
    fn path(&self) -> &Path;

    fn len(&self) -> usize;

    fn identity(&self) -> Identity;

    fn medium(&self) -> Medium;

    /// Opens it for reads, which go past the page cache if `direct`.
    fn open(&self, direct: bool) -> Result<Box<dyn Handle>>;

    /// As `open`, for a reader that has reserves of its own.
    fn open_with(&self, _: &Arc<Reserves>, direct: bool) -> Result<Box<dyn Handle>> {
        self.open(direct)
    }

    /// The object, if it is one in a bucket.
    fn remote(&self) -> Option<&Arc<dyn Remote>> {
        None
    }

    /// For a blob that is decompressed as it is read, this describes the compressed bytes behind it.
    fn compressed(&self) -> Option<Compressed<'_>> {
        None
    }

    /// All of its bytes, if they are in this process's address space. The methods below are for
    /// blobs whose mapping can fail or be paged out.
    fn mapping(&self) -> Option<&[u8]> {
        None
    }

    /// For a blob that is made of others, this returns the one that has all these bytes, and where they
    /// lie in it.
    #[cfg_attr(not(feature = "arrow"), allow(dead_code))]
    fn part(&self, _bytes: Range<usize>) -> Option<(&Arc<dyn Blob>, Range<usize>)> {
        None
    }

    /// For a blob that is made of others, this returns those that are files.
    #[cfg_attr(not(feature = "arrow"), allow(dead_code))]
    fn files(&self) -> &[Arc<dyn Blob>] {
        &[]
    }

    /// Fails if bytes have been lost from the end.
    fn check_length(&self) -> Result<()> {
        Ok(())
    }

    /// A byte of the mapping that shows whether any have been lost, if that is cheaper than
    /// `check_length`.
    fn witness(&self) -> Option<Witness> {
        None
    }

    /// Says how the mapping will be used.
    fn expect(&self, _visits: Visits) {}

    /// Brings in a range of the mapping, so that a failed read is an error now and no signal later.
    fn populate(&self, _bytes: Range<usize>) -> Result<()> {
        Ok(())
    }

    /// Gives back the memory behind a range of the mapping, which stays readable.
    fn release(&self, _bytes: Range<usize>) {}
}

pub struct Compressed<'a> {
    pub source: &'a Arc<dyn Blob>,
    pub bytes: Range<usize>,
    /// The length after decompression. It is unknown until the end has been read, unless a record index
    /// sets it.
    #[cfg_attr(not(any(feature = "tfrecord", feature = "webdataset")), allow(dead_code))]
    pub len: &'a AtomicUsize,
    pub decoder_bytes: usize,
}

/// A blob that is open for reads, from any number of threads.
pub trait Handle: Send + Sync {
    /// Reads some of `out`, and returns 0 only at the end.
    fn read_at(&self, out: &mut [u8], offset: usize) -> io::Result<usize>;

    /// Tells a cache what is coming.
    fn advise(&self, _bytes: Range<usize>, _advice: Advice) {}

    /// The descriptor on which the kernel can make the same reads by itself.
    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    /// Whether keeping it open leaves the process enough descriptors.
    fn may_stay_open(&self) -> bool {
        true
    }
}

/// The last byte of a mapping's last page that is not 0, or else the first of that page. A cut before
/// it clears it or takes its page away, and a cut after it changes nothing that the mapping shows.
#[derive(Clone, Copy)]
pub struct Witness {
    pub address: usize,
    /// As it was when the blob was opened.
    pub value: u8,
}

/// This differs between blobs, and changes when a blob's contents do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    /// The file system, for a file.
    pub volume: u64,
    pub number: u64,
    /// Seconds and nanoseconds since 1970.
    pub modified: (i64, i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    /// The process's own memory.
    Process,
    /// A file system in memory.
    Ram,
    Disk,
    /// A network file system, where a page fault is a round trip and can fail.
    Network,
    /// An object store, where every read is a slow request.
    Bucket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visits {
    /// All of it is read again and again, so it should stay in memory.
    Repeated,
    /// Only a piece here and there is read, so nothing should be read ahead.
    Scattered,
}

impl dyn Blob + '_ {
    /// Tells blobs apart while they are alive, also two that were opened from one file.
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The blob that holds the bytes as they are stored: the compressed one behind it, or else itself.
    pub fn stored(&self) -> &dyn Blob {
        self.compressed().map_or(self, |compressed| &**compressed.source)
    }

    pub fn shortened(&self) -> Error {
        let problem = format!(
            "had {} bytes when it was opened and has fewer now; restore it and open the dataset again",
            self.len()
        );
        Error::file(self.path(), problem)
    }

    /// Reads until `out` has `needed` bytes. A direct read asks for more, which the end may cut off.
    pub fn read(
        &self,
        handle: &dyn Handle,
        offset: usize,
        out: &mut [u8],
        needed: usize,
    ) -> Result<()> {
        let mut done = 0;
        while done < needed {
            match handle.read_at(&mut out[done..], offset + done) {
                Ok(0) => return Err(self.shortened()),
                Ok(count) => done += count,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return self.check_length().and(Err(Error::io(self.path())(cause))),
            }
        }
        Ok(())
    }
}
