//! A column's chain, checked and reduced to what a device does.

use super::{Affine, Link, Transform, Values};
use crate::{DType, Error, Field, Result};

#[derive(Clone, Debug)]
pub struct Recipe {
    pub input: Field,
    pub output: Field,
    pub operation: Operation,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Copy,
    Widen,
    Convert(Affine),
}

impl Recipe {
    pub fn new(input: &Field, chain: &[Transform]) -> Result<Self> {
        reduce(input, chain).map_err(|problem| {
            Error::setting("transforms", format!("column {:?}: {problem}", input.name))
        })
    }

    /// Whether the arithmetic is done in `f64`. The kernels decide by the same rule.
    pub fn is_wide(&self) -> bool {
        [self.input.dtype, self.output.dtype]
            .iter()
            .any(|&dtype| dtype.size() > 2 && dtype != DType::F32)
    }
}

fn reduce(input: &Field, chain: &[Transform]) -> Result<Recipe, String> {
    let (stored, row) = (input.dtype, input.shape.as_slice());
    let mut steps = Vec::new();
    let mut dtype = stored;
    let mut cast = false;
    for Transform(link) in chain {
        match link {
            Link::Normalize { mean, std, axis } => {
                steps.push(normalization(row, mean, std, *axis)?)
            }
            Link::Scale(factor) if factor.is_normal() => {
                steps.push(normalization(row, &0.0.into(), &factor.recip().into(), None)?)
            }
            Link::Scale(factor) => {
                return Err(format!("cannot scale by {factor}; give a finite factor other than 0"));
            }
            Link::Cast(target) => {
                check_cast(dtype, *target)?;
                (dtype, cast) = (*target, true);
                continue;
            }
        }
        if stored.is_complex() {
            return Err(format!(
                "{stored} is delivered only as it is; save the two parts as floats"
            ));
        }
        if !(cast && dtype.is_float()) {
            dtype = DType::F32;
        }
    }

    let operation = if steps.is_empty() && dtype == stored {
        Operation::Copy
    } else if dtype.is_float() {
        Operation::Convert(Affine::fold(row, &steps))
    } else {
        Operation::Widen
    };
    let recipe =
        Recipe { input: input.clone(), output: Field { dtype, ..input.clone() }, operation };
    if let Operation::Convert(affine) = &recipe.operation {
        let limit = if recipe.is_wide() { f64::MAX } else { f32::MAX.into() };
        if !affine.constants.iter().all(|(mean, scale)| mean.abs() <= limit && scale.abs() <= limit)
        {
            return Err(
                "the chain's constants overflow; check for a std that is almost 0".to_owned()
            );
        }
    }
    Ok(recipe)
}

fn normalization(
    row: &[usize],
    mean: &Values,
    std: &Values,
    axis: Option<isize>,
) -> Result<(Values, Values), String> {
    let fit = |name: &str, values: &Values| match values
        .data()
        .iter()
        .position(|value| !value.is_finite())
    {
        Some(index) => Err(format!(
            "{name} is {} at index {index}; compute it with NaN left out",
            values.data()[index]
        )),
        None => values.fitted(row, axis).map_err(|problem| format!("{name} {problem}")),
    };
    if let Some(index) = std.data().iter().position(|&value| value == 0.0) {
        return Err(format!("std is 0 at index {index}; use 1 for a feature that never varies"));
    }
    Ok((fit("mean", mean)?, fit("std", std)?))
}

fn check_cast(from: DType, to: DType) -> Result<(), String> {
    let is_integer =
        |dtype: DType| !dtype.is_float() && !dtype.is_complex() && dtype != DType::Bool;
    let widens = from == DType::Bool
        || is_integer(from) && to.size() > from.size() && (to.is_signed() || !from.is_signed());
    if from == to || to.is_float() && !from.is_complex() || is_integer(to) && widens {
        return Ok(());
    }
    Err(format!(
        "{to} cannot hold every {from}; cast to a float or a wider integer, or save the column as {to}"
    ))
}
