//! Views that draw their rows anew in each epoch: `mix`, `sample` and `balance`.

use std::sync::Arc;

use super::draw::{Draw, scaled};
use super::stake::{Rule, Stake, grouped, in_proportion};
use super::survivors::{check_listable, narrowed_strata};
use crate::dataset::Dataset;
use crate::order::{Lottery, Stratum};
use crate::system::room_for;
use crate::{DType, Error, Result};

impl Dataset {
    /// Draws each epoch's `rows` from datasets with the same columns, in the proportions of
    /// `weights`. By default there are as many as the datasets have distinct rows, and the weights are
    /// the datasets' lengths.
    ///
    /// Each dataset gives all of its rows before it gives any again, and goes on in the next epoch
    /// where it stopped. The rows' numbers count through the datasets, one after another.
    pub fn mix<'a>(
        parts: impl IntoIterator<Item = &'a Self>,
        weights: Option<&[f64]>,
        rows: Option<u64>,
    ) -> Result<Self> {
        let parts = Vec::from_iter(parts);
        if parts.is_empty() {
            return Err(Error::setting("datasets", "is empty; give at least one to mix"));
        }
        let weights = match weights {
            Some(weights) => scaled(weights, parts.len(), "datasets")?,
            None => parts.iter().map(|part| part.len() as f64).collect(),
        };
        let all = Self::concat(&Vec::from_iter(parts.iter().map(|part| part.undrawn())))?;
        let members = weights.into_iter().zip(stakes_of(parts)).collect();
        all.drawn(Stake::Group(Rule::Mix, members), rows)
    }

    /// Draws each epoch's `rows` anew, each row as often as its weight says on average. There is a
    /// weight for each distinct row, and by default an epoch has as many.
    ///
    /// If this view is drawn already, its own weights are multiplied by these.
    pub fn sample(&self, weights: &[f64], rows: Option<u64>) -> Result<Self> {
        check_listable(self.distinct_rows())?;
        let mut weights = scaled(weights, self.distinct_rows() as usize, "rows")?;
        if let Some(draw) = &self.draw {
            weights.iter_mut().zip(draw.chances()?).for_each(|(weight, chance)| *weight *= chance);
        }
        self.drawn(Stake::by_weight(0..weights.len() as u32, weights), rows)
    }

    /// Draws each epoch's `rows` equally from the classes of a column of integers. By default an
    /// epoch has as many as there are distinct rows.
    ///
    /// If this view is drawn already, its weights still hold within each class.
    pub fn balance(&self, column: &str, rows: Option<u64>) -> Result<Self> {
        self.check_integers("balance", column)?;
        check_listable(self.distinct_rows())?;
        let (bytes, dtype) = (self.column_bytes(column)?, self.composed(column)?.field.dtype);
        let keys = integers(&bytes, dtype).map(|class| class as u64);
        let classes = grouped((0..=u32::MAX).zip(keys), usize::MAX).expect("there is no limit");
        let chances = self.draw.as_ref().map(|draw| draw.chances()).transpose()?;
        let class = |(_, rows): (u64, Vec<u32>)| match &chances {
            None => (1.0, Stake::Rows(Stratum::of(rows))),
            Some(chances) => {
                let weights = rows.iter().map(|&row| chances[row as usize]).collect();
                (1.0, Stake::by_weight(rows.iter().copied(), weights))
            }
        };
        self.drawn(Stake::Group(Rule::Balance, classes.into_iter().map(class).collect()), rows)
    }

    /// The distinct rows, each once in an epoch.
    #[doc(hidden)]
    pub fn undrawn(&self) -> Self {
        Self { draw: None, ..self.clone() }
    }

    pub(crate) fn lottery(&self) -> Option<&Arc<Lottery>> {
        self.draw.as_ref().map(|draw| &draw.lottery)
    }

    fn drawn(&self, stake: Stake, rows: Option<u64>) -> Result<Self> {
        let distinct = self.distinct_rows();
        Ok(Self { draw: Draw::new(stake, rows.unwrap_or(distinct), distinct)?, ..self.clone() })
    }

    /// The draw of a view that has `rows` of this dataset's distinct rows. `parent` gives the
    /// number that each of them has here. An epoch shrinks in proportion to the distinct rows.
    pub(crate) fn narrowed_draw(
        &self,
        rows: u64,
        is_rising: bool,
        parent: &dyn Fn(u64) -> u64,
    ) -> Result<Option<Arc<Draw>>> {
        let Some(draw) = &self.draw else { return Ok(None) };
        let mut strata = Vec::new();
        draw.stake.strata(&mut strata);
        let left = narrowed_strata(&strata, rows, is_rising, parent)?;
        let (stake, counts) = draw.stake.narrowed(&mut left.into_iter())?;
        let epoch_rows = match stake {
            Stake::Group(Rule::Concat, _) => (stake.mass() as u64).max(1),
            _ => in_proportion(draw.rows, counts),
        };
        Draw::new(stake, epoch_rows, rows)
    }

    /// The draw of a view that has the distinct rows of these, one after another.
    pub(crate) fn chained_draw(parts: &[Self]) -> Result<Option<Arc<Draw>>> {
        if parts.iter().all(|part| part.draw.is_none()) {
            return Ok(None);
        }
        let sum = |rows: fn(&Self) -> u64| parts.iter().map(rows).fold(0, u64::saturating_add);
        let members = parts.iter().map(|part| part.len() as f64).zip(stakes_of(parts)).collect();
        Draw::new(Stake::Group(Rule::Concat, members), sum(Self::len), sum(Self::distinct_rows))
    }

    fn check_integers(&self, setting: &'static str, column: &str) -> Result<()> {
        let field = &self.composed(column)?.field;
        let problem = match () {
            _ if field.is_ragged => "is ragged",
            _ if field.is_encoded => "has encoded images",
            _ if field.dtype.is_float() => "has floats",
            _ if field.dtype.is_complex() => "has complex numbers",
            _ if field.row_len() > 1 => "has several values in a row",
            _ => return Ok(()),
        };
        let instead = match setting {
            "balance" => "or work out a weight for each row and use sample",
            _ => "or a ragged one",
        };
        let cure = format!("give a column with one integer for each row, {instead}");
        Err(Error::setting(setting, format!("column {field} {problem}; {cure}")))
    }

    /// Checks, without reading, that rows can be sorted by a column's lengths or by its values.
    pub(crate) fn check_bucket_by(&self, column: &str) -> Result<()> {
        match self.composed(column)?.field.is_ragged {
            true => Ok(()),
            false => self.check_integers("bucket_by", column),
        }
    }

    /// The length of each distinct row, for a column that has passed `check_bucket_by`.
    pub(crate) fn bucket_lengths(&self, column: &str) -> Result<Vec<u32>> {
        let field = &self.composed(column)?.field;
        if field.is_ragged {
            return self.lengths(column);
        }
        let mut lengths = room_for(self.distinct_rows() as usize)?;
        for (row, length) in integers(&self.column_bytes(column)?, field.dtype).enumerate() {
            lengths.push(u32::try_from(length).map_err(|_| {
                let problem = format!(
                    "column {column:?} has {length} in row {row}; a length must be from 0 to {}",
                    u32::MAX
                );
                Error::setting("bucket_by", problem)
            })?);
        }
        Ok(lengths)
    }
}

/// What each dataset draws from, when their distinct rows lie one after another.
fn stakes_of<'a>(parts: impl IntoIterator<Item = &'a Dataset>) -> impl Iterator<Item = Stake> {
    parts.into_iter().scan(0_u64, |end, part| {
        let first = std::mem::replace(end, end.saturating_add(part.distinct_rows()));
        Some(match &part.draw {
            Some(draw) => draw.stake.moved(first),
            None => Stake::Rows(Stratum::span(first, part.distinct_rows())),
        })
    })
}

fn integers(bytes: &[u8], dtype: DType) -> impl Iterator<Item = i128> {
    bytes.chunks_exact(dtype.size()).map(move |value| {
        let sign = -i128::from(dtype.is_signed() && value[value.len() - 1] >= 0x80);
        value.iter().rev().fold(sign, |high, &byte| high << 8 | i128::from(byte))
    })
}
