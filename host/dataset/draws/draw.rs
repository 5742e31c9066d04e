//! What a dataset keeps of a mix, a sample or a balance.

use std::sync::Arc;

use super::stake::Stake;
use crate::dataset::arithmetic::MAX_ROWS;
use crate::order::{DrawMark, Lottery};
use crate::system::{room_for, zeros};
use crate::{Error, Result};

/// How an epoch's rows are drawn from a dataset's distinct rows.
#[derive(Debug)]
pub struct Draw {
    /// The rows of an epoch.
    pub rows: u64,
    pub lottery: Arc<Lottery>,
    pub mark: DrawMark,
    pub(super) stake: Stake,
}

impl PartialEq for Draw {
    fn eq(&self, other: &Self) -> bool {
        self.mark == other.mark
    }
}

impl Draw {
    pub(super) fn new(stake: Stake, rows: u64, distinct_rows: u64) -> Result<Option<Arc<Self>>> {
        if !(1..=MAX_ROWS).contains(&rows) {
            let problem = format!("is {rows}; an epoch must have from 1 to 2^56, or leave it out");
            return Err(Error::setting("rows", problem));
        }
        if stake.mass() == 0.0 {
            return Err(Error::view(
                "sample",
                "all rows that are left have the weight 0, so none can be drawn; keep one that has a weight",
            ));
        }
        let lottery = Arc::new(stake.lottery(rows, distinct_rows));
        Ok(Some(Arc::new(Self { rows, mark: stake.mark(&lottery), lottery, stake })))
    }

    /// How often each distinct row is expected in an epoch, on a scale where the likeliest row has
    /// 1.
    pub(super) fn chances(&self) -> Result<Vec<f64>> {
        let (mut chances, mut start) = (zeros(self.lottery.distinct_rows as usize)?, 0);
        for (stratum, &end) in self.lottery.strata.iter().zip(&self.lottery.ends) {
            let expected = (end - std::mem::replace(&mut start, end)) as f64;
            for member in 0..stratum.len {
                chances[stratum.row(member) as usize] = match &stratum.weights {
                    Some(weights) => weights.each[member as usize] / weights.total() * expected,
                    None => expected / stratum.len as f64,
                };
            }
        }
        scaled(&chances, chances.len(), "rows")
    }
}

/// Checks a weight for each of `count` things, and divides them by the largest.
pub fn scaled(weights: &[f64], count: usize, things: &str) -> Result<Vec<f64>> {
    let refuse = |problem: String| Err(Error::setting("weights", problem));
    if weights.len() != count {
        return refuse(format!(
            "has {}, but there are {count} {things}; give one for each",
            weights.len()
        ));
    }
    if let Some(at) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        return refuse(format!(
            "has {} at place {at}; each must be finite, and not negative",
            weights[at]
        ));
    }
    let largest = weights.iter().copied().fold(0.0, f64::max);
    if largest == 0.0 {
        return refuse("are all 0, so nothing could be drawn; make at least one positive".into());
    }
    let mut scaled = room_for(count)?;
    // A negative zero must not count as another weight.
    scaled.extend(weights.iter().map(|weight| (weight / largest).abs()));
    Ok(scaled)
}
