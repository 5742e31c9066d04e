//! What a user asks for, folded into one fused step for each column.

mod affine;
mod recipe;
mod values;

pub(crate) use affine::Affine;
pub(crate) use recipe::{Operation, Recipe};
pub use values::Values;

use crate::DType;

/// One link in the chain that a column goes through. The whole chain runs as one kernel, with one
/// rounding at its end.
///
/// Arithmetic gives `float32` unless the chain has a cast to another float type.
#[derive(Clone, Debug)]
pub struct Transform(Link);

#[derive(Clone, Debug)]
enum Link {
    Normalize { mean: Values, std: Values, axis: Option<isize> },
    Scale(f64),
    Cast(DType),
}

impl Transform {
    /// `(x - mean) / std`. Both broadcast against a row as in NumPy, so a list runs along the last axis.
    pub fn normalize(mean: impl Into<Values>, std: impl Into<Values>) -> Self {
        Self(Link::Normalize { mean: mean.into(), std: std.into(), axis: None })
    }

    /// `(x - mean) / std`, with lists that run along `axis` of a row: 0 for channels-first images.
    /// A negative axis counts from the end.
    pub fn normalize_along(axis: isize, mean: impl Into<Values>, std: impl Into<Values>) -> Self {
        Self(Link::Normalize { mean: mean.into(), std: std.into(), axis: Some(axis) })
    }

    /// `x * factor`.
    pub fn scale(factor: f64) -> Self {
        Self(Link::Scale(factor))
    }

    /// Converts to any float type, or to an integer type that holds every stored value.
    pub fn cast(dtype: DType) -> Self {
        Self(Link::Cast(dtype))
    }
}
