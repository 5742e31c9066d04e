//! The rows of one side of a split, computed for each row with no table.

use strength_reduce::StrengthReducedU64;

use crate::order::{below, derive};

#[derive(Clone, Copy)]
pub struct SplitSide {
    /// The rows of both sides together.
    pub of: u64,
    pub block_rows: u64,
    /// The blocks of the validation set.
    pub held_out: u64,
    pub seed: u64,
    pub validation: bool,
}

impl SplitSide {
    fn strata(&self) -> Strata {
        Strata::new(self.of.div_ceil(self.block_rows), self.held_out, self.seed, self.validation)
    }

    /// The number that this side's row `index` has among the rows of both sides.
    pub fn get(&self, index: u64) -> u64 {
        let strata = self.strata();
        let wide = |a: u64, b: u64, less: u64, by: u64| {
            ((u128::from(a) * u128::from(b) - u128::from(less)) / u128::from(by)) as u64
        };
        let block = strata.block(
            index / self.block_rows,
            |stratum| wide(stratum, strata.blocks, 0, strata.count),
            |index| wide(index + 1, strata.count, 1, strata.blocks - strata.count),
        );
        block * self.block_rows + index % self.block_rows
    }

    /// As `get` for each, with no division where the products fit in 64 bits.
    pub fn get_all(&self, indexes: &mut [u64]) {
        if self.of / self.block_rows >= 1 << 32 {
            return indexes.iter_mut().for_each(|index| *index = self.get(*index));
        }
        let (strata, block_rows) = (self.strata(), self.block_rows);
        let [by_block, by_count, by_others] =
            [block_rows, strata.count, strata.blocks - strata.count].map(StrengthReducedU64::new);
        for index in indexes {
            let (block, within) = StrengthReducedU64::div_rem(*index, by_block);
            let block = strata.block(
                block,
                |stratum| stratum * strata.blocks / by_count,
                |index| ((index + 1) * strata.count - 1) / by_others,
            );
            *index = block * block_rows + within;
        }
    }

    pub fn rows(&self) -> u64 {
        let others = self.of.div_ceil(self.block_rows) - self.held_out;
        let blocks = if self.validation { self.held_out } else { others };
        // The dataset's last block may be short.
        let last_start = (blocks - 1) * self.block_rows;
        last_start + self.block_rows.min(self.of - self.get(last_start))
    }
}

/// The blocks, cut into as many equal strata as the smaller side has blocks. That side gets one at
/// random from each.
struct Strata {
    blocks: u64,
    count: u64,
    seed: u64,
    is_smaller_side: bool,
}

impl Strata {
    fn new(blocks: u64, held_out: u64, seed: u64, validation: bool) -> Self {
        let count = held_out.min(blocks - held_out);
        Self { blocks, count, seed, is_smaller_side: validation == (count == held_out) }
    }

    /// This side's block number `index`.
    ///
    /// `start` gives a stratum's first block, `stratum * blocks / count`. Before stratum s lie
    /// `s * (blocks - count) / count` blocks of the larger side, and `stratum_of` inverts that.
    #[inline(always)]
    fn block(
        &self,
        index: u64,
        start: impl Fn(u64) -> u64,
        stratum_of: impl Fn(u64) -> u64,
    ) -> u64 {
        let stratum = if self.is_smaller_side { index } else { stratum_of(index) };
        let first = start(stratum);
        let picked = first + below(derive(self.seed, stratum), start(stratum + 1) - first);
        if self.is_smaller_side {
            picked
        } else {
            index + stratum + u64::from(index + stratum >= picked)
        }
    }
}
