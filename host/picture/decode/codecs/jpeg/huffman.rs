//! Huffman codes, as tables that are indexed by the next bits.

use bytemuck::{Pod, Zeroable};

use super::bits::BitReader;

const SHORT_BITS: usize = 9;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct HuffmanCode {
    /// The length and the symbol of each short code, and zeros for the longer ones.
    short: [[u8; 2]; 1 << SHORT_BITS],
    /// How many codes there are of each length.
    counts: [u8; 16],
    /// The length and the symbol of each code, in the codes' order.
    codes: [[u8; 2]; 256],
    /// How many codes are no longer than each length, from 0.
    totals: [u16; 18],
    /// For each length, the first 16 bits that begin with a longer code.
    limits: [u32; 16],
    /// For each length, what to add to a code for its place in `codes`.
    offsets: [i32; 16],
}

impl HuffmanCode {
    pub fn is(&self, counts: &[u8; 16], symbols: &[u8]) -> bool {
        self.counts == *counts && self.codes.iter().zip(symbols).all(|(code, it)| code[1] == *it)
    }

    /// Fails if there are more codes than their lengths allow.
    pub fn new(counts: &[u8; 16], symbols: &[u8]) -> Option<Self> {
        let mut new = Self { counts: *counts, ..Self::zeroed() };
        let (mut limit, mut before, mut filled) = (0, 0, 0);
        for (len, &count) in (1..).zip(counts) {
            new.offsets[len - 1] = before as i32 - (limit >> (16 - len)) as i32;
            limit += u32::from(count) << (16 - len);
            new.limits[len - 1] = limit;
            for &symbol in symbols.get(before..before + usize::from(count))? {
                let (code, span) = ([len as u8, symbol], (1 << SHORT_BITS) >> len);
                *new.codes.get_mut(before)? = code;
                new.short.get_mut(filled..filled + span)?.fill(code);
                (before, filled) = (before + 1, filled + span);
            }
            new.totals[len] = before as u16;
        }
        (limit <= 1 << 16).then_some(new)
    }

    /// The lengths and symbols of the codes of at most this many bits, in the codes' order.
    pub fn up_to(&self, bits: usize) -> &[[u8; 2]] {
        &self.codes[..self.totals[bits].into()]
    }

    /// Reads by how much a DC coefficient differs from the last, and leaves 25 bits in the window.
    #[inline(always)]
    pub fn read_change(&self, bits: &mut BitReader) -> Option<i16> {
        bits.refill();
        let size = self.read(bits).filter(|&size| size < 16)?;
        Some(bits.take_signed(size.into()))
    }

    /// Takes at most 16 bits, and fails if they begin with no code.
    #[inline(always)]
    pub fn read(&self, bits: &mut BitReader) -> Option<u8> {
        let [mut len, mut symbol] = self.short[bits.peek(SHORT_BITS)];
        if len == 0 {
            [len, symbol] = self.long(bits.peek(16) as u32)?;
        }
        bits.skip(len.into());
        Some(symbol)
    }

    #[inline(always)]
    fn long(&self, next: u32) -> Option<[u8; 2]> {
        std::hint::cold_path();
        let at = self.limits.iter().filter(|&&limit| limit <= next).count();
        self.codes.get((self.offsets.get(at)? + (next >> (15 - at)) as i32) as usize).copied()
    }

    /// Whether a run of zero bits reads as blocks with nothing in them.
    pub fn zeros_are_empty_blocks(&self) -> bool {
        self.codes[0][1] == 0
    }
}

/// The example in annex K of the standard, on which frames of Motion JPEG rely without stating it.
pub fn standard_code(is_ac: bool, is_chroma: bool) -> ([u8; 16], Vec<u8>) {
    let (counts, short): (_, &[u8]) = match (is_ac, is_chroma) {
        (false, false) => {
            return ([0, 1, 5, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0], (0..12).collect());
        }
        (false, true) => {
            return ([0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0], (0..12).collect());
        }
        (true, false) => (
            [0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125],
            b"\x01\x02\x03\x00\x04\x11\x05\x12\x21\x31\x41\x06\x13\x51\x61\x07\x22\x71\x14\x32\
              \x81\x91\xa1\x08\x23\x42\xb1\xc1\x15\x52\xd1\xf0\x24\x33\x62\x72\x82",
        ),
        (true, true) => (
            [0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119],
            b"\x00\x01\x02\x03\x11\x04\x05\x21\x31\x06\x12\x41\x51\x07\x61\x71\x13\x22\x32\x81\
              \x08\x14\x42\x91\xa1\xb1\xc1\x09\x23\x33\x52\xf0\x15\x62\x72\xd1\x0a\x16\x24\x34\
              \xe1\x25\xf1",
        ),
    };
    // All other symbols have codes of 16 bits, in rising order.
    let is_long = |symbol: &u8| (1..=10).contains(&(symbol & 15)) && !short.contains(symbol);
    (counts, short.iter().copied().chain((0..=255).filter(is_long)).collect())
}
