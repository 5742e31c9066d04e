//! The symbols of one block of a baseline scan.

use super::bits::BitReader;
use super::huffman::HuffmanCode;
use super::pairs::{BlockTables, LEAP_BITS, LEAP_END, LEAP_STEP, PAIR_BITS, step};

/// A block's coefficients in the file's order, and room for any step past them, so that none needs a
/// check. Only zeros are written further on than `BLOCK_STRIDE`, which is where a next block can lie.
pub type BlockRoom = [i16; 64 + 256];
pub const BLOCK_STRIDE: usize = 96;

/// The value of some bits, at the sum of those bits and of their mask.
static VALUES: [i16; 512] = {
    let (mut values, mut at) = ([0; 512], 0_usize);
    while at < values.len() {
        let mask = (1 << (at + 1).ilog2()) - 1;
        let bits = at as i16 - mask;
        values[at] = if bits > mask / 2 { bits } else { bits - mask };
        at += 1;
    }
    values
};

/// Each method fails at bits that are no code.
#[derive(Clone, Copy)]
pub struct BlockCodes<'a> {
    pub dc: &'a HuffmanCode,
    pub ac: &'a HuffmanCode,
    pub tables: &'a BlockTables,
}

impl BlockCodes<'_> {
    /// Writes the AC coefficients over zeros, and gives the change of the DC coefficient.
    #[inline(always)]
    pub fn read(self, bits: &mut BitReader, to: &mut BlockRoom) -> Option<i16> {
        let change = self.dc.read_change(bits)?;
        self.read_from(0, bits, |at, value| to[at] = value)?;
        Some(change)
    }

    /// Gives only the change of the DC coefficient.
    #[inline(always)]
    pub fn pass(self, bits: &mut BitReader) -> Option<i16> {
        let change = self.dc.read_change(bits)?;
        let leap_at = |bits: &BitReader| u32::from(self.tables.leaps()[bits.peek(LEAP_BITS)]);
        // These are the steps so far. Their low bits stay clear.
        let mut steps = 0;
        let mut leap = leap_at(bits);
        // A leap takes at most 27 bits, so two fit between refills, but not the index after them.
        bits.refill();
        'leaps: loop {
            for is_second in [false, true] {
                if steps + leap >= 63 * LEAP_STEP {
                    break 'leaps;
                }
                steps += leap & !(LEAP_STEP - 1);
                bits.skip(leap % LEAP_STEP);
                if is_second {
                    bits.refill();
                }
                leap = leap_at(bits);
            }
        }
        if (steps + leap).wrapping_sub(LEAP_END) < 63 * LEAP_STEP {
            bits.skip(leap % LEAP_STEP);
        } else {
            // The next code is long, or the block fills up and so has no symbol for its end.
            self.read_from((steps / LEAP_STEP) as usize, bits, |_, _| {})?;
        }
        Some(change)
    }

    /// Reads the coefficients after the one at `last`. The window must have an index's bits.
    #[inline(always)]
    fn read_from(
        self,
        mut last: usize,
        bits: &mut BitReader,
        mut put: impl FnMut(usize, i16),
    ) -> Option<()> {
        loop {
            // A pair takes at most 19 bits. After two, the next index needs not wait for the refill.
            for is_first in [true, false] {
                let pair = &self.tables.pairs[bits.peek(PAIR_BITS)];
                if is_first {
                    bits.refill();
                }
                let places = [last + usize::from(pair.steps[0]), last + usize::from(pair.steps[1])];
                for (at, place) in places.into_iter().enumerate() {
                    let mask = usize::from(pair.masks[at]);
                    let raw = bits.window.wrapping_shr(pair.shifts[at].into()) as usize & mask;
                    put(place, VALUES[raw + mask]);
                }
                if places[1] < 63 {
                    last = places[1];
                    bits.skip(pair.ends[1].into());
                } else if pair.ends[0] != 0 {
                    // If the first symbol fills the block, the second's bits are the next block's.
                    bits.skip(pair.ends[usize::from(places[0] < 63)].into());
                    return Some(());
                } else {
                    std::hint::cold_path();
                    bits.refill();
                    let symbol = self.ac.read(bits)?;
                    last += usize::from(step(symbol));
                    put(last, bits.take_signed((symbol & 15).into()));
                    if last >= 63 {
                        return Some(());
                    }
                    bits.refill();
                }
            }
        }
    }
}
