//! Finding text after a closing quote, which the csv crate joins to the cell without a word.

use std::collections::VecDeque;
use std::io::{self, Read};

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Start,
    Plain,
    Quoted,
    /// Just after a quote within a quoted cell, which closes it unless another follows.
    Quote,
    /// In the white space after a closing quote.
    Closed,
}

/// Passes text on, and follows its quotes as the csv crate does.
pub struct Closings<R> {
    pub text: R,
    /// This is `None` where quotes are only text, and then nothing is looked for.
    delimiter: Option<u8>,
    place: Place,
    offset: u64,
    /// The offsets of the flaws that were read ahead of the records.
    flaws: VecDeque<u64>,
}

impl<R> Closings<R> {
    pub fn new(text: R, delimiter: Option<u8>) -> Self {
        Self { text, delimiter, place: Place::Start, offset: 0, flaws: VecDeque::new() }
    }

    /// Whether there was a flaw before this offset, since the last call.
    pub fn take_before(&mut self, offset: u64) -> bool {
        let count = self.flaws.partition_point(|&flaw| flaw < offset);
        self.flaws.drain(..count).count() > 0
    }
}

impl<R: Read> Read for Closings<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use Place::*;
        let len = self.text.read(buffer)?;
        let Some(delimiter) = self.delimiter else { return Ok(len) };
        // Without quotes, only the last byte says where the next read begins.
        let is_plain = matches!(self.place, Start | Plain) && !buffer[..len].contains(&b'"');
        let skipped = if is_plain { len.saturating_sub(1) } else { 0 };
        for (offset, &byte) in (self.offset + skipped as u64..).zip(&buffer[skipped..len]) {
            self.place = match (self.place, byte) {
                (Quoted, b'"') => Quote,
                (Quoted, _) | (Start | Quote, b'"') => Quoted,
                _ if byte == delimiter || byte == b'\n' => Start,
                (Start | Plain, _) => Plain,
                (Quote | Closed, b' ' | b'\t') => Closed,
                (Quote | Closed, _) => {
                    self.flaws.push_back(offset);
                    Plain
                }
            };
        }
        self.offset += len as u64;
        Ok(len)
    }
}
