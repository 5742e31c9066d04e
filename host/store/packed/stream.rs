//! A stretch of a blob that a decoder reads forwards.

use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};

use crate::Result;
use crate::store::Blob;
use crate::store::requests::depot::Depot;
use crate::store::requests::download::Download;

/// What a stream reads of a file at once, unless it is asked for more.
const STREAM_BYTES: usize = 64 << 10;
/// What it asks of a bucket at once, where nobody has foreseen its need.
const UNFORESEEN_BYTES: usize = 1 << 20;

/// A reader of a range of a blob. It holds no descriptor, since a loader has a stream for each column
/// of each lane. Its `io::Error`s wrap the library's own, which `Error::io` takes out again.
pub struct ByteStream {
    blob: Arc<dyn Blob>,
    download: Option<Download>,
    /// What has not been put into `held` yet.
    rest: Range<usize>,
    held: Bytes,
    /// The length of the answer to a request that `held` is the end of.
    answer_bytes: usize,
}

impl ByteStream {
    /// The range must lie within the blob.
    pub fn new(blob: &Arc<dyn Blob>, bytes: Range<usize>, depot: &Arc<Depot>) -> Self {
        let download = blob.remote().map(|remote| Download::new(remote, depot, bytes.end));
        Self { blob: Arc::clone(blob), download, rest: bytes, held: Bytes::new(), answer_bytes: 0 }
    }

    /// The offset of its next byte, counted from the start of the blob.
    fn position(&self) -> usize {
        self.rest.start - self.held.len()
    }

    /// Going back is allowed, and costs a read.
    #[cfg(feature = "parquet")]
    pub fn seek(&mut self, position: usize) {
        if (self.position()..=self.rest.start).contains(&position) {
            self.held.advance(position - self.position());
            return self.let_go();
        }
        let position = position.min(self.rest.end);
        if let Some(Download { remote, depot, .. }) = &self.download
            && self.rest.start < position
        {
            depot.release(remote, self.rest.start..position);
        }
        (self.rest.start, self.held) = (position, Bytes::new());
    }

    /// The next `len` bytes, or all that are left if that is fewer.
    pub fn take_bytes(&mut self, len: usize) -> Result<Bytes> {
        let len = len.min(self.rest.end - self.position());
        if self.held.len() < len && self.download.is_none() {
            // Reading the few held bytes again is cheaper than joining them to the rest.
            (self.rest.start, self.held) = (self.position(), Bytes::new());
        }
        if self.held.is_empty() && len > 0 {
            self.refill(len)?;
        }
        if self.held.len() >= len {
            let taken = self.held.split_to(len);
            self.let_go();
            return Ok(taken);
        }
        let mut joined = crate::system::room_for(len)?;
        while joined.len() < len {
            if self.held.is_empty() {
                self.refill(len - joined.len())?;
            }
            joined.extend_from_slice(&self.held.split_to(self.held.len().min(len - joined.len())));
        }
        self.let_go();
        Ok(joined.into())
    }

    /// Copies the last third of a long answer, so that the rest is freed while the decoder is parked.
    fn let_go(&mut self) {
        if self.answer_bytes > 4 * STREAM_BYTES && self.held.len() < self.answer_bytes / 3 {
            (self.answer_bytes, self.held) = (self.held.len(), Bytes::copy_from_slice(&self.held));
        }
    }

    fn refill(&mut self, wanted: usize) -> Result<()> {
        let Range { start, end } = self.rest;
        self.held = match &mut self.download {
            Some(download) => download.get(start..end, wanted.max(UNFORESEEN_BYTES))?,
            None => {
                // What follows a long read is usually the header of the next.
                let len = (wanted + 1024).max(STREAM_BYTES).min(end - start);
                let mut bytes = crate::system::zeros(len)?;
                self.blob.read(&*self.blob.open(false)?, start, &mut bytes, len)?;
                bytes.into()
            }
        };
        self.rest.start += self.held.len();
        self.answer_bytes = if self.download.is_some() { self.held.len() } else { 0 };
        Ok(())
    }
}

impl BufRead for ByteStream {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.held.is_empty() && !self.rest.is_empty() {
            self.refill(1).map_err(io::Error::other)?;
        }
        Ok(&self.held)
    }

    fn consume(&mut self, count: usize) {
        self.held.advance(count);
    }
}

impl Read for ByteStream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}
