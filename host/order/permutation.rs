//! A keyed permutation that is computed for each index, with no table.

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// Derives an independent key from `key` and `value`.
///
/// Hashed rather than summed: seed 1 in epoch 0 must not repeat seed 0 in epoch 1.
pub fn derive(key: u64, value: u64) -> u64 {
    mix(mix(key.wrapping_add(GOLDEN)) ^ value)
}

/// SplitMix64's finaliser.
fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Maps a hash evenly onto `0..bound`.
pub fn below(hash: u64, bound: u64) -> u64 {
    ((u128::from(hash) * u128::from(bound)) >> 64) as u64
}

/// A Feistel network over a grid just large enough for `0..len`, with cycle walking.
///
/// The halves are added modulo the grid's sides. Unlike halves of bits, that leaves few cells
/// outside the range to walk through, and reaches odd permutations as well as even ones.
#[derive(Clone, Copy, Debug)]
pub struct Permutation {
    len: u64,
    height: u64,
    width: u64,
    /// Each round changes both halves.
    rounds: u64,
    key: u64,
}

impl Permutation {
    /// `len` is at least 1.
    pub fn new(len: u64, key: u64) -> Self {
        let width = (len - 1).isqrt() + 1;
        // Halves with few values take longer to mix.
        let rounds = if len < 64 { 12 } else { 3 };
        Self { len, height: len.div_ceil(width), width, rounds, key }
    }

    /// Where `index` goes.
    #[inline]
    pub fn get(&self, index: u64) -> u64 {
        self.walk(index, |mut y, mut x| {
            for round in 0..self.rounds {
                y = add(y, self.offset(2 * round, x, self.height), self.height);
                x = add(x, self.offset(2 * round + 1, y, self.width), self.width);
            }
            (y, x)
        })
    }

    /// Replaces each index by where it goes. Several at once hide the latency of the rounds.
    pub fn get_all(&self, indexes: &mut [u64]) {
        let (groups, rest) = indexes.as_chunks_mut::<8>();
        for group in groups {
            let mut cells = group.map(|index| (index / self.width, index % self.width));
            for round in 0..self.rounds {
                for (y, x) in &mut cells {
                    *y = add(*y, self.offset(2 * round, *x, self.height), self.height);
                }
                for (y, x) in &mut cells {
                    *x = add(*x, self.offset(2 * round + 1, *y, self.width), self.width);
                }
            }
            *group = cells
                .map(|(y, x)| y * self.width + x)
                .map(|cell| if cell < self.len { cell } else { self.get(cell) });
        }
        rest.iter_mut().for_each(|index| *index = self.get(*index));
    }

    /// The index that goes to `value`.
    pub fn find(&self, value: u64) -> u64 {
        self.walk(value, |mut y, mut x| {
            for round in (0..self.rounds).rev() {
                x = add(x, self.width - self.offset(2 * round + 1, y, self.width), self.width);
                y = add(y, self.height - self.offset(2 * round, x, self.height), self.height);
            }
            (y, x)
        })
    }

    #[inline]
    fn walk(&self, start: u64, step: impl Fn(u64, u64) -> (u64, u64)) -> u64 {
        let (mut y, mut x) = (start / self.width, start % self.width);
        loop {
            (y, x) = step(y, x);
            let cell = y * self.width + x;
            if cell < self.len {
                return cell;
            }
        }
    }

    #[inline]
    fn offset(&self, turn: u64, half: u64, bound: u64) -> u64 {
        below(mix(self.key.wrapping_add(turn.wrapping_mul(GOLDEN)) ^ half), bound)
    }
}

/// `(a + b) % modulus`, for a sum below twice the modulus.
#[inline]
fn add(a: u64, b: u64, modulus: u64) -> u64 {
    (a + b).min((a + b).wrapping_sub(modulus))
}
