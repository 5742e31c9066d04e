//! The bits of a scan.

use super::super::fault::without_last_zeros;

/// What a reader may load beyond the last byte.
pub const PADDING: usize = 16;

/// Reads from the highest bit of each byte down. Past the end it gives zeros, and keeps counting.
#[derive(Clone, Copy)]
pub struct BitReader<'a> {
    /// The scan's bytes, followed by `PADDING` more.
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
        // With a start of 32 bits, one comparison checks the range. No image needs a longer scan.
        let start = self.next_byte as u32 as usize;
        if let Some(word) = self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            self.window |= u64::from_be_bytes(*word) >> self.loaded;
        } else {
            std::hint::cold_path();
        }
        self.next_byte += (self.loaded as usize >> 3) ^ 7;
        self.loaded |= 56;
    }

    #[inline(always)]
    pub fn peek(&self, bits: usize) -> usize {
        (self.window >> (64 - bits)) as usize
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

/// Runs a loop over bits as a function of its own, with the reader in registers.
#[inline(always)]
pub fn with_bit_instructions<T>(bits: &mut BitReader, work: impl FnOnce(&mut BitReader) -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    use super::x86::with_bmi as run;
    #[cfg(not(target_arch = "x86_64"))]
    #[inline(never)]
    fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    run(
        #[inline(always)]
        || {
            let mut own = *bits;
            let outcome = work(&mut own);
            *bits = own;
            outcome
        },
    )
}
