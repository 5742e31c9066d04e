//! Any chain of scaling and normalising, folded into `(x - mean) * scale`.

use super::Values;

/// Element `e` of a row, or of a batch, takes constant number `e / repeat % len`.
#[derive(Clone, Debug)]
pub struct Affine {
    pub repeat: usize,
    /// Mean and scale.
    pub constants: Vec<(f64, f64)>,
}

impl Affine {
    /// Folds steps of `(x - mean) / std`, whose values are fitted to `row`.
    pub(super) fn fold(row: &[usize], steps: &[(Values, Values)]) -> Self {
        let varying =
            || steps.iter().flat_map(|(mean, std)| mean.varying_axes().chain(std.varying_axes()));
        let axes = varying().min().unwrap_or(0)..varying().max().map_or(0, |last| last + 1);
        let constant = |index| {
            steps.iter().fold((0.0, 1.0), |(mean, scale), (next_mean, std)| {
                let at = |values: &Values| values.at(row, axes.clone(), index);
                (mean + at(next_mean) / scale, scale / at(std))
            })
        };
        Self {
            repeat: row[axes.end..].iter().product(),
            constants: (0..row[axes.clone()].iter().product()).map(constant).collect(),
        }
    }

    /// The constants of element `element`.
    pub fn at(&self, element: usize) -> (f64, f64) {
        self.constants[element / self.repeat % self.constants.len()]
    }

    /// The elements after which the constants begin again.
    pub fn period(&self) -> usize {
        self.repeat * self.constants.len()
    }
}
