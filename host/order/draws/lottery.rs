//! What an epoch's rows are drawn from, where that is not each row once.

use std::sync::Arc;

use gpufeed_kernels::order::derive;

use super::weights::RowWeights;

/// Expected numbers of rows are held in fixed point, with this many bits after the point.
pub const FRACTION_BITS: u32 = 32;

/// Rows that are gone through pass after pass, or that each have a weight. It is never empty.
#[derive(Clone, Debug)]
pub struct Stratum {
    first: u64,
    pub len: u64,
    /// How far each member lies after `first`, unless they are neighbours.
    listed: Option<Arc<Vec<u32>>>,
    pub weights: Option<Arc<RowWeights>>,
    /// A digest of `listed` and `weights`.
    contents: u64,
}

impl Stratum {
    /// The `len` rows from `first` on.
    pub fn span(first: u64, len: u64) -> Self {
        Self { first, len, listed: None, weights: None, contents: 0 }
    }

    /// These rows, which rise.
    pub fn of(mut rows: Vec<u32>) -> Self {
        let (first, len) = (rows[0], rows.len());
        if (rows[len - 1] - first) as usize == len - 1 {
            return Self::span(first.into(), len as u64);
        }
        rows.shrink_to_fit();
        let contents = rows.iter().fold(0, |digest, &row| derive(digest, row.into()));
        Self { listed: Some(Arc::new(rows)), contents, ..Self::span(0, len as u64) }
    }

    /// Gives each member a weight, which is positive or zero.
    pub fn weighted(self, weights: Vec<f64>) -> Self {
        let contents = weights.iter().fold(self.contents, |all, it| derive(all, it.to_bits()));
        Self { weights: Some(Arc::new(RowWeights::new(weights))), contents, ..self }
    }

    pub fn moved(&self, rows: u64) -> Self {
        Self { first: self.first + rows, ..self.clone() }
    }

    /// The row that is its member number `member`.
    #[inline]
    pub fn row(&self, member: u64) -> u64 {
        self.first + self.listed.as_ref().map_or(member, |rows| rows[member as usize].into())
    }

    pub fn is_contiguous(&self) -> bool {
        self.listed.is_none()
    }

    /// Its first row, if its rows are neighbours and all alike.
    #[inline]
    pub fn plain_first(&self) -> Option<u64> {
        (self.is_contiguous() && self.weights.is_none()).then_some(self.first)
    }
}

/// The strata, and each one's share of an epoch.
#[derive(Debug, Default)]
pub struct Lottery {
    /// The rows of the dataset, including those that are never drawn.
    pub distinct_rows: u64,
    pub strata: Vec<Stratum>,
    /// For each stratum, the rows that it and those before it are expected to give, in fixed point.
    /// So the last is the length of an epoch.
    pub ends: Vec<u128>,
    /// The numbers of the strata that wait for all before them, when there is no shuffle.
    pub seams: Vec<usize>,
}

impl Lottery {
    pub fn rows(&self) -> u64 {
        self.ends.last().map_or(0, |end| (end >> FRACTION_BITS) as u64)
    }

    /// The most rows that a stratum gives in an epoch.
    pub fn most(&self, stratum: usize) -> u64 {
        let start = stratum.checked_sub(1).map_or(0, |before| self.ends[before]);
        (self.ends[stratum] - start).div_ceil(1 << FRACTION_BITS) as u64
    }

    /// Whether it can be drawn in blocks of neighbouring rows.
    pub fn has_blocks(&self) -> bool {
        self.strata.iter().all(|stratum| stratum.plain_first().is_some())
    }

    /// A number that differs between lotteries that draw differently. Checkpoints store it.
    pub fn digest(&self) -> u64 {
        let words = |(it, &end): (&Stratum, &u128)| {
            [it.first, it.len, it.contents, end as u64, (end >> 64) as u64]
        };
        let strata = self.strata.iter().zip(&self.ends).flat_map(words);
        strata.chain(self.seams.iter().map(|&seam| seam as u64)).fold(0, derive)
    }
}
