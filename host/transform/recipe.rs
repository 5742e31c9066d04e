//! How each delivered column is made from stored ones.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::link::Link;
use super::{Custom, ImageCut, Operation, Portion, Sizes, Transform, chain, cut};
use crate::schema::no_such_column;
use crate::{DType, Error, Field, Result};

/// One column of a batch.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub output: Field,
    pub parts: Vec<Portion>,
}

impl Recipe {
    /// The most that a batch of these rows takes, padded.
    pub fn buffer_bytes(&self, rows: u64) -> u64 {
        let varying = self.parts[0].list.filter(|_| self.output.is_ragged);
        padded_bytes(self.output.row_bytes(), varying.map_or(rows, |list| list.most_places(rows)))
    }
}

/// The bytes of these rows, padded to the alignment of `cuMemAlloc`.
pub fn padded_bytes(row_bytes: usize, rows: u64) -> u64 {
    // This is far more than any machine has, and still safe to add up.
    const HUGE: u64 = 1 << 46;
    (row_bytes as u64).saturating_mul(rows).min(HUGE).next_multiple_of(256)
}

/// Lets a GPU make the stored column `targets` from `inputs`, whatever transforms either has.
pub fn share_tokens(recipes: &mut [Recipe], (inputs, targets): (usize, usize)) {
    let mut parts = recipes.iter_mut().flat_map(|recipe| &mut recipe.parts);
    let Some(part) = parts.find(|part| part.column == targets) else { return };
    if part.mix().is_some() {
        return;
    }
    part.follows = Some(inputs);
    if let Operation::Custom(Custom { before, .. }) = &mut part.operation {
        // A user's kernel needs whole rows, so those are put together for it first.
        let copy =
            || Portion::new(targets, part.input.clone(), part.input.clone(), Operation::Copy);
        before.get_or_insert_with(|| Box::new(copy())).follows = Some(inputs);
    }
}

/// The transforms and concats that a builder was given.
#[derive(Clone, Debug, Default)]
pub struct Wishes {
    pub chains: HashMap<String, Vec<Transform>>,
    pub concats: Vec<(String, Vec<String>)>,
    /// Each stored column that is delivered several times, with the names of its views.
    pub views: Vec<(String, Vec<String>)>,
    /// The sizes of the images in each encoded column whose chain needs them to have one size.
    pub sizes: HashMap<String, Sizes>,
    /// The parts that need no chain: of the columns that are made of ragged ones, and of images that
    /// are only cut.
    pub parts: HashMap<String, Portion>,
}

impl Wishes {
    /// The batch's columns, in the order of `inputs`. A concat stands where its first part would.
    pub fn recipes(&self, inputs: &[Field]) -> Result<Vec<Recipe>> {
        let numbers: HashMap<_, _> = inputs
            .iter()
            .enumerate()
            .map(|(number, field)| (field.name.as_str(), number))
            .collect();
        let number_of = |setting, name: &str| {
            numbers.get(name).copied().ok_or_else(|| {
                Error::setting(setting, no_such_column(name, inputs.iter()).to_string())
            })
        };
        let mut unmade = HashSet::<_>::from_iter(self.concats.iter().map(|(name, _)| name));
        let is_viewed = |name| self.views.iter().any(|(column, _)| column == name);
        for name in self.chains.keys().filter(|name| !unmade.contains(name) && !is_viewed(*name)) {
            number_of("transforms", name)?;
        }

        let mut recipes = Vec::new();
        let mut is_joined = vec![false; inputs.len()];
        for (name, members) in &self.concats {
            let refuse =
                |problem: String| Err(Error::setting("concat", format!("{name:?} {problem}")));
            if numbers.contains_key(name.as_str()) || !unmade.remove(name) {
                return refuse("is already the name of a column; choose another".into());
            }
            let columns = members
                .iter()
                .map(|member| number_of("concat", member))
                .collect::<Result<Vec<_>>>()?;
            if let Some(&twice) =
                columns.iter().find(|&&column| std::mem::replace(&mut is_joined[column], true))
            {
                return refuse(format!(
                    "takes {:?}, which is already taken; list each column once",
                    inputs[twice].name
                ));
            }
            let dtype =
                match self.chain(name) {
                    _ if columns.is_empty() => {
                        return refuse("has no columns; list at least one".into());
                    }
                    [] => DType::F32,
                    [Transform(Link::Cast(dtype))] if dtype.is_float() => *dtype,
                    _ => return refuse(
                        "can only be cast to a float type; give other transforms to its columns"
                            .into(),
                    ),
                };
            recipes.push(self.matrix(name, dtype, &columns, inputs)?);
        }
        for column in (0..inputs.len()).filter(|&column| !is_joined[column]) {
            let part = self.part(column, &inputs[column], None)?;
            recipes.push(Recipe { output: part.output.clone(), parts: vec![part] });
        }
        recipes.sort_by_key(|recipe| recipe.parts[0].column);
        Ok(recipes)
    }

