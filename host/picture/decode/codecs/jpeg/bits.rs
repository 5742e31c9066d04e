//! The bits of a scan.

use super::super::fault::without_last_zeros;

/// What a reader may load beyond the last byte.
pub const PADDING: usize = 16;

/// Reads from the highest bit of each byte down. Past the end it gives zeros, and keeps counting.
#[derive(Clone, Copy)]
pub struct BitReader<'a> {
    /// Ends in the padding.
    bytes: &'a [u8],
    next_byte: usize,
    /// The next bits, from the top.
    pub window: u64,
    /// How many of them have been counted as loaded.
    loaded: u32,
}

impl<'a> BitReader<'a> {
    /// Takes the data before the next marker out of `rest`, without the zero that follows each 0xff
    /// in it. With that done once, reading needs no test of each byte.
    pub fn unstuff(rest: &mut &[u8], room: &'a mut [u8]) -> Self {
        let mut len = 0;
        let mut push = |bytes: &[u8]| {
            room[len..][..bytes.len()].copy_from_slice(bytes);
            len += bytes.len();
        };
        loop {
            let Some(at) = memchr::memchr(0xff, rest) else {
                push(without_last_zeros(std::mem::take(rest)));
                break;
            };
            let last = at + rest[at + 1..].iter().take_while(|&&byte| byte == 0xff).count();
            if rest.get(last + 1) != Some(&0) {
                push(&rest[..at]);
                *rest = &rest[last..];
                break;
            }
            push(&rest[..=at]);
            *rest = &rest[last + 2..];
        }
        push(&[0; PADDING]);
        Self { bytes: &room[..len], next_byte: 0, window: 0, loaded: 0 }
    }

    /// Afterwards the window has at least 56 bits.
    #[inline(always)]
    pub fn refill(&mut self) {
        if self.next_byte < self.bytes.len().saturating_sub(7) {
            let word = self.bytes[self.next_byte..].first_chunk().unwrap_or(&[0; 8]);
            self.window |= u64::from_be_bytes(*word) >> self.loaded;
        }
        self.next_byte += (self.loaded as usize >> 3) ^ 7;
        self.loaded |= 56;
    }

    #[inline(always)]
    pub fn skip(&mut self, bits: u32) {
        self.window <<= bits;
        self.loaded -= bits;
    }

    #[inline(always)]
    pub fn take(&mut self, bits: u32) -> u32 {
        let taken = self.window >> 1 >> (63 - bits);
        self.skip(bits);
        taken as u32
    }

    /// A number of this many bits, where those that begin with a zero are the negative ones.
    #[inline(always)]
    pub fn take_signed(&mut self, bits: u32) -> i16 {
        let is_negative = (!self.window as i64 >> 63) as u32;
        self.take(bits).wrapping_sub(is_negative & ((1 << bits) - 1)) as i16
    }

    /// The bytes that it has read from, or `None` if it has read more than there are.
    #[inline(always)]
    pub fn used(&self) -> Option<&'a [u8]> {
        self.bytes[..self.bytes.len() - PADDING].get(..self.next_byte - self.loaded as usize / 8)
    }
}
