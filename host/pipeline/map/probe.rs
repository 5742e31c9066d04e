//! Learning a map's columns from what it makes of the first rows.

use gpufeed_kernels::task::{Laid, Made};

use crate::pipeline::{Batch, HostBatch};
use crate::transform::{Lead, ListForm, ListPart, Recipe};
use crate::{Error, Field, Result};

/// The columns that a map returns, each with its form if its shape varies from batch to batch.
#[derive(Clone, Debug)]
pub struct Probe(pub Vec<(Field, Option<ListPart>)>);

impl Probe {
    /// Whether a flat column of this batch happens to have as many items as the batch has rows.
    pub fn is_ambiguous(batch: &Batch, inputs: &[Recipe]) -> bool {
        let is_flat = |recipe: &Recipe| matches!(recipe.parts[0].lead(), Lead::Items(_));
        let mut both = inputs.iter().zip(batch.columns());
        both.any(|(recipe, column)| is_flat(recipe) && column.shape()[0] == batch.rows())
    }

    /// `inputs` made the batch that the map was given. If that `is_ambiguous`, a new column may be flat.
    pub fn new(
        batch: &HostBatch,
        inputs: &[Recipe],
        batch_rows: u64,
        is_ambiguous: bool,
    ) -> Result<Self> {
        let varying = || inputs.iter().filter(|recipe| recipe.output.is_ragged);
        let places = |recipe: &Recipe| recipe.parts[0].list.map(|it| it.most_places(batch_rows));
        let most_places = varying().filter_map(places).max();
        let (rows, mut columns, mut lists) = (batch.rows(), Vec::new(), 0);
        for (leader, column) in batch.columns.iter().enumerate() {
            let Field { name, dtype, shape, .. } = &column.field;
            let namesake = inputs.iter().find(|recipe| recipe.output.name == *name);
            let (laid, axes) = match (&shape[..], namesake.map(|it| it.parts[0].lead())) {
                ([_, ..], Some(Lead::Items(_) | Lead::Bounds(_))) => (Some(Laid::Flat), 1),
                ([_, ..], None) if is_ambiguous => (Some(Laid::Flat), 1),
                ([first], _) | ([first, ..], Some(Lead::Rows)) if *first == rows => (None, 1),
                ([first, ..], _) if *first == rows && most_places.is_none() => (None, 1),
                ([first, _, ..], _) if *first == rows => (Some(Laid::Early), 2),
                ([_, ..], _) if most_places.is_some() => (Some(Laid::Flat), 1),
                _ => return Err(other_rows(&column.field, rows)),
            };
            let field =
                Field { is_ragged: laid.is_some(), ..Field::new(name, *dtype, &shape[axes..]) };
            if let Some(problem) = field.problem() {
                return Err(Error::setting("map", problem));
            }
            let list = laid.zip(most_places).map(|(laid, most)| {
                // The function may add to each row, as it does when it puts special tokens in.
                let seen = shape[..axes].iter().product::<usize>().div_ceil(rows) as u64;
                let longest = (most.div_ceil(batch_rows).max(seen) + SPARE_ITEMS) as u32;
                let form = ListForm {
                    laid,
                    taken: u32::MAX,
                    longest,
                    least: 0,
                    multiple: 1,
                    is_fixed: false,
                    is_packed: false,
                    item_bytes: field.row_bytes(),
                };
                lists += 1;
                ListPart { leader, number: lists - 1, form, made: Made::Items, fill: 0 }
            });
            columns.push((field, list));
        }
        match columns.is_empty() {
            true => Err(Error::setting("map", "returned no columns; return at least one")),
            false => Ok(Self(columns)),
        }
    }
}

/// How much longer than the longest that it is given a row may be, when a map returns it.
const SPARE_ITEMS: u64 = 128;

pub fn other_rows(returned: &Field, rows: usize) -> Error {
    let problem = format!(
        "returned {returned} for a batch of {rows} rows; keep the rows as the first axis, and use `filter` to leave some out"
    );
    Error::setting("map", problem)
}
