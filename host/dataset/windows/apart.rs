//! Keeping the windows of a training set clear of those of a validation set.

use std::ops::Range;

use crate::dataset::Dataset;
use crate::dataset::provenance::{Openings, Provenance};
use crate::{Error, Result};

/// The rows that are traced at once.
const PART_ROWS: usize = 1 << 14;
/// A validation block costs the training set a window's length on either side. By default it is this
/// many lengths long, so that the cost is about a quarter of the validation set.
const BLOCK_LENGTHS: u64 = 8;

impl Dataset {
    /// As [`split_blocks`](Self::split_blocks) for windows, without the training windows that share
    /// a step with a validation window. By default a block is about eight times as long as a window.
    pub fn split_apart(
        &self,
        fraction: f64,
        seed: u64,
        block_rows: Option<u64>,
    ) -> Result<(Self, Self)> {
        let (steps, stride) = self.provenance.windows().ok_or_else(|| {
            Error::setting("gap", "is for windows, and these rows are none; split after `windows`")
        })?;
        let smaller_side = self.distinct_rows() as f64 * fraction.min(1.0 - fraction);
        let blocks =
            (smaller_side / (BLOCK_LENGTHS * steps.div_ceil(stride)) as f64).round().max(1.0);
        let usual = ((smaller_side / blocks).round() as u64).max(1);
        let (training, validation) =
            self.split_blocks(fraction, seed, block_rows.unwrap_or(usual))?;
        Ok((training.apart_from(&validation)?, validation))
    }

    /// Whether its rows are windows, of which neighbours share steps.
    #[doc(hidden)]
    pub fn has_overlaps(&self) -> bool {
        self.provenance.windows().is_some_and(|(steps, stride)| stride < steps)
    }

    /// Only the windows that share no step with a window of `other`, or the rows that it does not
    /// have. Both are views of the same opened data.
    pub fn apart_from(&self, other: &Self) -> Result<Self> {
        let openings =
            Provenance::chained([(0, &self.provenance), (0, &other.provenance)]).openings();
        if openings.len() == self.provenance.openings().len() + other.provenance.openings().len() {
            let problem = "these datasets were opened separately, so their rows cannot be compared; open the data once, and make both views of that";
            return Err(Error::view("apart_from", problem));
        }
        // Merging as they come keeps the list short, since neighbours mostly overlap.
        let mut taken = Vec::<Range<u64>>::new();
        for steps in other.source_steps(&openings) {
            steps?.into_iter().for_each(|steps| merge(&mut taken, steps));
        }
        taken.sort_unstable_by_key(|steps| steps.start);
        std::mem::take(&mut taken).into_iter().for_each(|steps| merge(&mut taken, steps));

        let is_clear = |steps: Range<u64>| {
            let next = taken.get(taken.partition_point(|it| it.end <= steps.start));
            next.is_none_or(|it| it.start >= steps.end)
        };
        let (mut traced, mut is_any_clear) = (Ok(()), false);
        let parts = self
            .source_steps(&openings)
            .map_while(|it| it.map_err(|cause| traced = Err(cause)).ok());
        let clear = self.filter(parts.flatten().map(is_clear).inspect(|it| is_any_clear |= it));
        traced?;
        if !is_any_clear {
            let problem = "every row shares a step with the other side, so none is left; hold out less, or in longer blocks";
            return Err(Error::view("apart_from", problem));
        }
        clear
    }

    /// The range of steps that each row has among the opened datasets. They come a part of the rows
    /// at a time.
    fn source_steps(&self, openings: &Openings) -> impl Iterator<Item = Result<Vec<Range<u64>>>> {
        let rows = self.distinct_rows();
        (0..rows).step_by(PART_ROWS).map(move |first| {
            let mut stored = Vec::from_iter((first..rows).take(PART_ROWS));
            self.subset.to_stored(&mut stored);
            let mut starts = stored.clone();
            self.provenance.trace(&mut starts, openings)?;
            let steps = |(start, stored): (u64, u64)| match self.provenance.part(stored).0 {
                Provenance::Windows { steps, .. } => start..start + steps,
                _ => start..start + 1,
            };
            Ok(starts.into_iter().zip(stored).map(steps).collect())
        })
    }
}

/// Adds `steps` to the list, or to its last range if they begin within that.
fn merge(list: &mut Vec<Range<u64>>, steps: Range<u64>) {
    match list.last_mut().filter(|last| (last.start..=last.end).contains(&steps.start)) {
        Some(last) => last.end = last.end.max(steps.end),
        None => list.push(steps),
    }
}
