//! From a file to its records, each with its line number.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use csv::{ByteRecord, ReaderBuilder, StringRecord};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::closings::Closings;
use super::quotes;
use crate::read::Shard;
use crate::read::input::{Gauge, Input};
use crate::wording::Wording;
use crate::{Converter, Error, Result};

const MAX_RECORD_BYTES: usize = 16 << 20;

/// UTF-8 with `\n` for every kind of line break, which the csv crate needs to count lines.
pub struct Text {
    decoded: BufReader<Box<dyn Read>>,
    after_return: bool,
    /// Bytes since the last record ended. Past the limit, the text seems to end.
    pending: Rc<Cell<usize>>,
}

impl Text {
    pub fn open(shard: &Shard, settings: &Converter) -> Result<(Self, Gauge)> {
        let encoding = settings.encoding.as_ref().map(|label| {
            Encoding::for_label(label.as_bytes()).ok_or_else(|| {
                let problem = format!("{label:?} is unknown; use a name such as windows-1252");
                Error::setting("encoding", problem)
            })
        });
        let (bytes, gauge) = Input::open(&shard.path, shard.compression)?.into_parts();
        let decoded = DecodeReaderBytesBuilder::new()
            // Decoding UTF-8 would replace the bytes that are not, and so hide them.
            .encoding(encoding.transpose()?.filter(|&encoding| encoding != encoding_rs::UTF_8))
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        let decoded = BufReader::with_capacity(1 << 16, Box::new(decoded) as Box<dyn Read>);
        Ok((Self { decoded, after_return: false, pending: Rc::default() }, gauge))
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.pending.get() > MAX_RECORD_BYTES {
            return Ok(0);
        }
        if std::mem::take(&mut self.after_return) && self.decoded.fill_buf()?.starts_with(b"\n") {
            self.decoded.consume(1);
        }
        let mut len = self.decoded.read(buffer)?;
        if buffer[..len].contains(&b'\r') {
            for index in 0..std::mem::take(&mut len) {
                let byte = buffer[index];
                if !(std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n') {
                    buffer[len] = if byte == b'\r' { b'\n' } else { byte };
                    len += 1;
                }
            }
        }
        self.pending.set(self.pending.get() + len);
        Ok(len)
    }
}

pub struct Records<'a, R> {
    path: &'a Path,
    reader: csv::Reader<Closings<io::Chain<R, &'static [u8]>>>,
    pending: Rc<Cell<usize>>,
    lines_before: u64,
    delimiter: u8,
    wording: Wording,
    /// The record that `next` last found, and the line on which it begins.
    pub record: StringRecord,
    pub line: u64,
    /// The line breaks within its cells.
    pub breaks: u64,
    /// Whether it has text after a closing quote.
    pub is_flawed: bool,
}

impl<'a> Records<'a, BufReader<Text>> {
    /// Reads the text after its first `skip_lines` lines.
    pub fn of_text(
        path: &'a Path,
        text: Text,
        delimiter: u8,
        skip_lines: u64,
        settings: &Converter,
    ) -> Result<Self> {
        let pending = Rc::clone(&text.pending);
        let mut text = BufReader::new(text);
        for _ in 0..skip_lines {
            pending.set(0);
            if text.skip_until(b'\n').map_err(|cause| Input::error(path, cause))? == 0 {
                break;
            }
        }
        Ok(Self { pending, ..Self::new(path, text, delimiter, skip_lines, settings) })
    }
}

impl<'a, R: Read> Records<'a, R> {
    pub fn new(
        path: &'a Path,
        text: R,
        delimiter: u8,
        lines_before: u64,
        settings: &Converter,
    ) -> Self {
        let is_quoting = settings.quotes != Some(false);
        // An open quote swallows this ending, and so shows itself. Otherwise `next` passes over it.
        let text = text.chain(&b"\n\0\n"[..]);
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .quoting(is_quoting)
            .from_reader(Closings::new(text, is_quoting.then_some(delimiter)));
        let (pending, record) = Default::default();
        Self {
            path,
            reader,
            pending,
            lines_before,
            delimiter,
            wording: settings.wording,
            record,
            line: 0,
            breaks: 0,
            is_flawed: false,
        }
    }

    /// Moves to the next record, if there is one.
    pub fn next(&mut self) -> Result<bool> {
        let mut bytes: ByteRecord = std::mem::take(&mut self.record).into_byte_record();
        let found = self.reader.read_byte_record(&mut bytes);
        if !found.map_err(|cause| match cause.into_kind() {
            csv::ErrorKind::Io(cause) => Input::error(self.path, cause),
            other => Error::damaged(self.path, "CSV", format!("{other:?}")),
        })? {
            return Ok(false);
        }
        let end = self.reader.position().byte();
        self.is_flawed = self.reader.get_mut().take_before(end);
        let all = bytes.as_slice();
        let is_open = all.ends_with(b"\n\0\n");
        let breaks = if all.contains(&b'\n') { all.split(|&b| b == b'\n').count() - 1 } else { 0 };
        self.breaks = breaks as u64;
        let (lines, wording) = (self.breaks + u64::from(!is_open), self.wording);
        self.line = self.lines_before + self.reader.position().line() - lines;
        let problem = if self.pending.take() > MAX_RECORD_BYTES {
            format!(
                "starts a row over the limit of 16 MiB; look there for a quote that is never closed, and {}",
                quotes::advice(wording)
            )
        } else if is_open {
            format!(
                "has a quote that is never closed; close it and double any quote within a cell, or {}",
                quotes::advice(wording)
            )
        } else if all == b"\0" && self.reader.get_ref().text.get_ref().1.is_empty() {
            return self.next();
        } else if all.contains(&0) {
            format!(
                "holds a zero byte; save the file as UTF-8, or give {}",
                wording.text("encoding", "utf-16le")
            )
        } else if let Ok(record) = StringRecord::from_byte_record(bytes) {
            // Columns that are lined up have several spaces between them.
            let is_spaced = self.delimiter == b' ';
            self.record =
                if is_spaced { record.iter().filter(|c| !c.is_empty()).collect() } else { record };
            return Ok(true);
        } else {
            format!(
                "is not UTF-8; save the file as UTF-8, or name its encoding, as {}",
                wording.text("encoding", "windows-1252")
            )
        };
        Err(Error::file(self.path, format!("line {} {problem}", self.line)))
    }
}
