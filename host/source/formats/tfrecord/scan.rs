//! One pass over a shard, which finds and verifies its records.

use std::fs::File;
use std::io::Read;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::example::NOT_AN_EXAMPLE;
use super::frame::{self, bad_record};
use super::survey::{Survey, Surveyor};
use crate::source::MappedFile;
use crate::source::formats::{MAX_COLUMNS, too_many_columns};
use crate::{Error, Result};

/// Small enough to be checked while it is still in the processor's cache.
const READ_BYTES: usize = 512 << 10;
/// The survey takes this many records from the start, and then one in `SURVEY_STRIDE`. That is a
/// prime, so that it keeps in step with no pattern in the data.
const SURVEY_RECORDS: usize = 1000;
const SURVEY_STRIDE: usize = 31;

/// What the scanning threads share with the one that waits for them.
#[derive(Default)]
pub struct Tally {
    pub bytes: AtomicU64,
    pub stop: AtomicBool,
}

impl Tally {
    pub fn check(&self) -> Result<()> {
        if self.stop.load(Relaxed) {
            return Err(Error::Data(
                "indexing was stopped; the shards that were finished are kept".into(),
            ));
        }
        Ok(())
    }
}

pub struct Scan {
    /// Where each record begins, and then where the last ends.
    pub offsets: Vec<u64>,
    pub survey: Survey,
}

/// With `most_words` it surveys every record, and collects strings.
pub fn scan(file: &MappedFile, most_words: Option<usize>, tally: &Tally) -> Result<Scan> {
    let mut ahead = Ahead {
        file,
        opened: file.reopen(0)?,
        buffer: vec![0; READ_BYTES],
        start: 0,
        end: 0,
        tally,
    };
    let (mut offsets, mut surveyor) = (vec![0], Surveyor::new(most_words));
    let (mut at, size) = (0, file.bytes().len());
    while at < size {
        let bad = |problem| bad_record(file, at, problem);
        let cut_off = || bad("is cut off by the end of the file; write or copy the file again");
        if size - at < frame::FRAME_BYTES {
            return Err(cut_off());
        }
        let header = ahead.peek(frame::HEADER_BYTES)?.first_chunk().ok_or_else(cut_off)?;
        let len = frame::record_bytes(header).map_err(bad)?;
        if size - at < len {
            return Err(cut_off());
        }
        let example = frame::payload(ahead.peek(len)?).map_err(bad)?;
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
    file: &'a MappedFile,
    opened: File,
    buffer: Vec<u8>,
    /// The bytes that are read and not yet used.
    start: usize,
    end: usize,
    tally: &'a Tally,
}

impl Ahead<'_> {
    fn peek(&mut self, len: usize) -> Result<&[u8]> {
        while self.end - self.start < len {
            self.tally.check()?;
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            self.buffer.resize(self.buffer.len().max(len), 0);
            let count = match self.opened.read(&mut self.buffer[self.end..]) {
                Ok(0) => return Err(self.file.shortened()),
                Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => 0,
                other => other.map_err(Error::io(self.file.path()))?,
            };
            self.end += count;
            self.tally.bytes.fetch_add(count as u64, Relaxed);
        }
        Ok(&self.buffer[self.start..][..len])
    }
}
