//! The one transform that reaches beyond its column: mixing changes the labels too.

use super::augment::MixedLabels;
use super::{Operation, Portion, Recipe, portions};
use crate::schema::no_such_column;
use crate::{DType, Error, Field, Result};

/// Makes soft labels of the columns that MixUp and CutMix name. `vocabulary` gives the number of a
/// column's class names.
pub fn mix_labels(
    recipes: &mut [Recipe],
    vocabulary: impl Fn(&str) -> Option<usize>,
) -> Result<()> {
    let mixing = |(_, part): (usize, &Portion)| {
        Some((part.input.name.clone(), part.augment()?.mixing.clone()?))
    };
    let all = Vec::from_iter(portions(recipes).into_iter().filter_map(mixing));
    for (index, (images, mixing)) in all.iter().enumerate() {
        let name = &mixing.labels;
        let refuse = |problem: String| {
            let problem =
                format!("column {images:?}: the labels {name:?} of MixUp or CutMix {problem}");
            Error::setting("transforms", problem)
        };
        match all[..index].iter().find(|(_, earlier)| earlier.labels == *name) {
            Some((_, earlier)) if earlier == mixing => continue,
            Some((other, _)) => {
                return Err(refuse(format!(
                    "are mixed in another way for {other:?}; give both columns the same arguments, and for CutMix the same size"
                )));
            }
            None => {}
        }
        let has_them = |recipe: &Recipe| recipe.parts.iter().any(|it| it.input.name == *name);
        let Some(place) = recipes.iter().position(has_them) else {
            let missing = no_such_column(name, recipes.iter().map(|recipe| &recipe.output));
            return Err(refuse(format!("must be a column: {missing}")));
        };
        let recipe = &mut recipes[place];
        let part = &mut recipe.parts[0];
        let encoded = match &part.operation {
            _ if part.in_matrix.is_some() => {
                return Err(refuse(
                    "are part of a concat; deliver them as a column of their own".into(),
                ));
            }
            Operation::Copy | Operation::Widen => None,
            Operation::Convert(arithmetic) if arithmetic.ops.is_empty() => None,
            Operation::OneHot(one_hot) => Some((one_hot, &part.output.shape[..])),
            _ => {
                return Err(refuse(
                    "can only have OneHot and Cast; leave their other transforms out".into(),
                ));
            }
        };
        let (labels, shape) =
            MixedLabels::new(mixing, &part.input, encoded, vocabulary(name)).map_err(refuse)?;
        let is_cast = part.output.dtype.is_float() && !matches!(part.operation, Operation::Copy);
        let output = Field::new(name, if is_cast { part.output.dtype } else { DType::F32 }, shape);
        output
            .problem()
            .map_or(Ok(()), |problem| Err(refuse(format!("cannot be made: {problem}"))))?;
        (part.operation, part.output) = (Operation::Labels(labels), output.clone());
        recipe.output = output;
    }
    Ok(())
}
