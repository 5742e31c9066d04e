//! What is written under a row's images: its class, or the two that it is mixed of.

use super::elements::Numbers;
use super::paper::can_write;
use crate::plan::Demand;
use crate::transform::{Operation, Recipe};
use crate::{Batch, Result};

pub struct Captions<'a> {
    name: &'a str,
    numbers: Numbers<'a>,
    vocabulary: &'a [String],
    /// Whether a row has a weight for each class, and not one code.
    has_weights: bool,
}

impl<'a> Captions<'a> {
    /// Takes the captions from the column that looks most like labels, if any could be labels.
    pub fn new(demand: &'a Demand, batch: &'a Batch) -> Result<Option<Self>> {
        let vocabulary = |recipe: &Recipe| demand.given.data.vocabulary(&recipe.output.name);
        let is_named = |recipe: &Recipe| {
            let name = recipe.output.name.to_lowercase();
            name == "y"
                || ["label", "class", "cls", "target"].iter().any(|word| name.contains(word))
        };
        let is_mixed = |recipe: &Recipe| matches!(recipe.parts[0].operation, Operation::Labels(_));
        let could_be = |recipe: &Recipe| {
            let [part] = &recipe.parts[..] else { return false };
            let is_kept = match &part.operation {
                Operation::Convert(arithmetic) => arithmetic.ops.is_empty(),
                Operation::Image(..) | Operation::Custom(_) => false,
                _ => true,
            };
            let is_soft = is_mixed(recipe) || is_named(recipe) && is_weights(batch, recipe);
            is_kept
                && part.list.is_none()
                && !recipe.output.dtype.is_complex()
                && Some(part.column) != demand.index_column()
                && (part.input.row_len() == 1 || is_soft)
        };
        let candidates = demand.recipes.iter().zip(batch.columns()).filter(|(it, _)| could_be(it));
        let best = candidates
            .min_by_key(|(it, _)| (!is_mixed(it), !is_named(it), vocabulary(it).is_none()));
        let Some((recipe, column)) = best else { return Ok(None) };
        Ok(Some(Self {
            name: column.name(),
            numbers: Numbers::new(column)?,
            vocabulary: vocabulary(recipe).unwrap_or_default(),
            has_weights: recipe.output.row_len() > 1,
        }))
    }

    /// One or two lines. A weight comes first, so that it is not cut off.
    pub fn of(&self, row: usize) -> Vec<String> {
        if !self.has_weights {
            return vec![self.class(self.numbers.get(row, 0))];
        }
        let all =
            (0..self.numbers.row_len).map(|class| (self.numbers.get(row, class), class as f64));
        let mut weights = Vec::from_iter(all.filter(|&(weight, _)| weight > 0.0));
        weights.sort_by(|a, b| b.0.total_cmp(&a.0));
        let line = |&(weight, class): &(f64, f64)| format!("{weight:.2} {}", self.class(class));
        match weights[..] {
            [(weight, class)] if weight > 0.995 => vec![self.class(class)],
            _ => weights.iter().take(2).map(line).collect(),
        }
    }

    /// A name that the font lacks letters for gives way to the code.
    fn class(&self, code: f64) -> String {
        let is_whole = code.fract() == 0.0;
        match self.vocabulary.get(code as usize).filter(|_| is_whole && code >= 0.0) {
            Some(word) if !word.is_empty() && can_write(word) => word.clone(),
            _ if is_whole => format!("{} {code}", self.name),
            _ => format!("{} {}", self.name, code as f32),
        }
    }
}

/// Whether a column was stored one-hot or soft: its first row adds up to 1.
fn is_weights(batch: &Batch, recipe: &Recipe) -> bool {
    let adds_up = |numbers: Numbers| {
        let weights = || (0..numbers.row_len).map(|class| numbers.get(0, class));
        weights().all(|weight| weight >= 0.0) && (weights().sum::<f64>() - 1.0).abs() < 0.02
    };
    recipe.output.shape.len() == 1
        && !recipe.output.dtype.is_complex()
        && Numbers::new(&batch[&recipe.output.name]).is_ok_and(adds_up)
}