    /// Divides the wishes into those before a map and those after it. Before the map, lists are
    /// laid out and encoded images are cut.
    pub fn split<'a>(&self, inputs: impl Iterator<Item = &'a Field>) -> Result<(Self, Self)> {
        let mut first = Self { parts: self.parts.clone(), ..Self::default() };
        let mut later = Self { parts: HashMap::new(), sizes: HashMap::new(), ..self.clone() };
        for input @ Field { name, .. } in inputs {
            if input.is_ragged {
                later.chains.remove(name);
                later.views.retain(|(_, views)| !views.contains(name));
                later
                    .chains
                    .retain(|own, _| self.view(name).is_none_or(|(column, _)| column != own));
            } else if input.is_encoded {
                let (cut, rest) = self.cut(input, self.chain(name)).map_err(refusal(input))?;
                let cut = Arc::new(cut.expect("an encoded column has a cut"));
                let part = chain::reduce(0, &cut.output, &[], false).map_err(refusal(input))?;
                first.parts.insert(name.clone(), Portion { cut: Some(cut), ..part });
                later.chains.insert(name.clone(), rest);
            }
        }
        Ok((first, later))
    }

    fn cut(
        &self,
        input: &Field,
        links: &[Transform],
    ) -> Result<(Option<ImageCut>, Vec<Transform>), String> {
        let view = self.view(&input.name).map_or(0, |(_, number)| number);
        cut::split(input, links, view, self.sizes.get(&input.name))
    }

    /// A view that has no chain of its own takes its column's.
    pub fn chain(&self, name: &str) -> &[Transform] {
        let inherited = || self.chains.get(self.view(name)?.0);
        self.chains.get(name).or_else(inherited).map_or(&[], Vec::as_slice)
    }

    /// The column that this is a view of, and its number among that column's views.
    fn view(&self, name: &str) -> Option<(&str, u32)> {
        self.views.iter().find_map(|(column, views)| {
            Some((&**column, views.iter().position(|view| view == name)? as u32))
        })
    }

    fn matrix(
        &self,
        name: &str,
        dtype: DType,
        columns: &[usize],
        inputs: &[Field],
    ) -> Result<Recipe> {
        let mut parts = columns
            .iter()
            .map(|&column| self.part(column, &inputs[column], Some(dtype)))
            .collect::<Result<Vec<_>>>()?;
        let (mut start, width) = (0, parts.iter().map(|part| part.output.row_len()).sum());
        for part in &mut parts {
            part.in_matrix = Some((start, width));
            start += part.output.row_len();
        }
        let output = Field::new(name, dtype, [width]);
        output
            .problem()
            .map_or(Ok(Recipe { output, parts }), |problem| Err(Error::setting("concat", problem)))
    }

    fn part(&self, column: usize, input: &Field, matrix_type: Option<DType>) -> Result<Portion> {
        if let Some(part) = self.parts.get(&input.name) {
            let problem = format!(
                "{:?} comes of a ragged column, and has no place in a matrix; deliver it by itself",
                input.name
            );
            return match matrix_type {
                Some(_) => Err(Error::setting("concat", problem)),
                None => Ok(Portion { column, ..part.clone() }),
            };
        }
        let links: Vec<_> = self
            .chain(&input.name)
            .iter()
            .cloned()
            .chain(matrix_type.map(Transform::cast))
            .collect();
        let part = self.cut(input, &links).and_then(|(cut, rest)| {
            let input = cut.as_ref().map_or(input, |cut| &cut.output);
            let part = chain::reduce(column, input, &rest, matrix_type.is_some())?;
            Ok(Portion { cut: cut.map(Arc::new), ..part })
        });
        part.map_err(refusal(input))
    }
}

/// The error for a problem with this column's chain.
pub fn refusal(column: &Field) -> impl Fn(String) -> Error {
    |problem| Error::setting("transforms", format!("column {:?}: {problem}", column.name))
}

/// Each stored column's part, in the columns' order, with the number of the buffer that it fills.
pub fn portions(recipes: &[Recipe]) -> Vec<(usize, &Portion)> {
    let each = recipes
        .iter()
        .enumerate()
        .flat_map(|(buffer, recipe)| recipe.parts.iter().map(move |part| (buffer, part)));
    let mut parts: Vec<_> = each.collect();
    parts.sort_by_key(|(_, part)| part.column);
    parts
}
