//! Where a row's random choices, such as its crop, come from.

use gpufeed_kernels::order::derive;

/// The key of a seed and an epoch, from which each of a rank's successive rows derives its own.
#[derive(Clone, Copy, Debug, Default)]
pub struct EpochKey {
    pub key: u64,
    /// The first row's position and the world size, if keys go by position. They do wherever a row
    /// may come twice in an epoch, or a GPU cannot work out its number.
    positions: Option<(u64, u64)>,
}

impl EpochKey {
    pub fn new(seed: u64, epoch: u64, positions: Option<(u64, u64)>) -> Self {
        // The seed's complement keeps these choices apart from the order's.
        Self { key: derive(!seed, epoch), positions }
    }

    /// The key for the rows that come after the first `rows`.
    #[inline]
    pub fn after(self, rows: usize) -> Self {
        let after = |(first, stride)| (first + rows as u64 * stride, stride);
        Self { positions: self.positions.map(after), ..self }
    }

    /// The key of the row at `index`, which has this number.
    #[inline]
    pub fn of(self, index: usize, number: u64) -> u64 {
        derive(self.key, self.after(index).positions.map_or(number, |(position, _)| position))
    }
}
