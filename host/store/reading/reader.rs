//! Reading a blob's headers while it is opened.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::store::blob::{Blob, Handle};

/// Reads no more than it is asked for, and maps nothing.
pub struct BlobReader<'a> {
    blob: &'a Arc<dyn Blob>,
    handle: Box<dyn Handle>,
    position: u64,
}

impl<'a> BlobReader<'a> {
    pub fn new(blob: &'a Arc<dyn Blob>) -> Result<Self> {
        Ok(Self { blob, handle: blob.open(false)?, position: 0 })
    }

    pub fn blob(&self) -> &'a Arc<dyn Blob> {
        self.blob
    }

    /// A copy of these bytes, or of as many of them as the blob has.
    pub fn bytes(&self, bytes: Range<usize>) -> Result<Vec<u8>> {
        let len = bytes.end.min(self.blob.len()).saturating_sub(bytes.start);
        let mut out = vec![0; len];
        let outcome = self.blob.read(&*self.handle, bytes.start, &mut out, len);
        // A compressed blob may only now have found its end.
        match self.blob.len().saturating_sub(bytes.start) {
            rest if rest < len => out.truncate(rest),
            _ => outcome?,
        }
        Ok(out)
    }

    /// The last `len` bytes, or all if there are fewer.
    pub fn tail(&self, len: usize) -> Result<Vec<u8>> {
        self.bytes(self.blob.len().saturating_sub(len)..usize::MAX)
    }
}

impl Read for BlobReader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.handle.read_at(out, (self.position as usize).min(self.blob.len()))?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for BlobReader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(by) => (self.blob.len() as u64).checked_add_signed(by),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
