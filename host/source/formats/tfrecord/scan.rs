//! One pass over a shard, which finds and verifies its records.

use super::example::NOT_AN_EXAMPLE;
use super::frame::{self, bad_record};
use super::survey::{Survey, Surveyor};
use crate::source::advice::{MAX_COLUMNS, too_many_columns};
use crate::source::formats::indexing::Tally;
use crate::store::{Blob, Handle, Medium, takes_direct_reads};
use crate::system::{Advice, HUGE_PAGE, Region, SECTOR};
use crate::{Error, Result};

/// A read is small enough to be checked while it is still in the processor's cache.
const READ_BYTES: usize = 512 << 10;
/// A direct read is fastest into huge pages.
const DIRECT_READ_BYTES: usize = 2 * HUGE_PAGE;
/// The survey takes this many records from the start, and then one in `SURVEY_STRIDE`. That is a
/// prime, so that it keeps in step with no pattern in the data.
const SURVEY_RECORDS: usize = 1000;
const SURVEY_STRIDE: usize = 31;

pub struct Scan {
    /// Where each record begins, and then where the last ends.
    pub offsets: Vec<u64>,
    pub survey: Survey,
}

/// Checks a shard's records and finds where they lie. With `most_words` it surveys every record, and
/// collects strings.
pub fn scan(file: &dyn Blob, most_words: Option<usize>, tally: &Tally) -> Result<Scan> {
    let mut ahead = Ahead::new(file, tally)?;
    let (mut offsets, mut surveyor) = (vec![0], Surveyor::new(most_words));
    let mut at = 0;
    while !ahead.peek(1)?.is_empty() {
        let bad = |problem| bad_record(file, at, problem);
        let cut_off = || bad("is cut off by the end of the file; write or copy the file again");
        let header = ahead.peek(frame::FRAME_BYTES)?.get(..frame::FRAME_BYTES);
        let len = frame::record_bytes(header.and_then(<[u8]>::first_chunk).ok_or_else(cut_off)?);
        let len = len.map_err(bad)?;
        if file.len() - at < len {
            return Err(cut_off());
        }
        let example =
            frame::payload(ahead.peek(len)?.get(..len).ok_or_else(cut_off)?).map_err(bad)?;
        if most_words.is_some()
            || offsets.len() <= SURVEY_RECORDS
            || offsets.len() % SURVEY_STRIDE == 0
        {
            surveyor.add(example).map_err(|_| bad(NOT_AN_EXAMPLE))?;
            if surveyor.features() > MAX_COLUMNS {
                return Err(too_many_columns(file));
            }
        }
        ahead.start += len;
        at += len;
        offsets.push(at as u64);
    }
    Ok(Scan { offsets, survey: surveyor.finish() })
}

/// Reads ahead, and lends whole records without copying them again.
struct Ahead<'a> {
    file: &'a dyn Blob,
    opened: Box<dyn Handle>,
    /// Where the next read begins in the file.
    offset: usize,
    buffer: Region,
    /// The bytes that are read and not yet used.
    start: usize,
    end: usize,
    tally: &'a Tally,
}

impl<'a> Ahead<'a> {
    fn new(file: &'a dyn Blob, tally: &'a Tally) -> Result<Self> {
        let is_direct = tally.beyond_memory
            && file.compressed().is_none()
            && matches!(file.medium(), Medium::Disk | Medium::Ram)
            && takes_direct_reads(file)?;
        let buffer = Region::new(if is_direct { DIRECT_READ_BYTES } else { READ_BYTES })?;
        let opened = file.open(is_direct)?;
        opened.advise(0..0, Advice::Normal);
        Ok(Self { file, opened, offset: 0, buffer, start: 0, end: 0, tally })
    }

    /// The next `len` bytes, or all that are left if that is fewer.
    fn peek(&mut self, len: usize) -> Result<&[u8]> {
        while self.end - self.start < len && self.offset < self.file.len() {
            self.tally.check()?;
            // What is left is moved to end at a sector's end, where a direct read can go on.
            let left = self.start..self.end;
            self.end = left.len().next_multiple_of(SECTOR);
            self.start = self.end - left.len();
            if self.buffer.len() < self.start + len {
                let old = std::mem::replace(&mut self.buffer, Region::new(len + SECTOR)?);
                self.buffer[self.start..self.end].copy_from_slice(&old[left]);
            } else {
                self.buffer.copy_within(left, self.start);
            }
            let count = match self.opened.read_at(&mut self.buffer[self.end..], self.offset) {
                Ok(0) if self.offset < self.file.len() => return Err(self.file.shortened()),
                Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => 0,
                other => other.map_err(Error::io(self.file.path()))?,
            };
            let count = count.min(self.file.len() - self.offset);
            (self.end, self.offset) = (self.end + count, self.offset + count);
            self.tally.add(self.file, count);
        }
        Ok(&self.buffer[self.start..self.end.min(self.start + len)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_any_length_are_lent_whole_with_direct_reads_and_without() {
        let (folder, lengths) =
            (tempfile::tempdir().unwrap(), [1, 4095, 70_001, 5 << 20, 12, 3 << 20]);
        let bytes = Vec::from_iter((0..lengths.iter().sum()).map(|at: usize| (at % 251) as u8));
        std::fs::write(folder.path().join("r"), &bytes).unwrap();
        let file = crate::store::open(&folder.path().join("r")).unwrap();
        for beyond_memory in [false, true] {
            let tally = Tally { beyond_memory, ..Tally::default() };
            let (mut ahead, mut rest) = (Ahead::new(&*file, &tally).unwrap(), &bytes[..]);
            for len in lengths {
                assert!(ahead.peek(len).unwrap() == rest.split_off(..len).unwrap());
                ahead.start += len;
            }
        }
    }
}
