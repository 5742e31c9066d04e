//! Many indexes through their permutations at once, in vector instructions.

use gpufeed_kernels::order::{Permutation, ROUNDS, SHORT_LEN, below_short, round_hash};

use crate::system::widely_vectorised;

const CAPACITY: usize = 128;
/// Loops run over a multiple of this, which leaves no scalar remainder.
const VECTOR: usize = 16;

/// Below this length, an index is divided exactly by a multiplication and a shift.
const HUGE_LEN: u64 = 1 << 30;
const RECIPROCAL_BITS: u32 = 48;

/// Many permutations, as a list for each field.
pub struct Grids {
    /// 0 for one that is short or huge.
    pub len: Vec<u32>,
    height: Vec<u32>,
    width: Vec<u32>,
    reciprocal: Vec<u64>,
    key: Vec<u64>,
}

impl Grids {
    pub const ENTRY_BYTES: usize = size_of::<([u32; 3], [u64; 2])>();

    pub fn new(count: usize) -> Self {
        let (short, long) = (|| vec![0; count], || vec![0; count]);
        Self { len: short(), height: short(), width: short(), reciprocal: long(), key: long() }
    }

    pub fn set(&mut self, at: usize, &Permutation { len, height, width, key, .. }: &Permutation) {
        self.len[at] = 0;
        if (SHORT_LEN..HUGE_LEN).contains(&len) {
            (self.len[at], self.key[at]) = (len as u32, key);
            (self.height[at], self.width[at]) = (height as u32, width as u32);
            self.reciprocal[at] = (1_u64 << RECIPROCAL_BITS).div_ceil(width);
        }
    }
}

/// Indexes on their way through permutations that are not short.
///
/// A side of a grid fits in 32 bits, because a dataset has at most 2^56 rows.
pub struct Walkers {
    count: usize,
    y: [u32; CAPACITY],
    x: [u32; CAPACITY],
    height: [u32; CAPACITY],
    width: [u32; CAPACITY],
    key: [u64; CAPACITY],
    len: [u64; CAPACITY],
    /// The entry of the output to which each one's result is added.
    place: [usize; CAPACITY],
}

impl Walkers {
    pub fn new() -> Self {
        let (short, long) = ([0; CAPACITY], [0; CAPACITY]);
        let (y, x, height, width) = (short, short, short, short);
        Self { count: 0, y, x, height, width, key: long, len: long, place: [0; CAPACITY] }
    }

    /// Adds `permutation.get(index)` to `out[place]`, by the time that `finish` returns.
    #[inline(always)]
    pub fn add(&mut self, permutation: &Permutation, index: u64, place: usize, out: &mut [u64]) {
        debug_assert_eq!(permutation.rounds, ROUNDS);
        while self.count >= CAPACITY {
            self.walk(out);
        }
        let (at, &Permutation { len, height, width, key, .. }) = (self.count, permutation);
        (self.y[at], self.x[at]) = ((index / width) as u32, (index % width) as u32);
        (self.height[at], self.width[at]) = (height as u32, width as u32);
        (self.key[at], self.len[at], self.place[at]) = (key, len, place);
        self.count += 1;
    }

    /// As `add`, for the grids from `entry` on and the places from `place` on. Each index is an origin plus `more`.
    pub fn add_many(
        &mut self,
        grids: &Grids,
        mut entry: usize,
        mut origins: &[u64],
        more: u64,
        mut place: usize,
        out: &mut [u64],
    ) {
        while !origins.is_empty() {
            while self.count >= CAPACITY {
                self.walk(out);
            }
            let count = origins.len().min(CAPACITY - self.count);
            let (from, to) = (entry..entry + count, self.count..self.count + count);
            self.height[to.clone()].copy_from_slice(&grids.height[from.clone()]);
            self.width[to.clone()].copy_from_slice(&grids.width[from.clone()]);
            self.key[to.clone()].copy_from_slice(&grids.key[from.clone()]);
            widely_vectorised(
                #[inline(always)]
                || {
                    let cells = self.y[to.clone()].iter_mut().zip(&mut self.x[to.clone()]);
                    let divisors =
                        grids.width[from.clone()].iter().zip(&grids.reciprocal[from.clone()]);
                    for (((y, x), origin), (&width, &reciprocal)) in
                        cells.zip(origins).zip(divisors)
                    {
                        let index = origin.wrapping_add(more);
                        *y = ((index * reciprocal) >> RECIPROCAL_BITS) as u32;
                        *x = index as u32 - *y * width;
                    }
                    self.len[to.clone()]
                        .iter_mut()
                        .zip(&grids.len[from])
                        .for_each(|(own, &len)| *own = len.into());
                    self.place[to].iter_mut().enumerate().for_each(|(at, own)| *own = place + at);
                },
            );
            (entry, place, origins) = (entry + count, place + count, &origins[count..]);
            self.count += count;
        }
    }

    pub fn finish(&mut self, out: &mut [u64]) {
        while self.count > 0 {
            self.walk(out);
        }
    }

    /// Takes each through all rounds, and keeps those that landed outside their range.
    fn walk(&mut self, out: &mut [u64]) {
        let Self { y, x, height, width, key, len, place, .. } = self;
        let count = self.count.min(CAPACITY);
        let padded = count.next_multiple_of(VECTOR).min(CAPACITY);
        widely_vectorised(
            #[inline(always)]
            || {
                for round in 0..ROUNDS {
                    shift(&mut y[..padded], x, height, key, 2 * round);
                    shift(&mut x[..padded], y, width, key, 2 * round + 1);
                }
            },
        );
        let mut kept = 0;
        for at in 0..count {
            let cell = u64::from(y[at]) * u64::from(width[at]) + u64::from(x[at]);
            if cell < len[at] {
                out[place[at]] += cell;
                continue;
            }
            (y[kept], x[kept], height[kept], width[kept]) = (y[at], x[at], height[at], width[at]);
            (key[kept], len[kept], place[kept]) = (key[at], len[at], place[at]);
            kept += 1;
        }
        self.count = kept;
    }
}

#[inline(always)]
fn shift(halves: &mut [u32], others: &[u32], bounds: &[u32], keys: &[u64], turn: u64) {
    for (((half, &other), &bound), &key) in halves.iter_mut().zip(others).zip(bounds).zip(keys) {
        let sum = half.wrapping_add(below_short(round_hash(key, turn, other.into()), bound));
        *half = sum.min(sum.wrapping_sub(bound));
    }
}
