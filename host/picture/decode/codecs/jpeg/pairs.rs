//! Tables that read several symbols of a baseline block at once.
//!
//! A decoder's time goes into waiting for each look-up before it can begin the next. So it gains as
//! much as a look-up reads.

use bytemuck::{Pod, Zeroable};

use super::huffman::HuffmanCode;

pub const PAIR_BITS: usize = 11;
pub const LEAP_BITS: usize = 12;
/// A step that leaves the block from anywhere.
const END_STEP: u8 = 64;

/// The next two symbols, each with the bits of its value. Where the index holds the code of only one,
/// both are that one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct SymbolPair {
    /// The bits to the end of each, or 0 if the first must be read by `HuffmanCode::read`.
    pub ends: [u8; 2],
    /// How far on in the block each one's coefficient lies.
    pub steps: [u8; 2],
    /// What brings each value from the top of 64 bits to their bottom.
    pub shifts: [u8; 2],
    /// As many ones as each value has bits.
    pub masks: [u8; 2],
}

/// All symbols whose codes the index holds, up to the block's end. The low six bits count their bits,
/// with those of their values, and the others add up their steps.
pub type Leap = u16;
pub const LEAP_STEP: u32 = 1 << 6;
/// The steps of the symbol that ends a block, which no others add up to.
pub const LEAP_END: u32 = 512 * LEAP_STEP;
/// An index that holds no whole code.
const NO_LEAP: Leap = 256 * LEAP_STEP as Leap;

#[derive(Clone, Copy, Zeroable)]
pub struct BlockTables {
    pub pairs: [SymbolPair; 1 << PAIR_BITS],
    /// For each number of bits, the leaps of an index that long. They begin at 2 to that power.
    leaps: [[Leap; 1 << LEAP_BITS]; 2],
}

impl BlockTables {
    #[inline(always)]
    pub fn leaps(&self) -> &[Leap; 1 << LEAP_BITS] {
        &self.leaps[1]
    }

    pub fn fill(&mut self, code: &HuffmanCode) {
        self.fill_pairs(code);
        self.fill_leaps(code);
    }

    fn fill_pairs(&mut self, code: &HuffmanCode) {
        // The bits of a symbol with its value, its step, and its mask.
        let parts = |[len, symbol]: [u8; 2]| {
            let mask = u8::try_from((1 << (symbol & 15)) - 1).ok()?;
            Some((len + (symbol & 15), step(symbol), mask))
        };
        let pair = |ends: [u8; 2], steps, masks| SymbolPair {
            ends,
            steps,
            shifts: [64 - ends[0], 64 - ends[1]],
            masks,
        };
        let unread = pair([0; 2], [END_STEP; 2], [0; 2]);
        let mut rest = &mut self.pairs[..];
        for &first in code.up_to(PAIR_BITS) {
            let own;
            (own, rest) = rest.split_at_mut(1 << (PAIR_BITS - usize::from(first[0])));
            let Some((end, step, mask)) = parts(first) else {
                own.fill(unread);
                continue;
            };
            let left = if step == END_STEP { 0 } else { PAIR_BITS.saturating_sub(end.into()) };
            let alone = pair([end; 2], [step; 2], [mask; 2]);
            let mut at = 0;
            for &second in code.up_to(left) {
                let both = parts(second).map_or(alone, |(bits, further, other)| {
                    pair([end, end + bits], [step, step + further], [mask, other])
                });
                let span = 1 << (left - usize::from(second[0]));
                own[at..at + span].fill(both);
                at += span;
            }
            if at == 0 {
                own.fill(alone);
            } else {
                own[at..1 << left].fill(alone);
                repeat(own, 1 << left);
            }
        }
        rest.fill(unread);
    }

    /// A leap is its first symbol, and the leap of the shorter index that follows that.
    fn fill_leaps(&mut self, code: &HuffmanCode) {
        for bits in 1..=LEAP_BITS {
            let (shorter, table) = self.leaps.as_flattened_mut().split_at_mut(1 << bits);
            let mut rest = &mut table[..1 << bits];
            for &[len, symbol] in code.up_to(bits) {
                let own;
                (own, rest) = rest.split_at_mut(1 << (bits - usize::from(len)));
                let (end, is_last) = (len + (symbol & 15), step(symbol) == END_STEP);
                let steps = if is_last { LEAP_END } else { u32::from(step(symbol)) * LEAP_STEP };
                let first = steps as Leap + Leap::from(end);
                match bits.saturating_sub(end.into()) {
                    left @ 1.. if !is_last => {
                        let following = &shorter[1 << left..2 << left];
                        own.iter_mut().zip(following).for_each(|(to, next)| *to = first + next);
                        repeat(own, 1 << left);
                    }
                    _ => own.fill(first),
                }
            }
            rest.fill(if bits == LEAP_BITS { NO_LEAP } else { 0 });
        }
    }
}

/// Fills a table with its start, since what may follow a symbol is the same after each of its values.
fn repeat<T: Copy>(table: &mut [T], mut len: usize) {
    while len < table.len() {
        table.copy_within(..len, len);
        len *= 2;
    }
}

/// How far a symbol moves on in its block.
#[inline(always)]
pub fn step(symbol: u8) -> u8 {
    if symbol & 15 == 0 && symbol != 0xf0 { END_STEP } else { (symbol >> 4) + 1 }
}
