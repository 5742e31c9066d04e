//! Huffman codes, as tables that are indexed by the next bits.

use bytemuck::{Pod, Zeroable};

use super::bits::BitReader;

const SHORT_BITS: usize = 9;
pub const PAIR_BITS: usize = 11;
/// A step that leaves the block from anywhere.
const END_STEP: u8 = 64;
/// The most bits of a coefficient in an image of 8 bits.
pub const VALUE_BITS: usize = 10;

/// The next two symbols of a block, each with the bits of its value. Where the index holds the code
/// of only one, both are that one. A decoder's time goes into waiting for each look-up before it can
/// begin the next, so two symbols at once nearly halve it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct SymbolPair {
    /// The bits to the end of each, or 0 if the first must be read by `HuffmanCode::read`.
    pub ends: [u8; 2],
    /// How far on in the block each one's coefficient lies.
    pub steps: [u8; 2],
    /// As many ones as each value has bits.
    pub masks: [u16; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct HuffmanCode {
    /// The length and the symbol of each short code, and zeros for the longer ones.
    short: [[u8; 2]; 1 << SHORT_BITS],
    /// How many codes there are of each length.
    counts: [u8; 16],
    symbols: [u8; 256],
    /// For each length, the first 16 bits that begin with a longer code.
    limits: [u32; 16],
    /// For each length, what to add to a code for its place in `symbols`.
    offsets: [i32; 16],
}

impl HuffmanCode {
    pub fn is(&self, counts: &[u8; 16], symbols: &[u8]) -> bool {
        self.counts == *counts && self.symbols.starts_with(symbols)
    }

    /// Fails if there are more codes than their lengths allow.
    pub fn new(counts: &[u8; 16], symbols: &[u8]) -> Option<Self> {
        let mut new = Self { counts: *counts, ..Self::zeroed() };
        new.symbols.get_mut(..symbols.len())?.copy_from_slice(symbols);
        let (mut limit, mut before) = (0, 0);
        for (at, &count) in counts.iter().enumerate() {
            new.offsets[at] = before - (limit >> (15 - at)) as i32;
            limit += u32::from(count) << (15 - at);
            before += i32::from(count);
            new.limits[at] = limit;
        }
        let (mut short, mut at) = (new.short, 0);
        for (len, symbol) in new.codes(SHORT_BITS) {
            let span = 1 << (SHORT_BITS - len);
            short.get_mut(at..at + span)?.fill([len as u8, symbol]);
            at += span;
        }
        (limit <= 1 << 16).then_some(Self { short, ..new })
    }

    /// The lengths and symbols of the codes of at most this length, in the codes' order.
    fn codes(&self, longest: usize) -> impl Iterator<Item = (usize, u8)> {
        let lens =
            (1..=longest).flat_map(|len| std::iter::repeat_n(len, self.counts[len - 1].into()));
        lens.zip(self.symbols.iter().copied())
    }

    /// Takes at most 16 bits, and fails if they begin with no code.
    #[inline(always)]
    pub fn read(&self, bits: &mut BitReader) -> Option<u8> {
        let [mut len, mut symbol] = self.short[(bits.window >> (64 - SHORT_BITS)) as usize];
        if len == 0 {
            [len, symbol] = self.long((bits.window >> 48) as u32)?;
        }
        bits.skip(len.into());
        Some(symbol)
    }

    #[inline(always)]
    fn long(&self, next: u32) -> Option<[u8; 2]> {
        std::hint::cold_path();
        let at = self.limits.iter().filter(|&&limit| limit <= next).count();
        let place = self.offsets.get(at)? + (next >> (15 - at)) as i32;
        Some([at as u8 + 1, *self.symbols.get(place as usize)?])
    }

    /// Whether a run of zero bits reads as blocks with nothing in them.
    pub fn zeros_are_empty_blocks(&self) -> bool {
        self.symbols[0] == 0
    }

    pub fn fill_pairs(&self, pairs: &mut [SymbolPair; 1 << PAIR_BITS]) {
        // The bits of a symbol with its value, its step, and its mask.
        let parts = |(len, symbol): (usize, u8)| {
            let size = usize::from(symbol & 15);
            (size <= VALUE_BITS).then(|| ((len + size) as u8, step(symbol), (1 << size) - 1))
        };
        let unread = SymbolPair { ends: [0; 2], steps: [END_STEP; 2], masks: [0; 2] };
        let mut rest = &mut pairs[..];
        for first in self.codes(PAIR_BITS) {
            let own;
            (own, rest) = rest.split_at_mut(1 << (PAIR_BITS - first.0));
            let Some((end, step, mask)) = parts(first) else {
                own.fill(unread);
                continue;
            };
            let alone = SymbolPair { ends: [end; 2], steps: [step; 2], masks: [mask; 2] };
            own.fill(alone);
            let left = if step == END_STEP { 0 } else { PAIR_BITS.saturating_sub(end.into()) };
            let mut at = 0;
            for second in self.codes(left) {
                let span = 1 << (left - second.0);
                if let Some((bits, further, other)) = parts(second) {
                    let (ends, steps) = ([end, end + bits], [step, step + further]);
                    own[at..at + span].fill(SymbolPair { ends, steps, masks: [mask, other] });
                }
                at += span;
            }
            // What may follow is the same after each value of the first.
            let mut done = 1 << left;
            while at > 0 && done < own.len() {
                own.copy_within(..done, done);
                done *= 2;
            }
        }
        rest.fill(unread);
    }
}

/// How far a symbol of a baseline scan moves on in its block.
#[inline(always)]
pub fn step(symbol: u8) -> u8 {
    if symbol & 15 == 0 && symbol != 0xf0 { END_STEP } else { (symbol >> 4) + 1 }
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
