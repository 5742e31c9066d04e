//! The shape of a custom kernel's launch, and the limits that every GPU sets on it.

/// These limits are the same on every GPU from compute capability 3.0 on.
const MOST_THREADS: usize = 1024;
const MOST_BLOCK: [usize; 3] = [1024, 1024, 64];
const MOST_GRID: [usize; 3] = [(1 << 31) - 1, 65_535, 65_535];

/// How many blocks a custom kernel's grid has along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blocks {
    /// One for each row of the batch in hand, which may be a short last one.
    Rows,
    /// This many, for any batch.
    Fixed(usize),
}

/// The launch that the user asked for. An axis that is left out is 1.
#[derive(Clone, Debug)]
pub struct LaunchWish {
    pub block: Vec<usize>,
    pub grid: Option<Vec<Blocks>>,
    pub threads_per_row: Option<usize>,
    pub shared_bytes: usize,
}

impl Default for LaunchWish {
    fn default() -> Self {
        Self { block: vec![256], grid: None, threads_per_row: None, shared_bytes: 0 }
    }
}

impl LaunchWish {
    /// Refuses what no GPU could launch for any batch. An error is worded to follow the kernel's
    /// name.
    pub fn check(&self) -> Result<(), String> {
        let block = &self.block;
        if self.threads_per_row == Some(0) {
            return Err("has 0 threads for each row; it needs at least 1".to_owned());
        }
        if self.threads_per_row.is_some() && self.grid.is_some() {
            return Err("has both a grid and threads_per_row; give one of them".to_owned());
        }
        if within(block, MOST_BLOCK).is_none() || self.block_threads() > MOST_THREADS {
            return Err(format!(
                "has blocks of {block:?} threads; give one to three axes, from 1 to {MOST_BLOCK:?}, with at most {MOST_THREADS} threads in all"
            ));
        }
        self.grid(1, 1).map(drop)
    }

    pub fn block_threads(&self) -> usize {
        self.block.iter().product()
    }

    pub fn block(&self) -> [u32; 3] {
        within(&self.block, MOST_BLOCK).expect("the block has been checked")
    }

    /// The grid for `rows` delivered rows of `row_len` elements.
    pub fn grid(&self, rows: usize, row_len: usize) -> Result<[u32; 3], String> {
        let Some(grid) = &self.grid else {
            // Kernels number their threads in 32 bits.
            let threads = rows.saturating_mul(self.threads_per_row.unwrap_or(row_len));
            return match threads <= MOST_GRID[0] {
                true => Ok([threads.div_ceil(self.block_threads()) as u32, 1, 1]),
                false => Err(format!(
                    "would have {threads} threads for a batch, and the most is {}; lower batch_size or threads_per_row, or give a grid",
                    MOST_GRID[0]
                )),
            };
        };
        let count = |blocks: &Blocks| match *blocks {
            Blocks::Rows => rows,
            Blocks::Fixed(count) => count,
        };
        let counts = smallvec::SmallVec::<[_; 3]>::from_iter(grid.iter().map(count));
        within(&counts, MOST_GRID).ok_or_else(|| {
            format!(
                "would have a grid of {counts:?} blocks; give one to three axes, from 1 to {MOST_GRID:?}, with the rows on the first if there are many"
            )
        })
    }
}

/// All three axes, if there are one to three and each is from 1 to its limit.
fn within(axes: &[usize], most: [usize; 3]) -> Option<[u32; 3]> {
    let fits = |(axis, most): (&usize, usize)| (1..=most).contains(axis);
    ((1..=3).contains(&axes.len()) && axes.iter().zip(most).all(fits))
        .then(|| [0, 1, 2].map(|axis| axes.get(axis).map_or(1, |&len| len as u32)))
}
