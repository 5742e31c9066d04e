//! The symbols of one block in a scan that has a band of its frequencies.

use std::ops::Range;

use super::bits::BitReader;
use super::huffman::HuffmanCode;

/// For each byte, the places of its ones, from the lowest byte up.
static ONES: [u64; 256] = {
    let (mut ones, mut byte) = ([0; 256], 1_usize);
    while byte < 256 {
        ones[byte] = ones[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    ones
};

/// A bit for each of these coefficients.
pub fn mask_of(places: &Range<usize>) -> u64 {
    u64::MAX << places.start & u64::MAX >> (64 - places.end)
}

/// Its methods take the bits of a block's coefficients that are not zero, and as many of the values as
/// are kept, which may be none. They fail at bits that make no sense.
pub struct Band<'a> {
    pub code: &'a HuffmanCode,
    /// Which AC coefficients the scan holds, counted in the file's order. There is at least one.
    pub places: Range<usize>,
    /// The bits that later scans will add.
    pub low_bits: u8,
    /// How many more blocks have no new coefficient.
    pub quiet_blocks: u32,
}

impl Band<'_> {
    /// Reads the upper bits of the band's coefficients.
    #[inline(always)]
    pub fn begin(&mut self, bits: &mut BitReader, set: &mut u64, values: &mut [i16]) -> Option<()> {
        if self.quiet_blocks > 0 {
            self.quiet_blocks -= 1;
            return Some(());
        }
        let (mut place, mut found) = (self.places.start, *set);
        bits.refill();
        while place < self.places.end {
            // A symbol and its value leave enough bits for the next code, which so needs not wait.
            let symbol = self.code.read(bits)?;
            bits.refill();
            let (run, size) = (u32::from(symbol >> 4), u32::from(symbol & 15));
            place += run as usize;
            if size > 0 {
                let value = bits.take_signed(size) << self.low_bits;
                found |= 1 << place.min(63);
                if let Some(to) = values.get_mut(place) {
                    *to = value;
                }
            } else if run < 15 {
                self.quiet_blocks = (1 << run) + bits.take(run) - 1;
                break;
            }
            place += 1;
        }
        *set = found;
        Some(())
    }

    /// Reads one more bit of each. A symbol names a new coefficient by the zeros before it, and is
    /// followed by a bit for each old one on the way there.
    #[inline(always)]
    pub fn refine(
        &mut self,
        bits: &mut BitReader,
        set: &mut u64,
        values: &mut [i16],
    ) -> Option<()> {
        let band = mask_of(&self.places);
        let (mut old, one) = (*set & band, 1_i16 << self.low_bits);
        let (mut corrections, mut corrected) = (0, 0);
        if self.quiet_blocks > 0 {
            self.quiet_blocks -= 1;
        } else {
            let mut zeros = [0; 64 + 16];
            let count = list_ones(band & !old, &mut zeros);
            let (mut next, mut found) = (0, *set);
            bits.refill();
            loop {
                let symbol = self.code.read(bits)?;
                bits.refill();
                let (run, is_new) = (u32::from(symbol >> 4), symbol & 15 != 0);
                if !is_new && run < 15 {
                    self.quiet_blocks = (1 << run) + bits.take(run) - 1;
                    break;
                }
                let is_positive = bits.take(is_new.into()) == 1;
                next += run as usize;
                if next >= count {
                    if is_new {
                        return None;
                    }
                    break;
                }
                let place = usize::from(zeros[next]);
                let passed = (place - self.places.start - next) as u32;
                append(bits, passed - corrected, &mut corrections);
                (next, corrected) = (next + 1, passed);
                found |= u64::from(is_new) << place;
                if let Some(to) = values.get_mut(place) {
                    *to = if is_positive { one } else { -one * i16::from(is_new) };
                }
                if place + 1 == self.places.end {
                    break;
                }
            }
            *set = found;
        }
        let total = old.count_ones();
        bits.refill();
        append(bits, total - corrected, &mut corrections);
        // The first correction goes to the top, and the coefficients that are not kept drop out.
        corrections = corrections << 1 << (63 - total);
        old &= u64::MAX.unbounded_shr(64 - values.len() as u32);
        while old != 0 {
            let value = &mut values[old.trailing_zeros() as usize];
            let step = one & (corrections as i64 >> 63) as i16;
            let sign = *value >> 15;
            *value = value.wrapping_add((step ^ sign) - sign);
            (old, corrections) = (old & (old - 1), corrections << 1);
        }
        Some(())
    }
}

/// Writes the places of the ones in rising order, and counts them.
#[inline(always)]
fn list_ones(mask: u64, places: &mut [u8; 64 + 16]) -> usize {
    for at in 0..8 {
        let before = (mask & !(u64::MAX << (8 * at))).count_ones() as usize;
        let eight = ONES[usize::from((mask >> (8 * at)) as u8)] + at * 0x0808_0808_0808_0808;
        places[before..before + 8].copy_from_slice(&eight.to_le_bytes());
    }
    mask.count_ones() as usize
}

/// Moves bits to the end of a number. The window must have 55 bits, and keeps 16.
#[inline(always)]
fn append(bits: &mut BitReader, mut count: u32, to: &mut u64) {
    if count > 32 {
        std::hint::cold_path();
        *to = *to << 32 | u64::from(bits.take(32));
        count -= 32;
        bits.refill();
    }
    *to = *to << count | u64::from(bits.take(count));
}
