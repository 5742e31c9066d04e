//! The segments of a JPEG file.

pub const HUFFMAN_TABLES: u8 = 0xc4;
pub const FIRST_RESTART: u8 = 0xd0;
pub const START_OF_IMAGE: u8 = 0xd8;
pub const END_OF_IMAGE: u8 = 0xd9;
pub const START_OF_SCAN: u8 = 0xda;
pub const QUANTISERS: u8 = 0xdb;
pub const RESTART_INTERVAL: u8 = 0xdd;

/// Gives each marker with its segment, until the file ends. It passes over stray bytes, and so also
/// over a scan's data. A thumbnail lies inside a segment, where its markers are not seen.
pub struct Markers<'a> {
    pub rest: &'a [u8],
}

impl<'a> Markers<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { rest: file.get(2..).unwrap_or_default() }
    }
}

impl<'a> Iterator for Markers<'a> {
    type Item = (u8, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.rest = &self.rest[memchr::memchr(0xff, self.rest)? + 1..];
            match *self.rest.first()? {
                // These are stuffing, reserved codes, restarts and padding.
                ..0xc0 | FIRST_RESTART..START_OF_IMAGE | 0xff => {}
                marker @ (START_OF_IMAGE | END_OF_IMAGE) => return Some((marker, &[])),
                marker => {
                    let len = number(self.rest.get(1..3)?).max(2);
                    let (segment, rest) = self.rest.split_at_checked(1 + len)?;
                    self.rest = rest;
                    return Some((marker, &segment[3..]));
                }
            }
        }
    }
}

pub fn number(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

pub fn halves(byte: u8) -> [usize; 2] {
    [byte >> 4, byte & 15].map(usize::from)
}
