//! The arguments of MixUp and CutMix.

use gpufeed_kernels::augment::MixOdds;

use super::check;

/// Beyond these, lambda is as good as always 0 or 1, or always a half.
const ALPHAS: [f64; 2] = [1e-6, 1e6];

/// A MixUp as the user asked for it, or a CutMix if `cuts` is set.
#[derive(Clone, Debug)]
pub struct MixWish {
    pub cuts: bool,
    pub alpha: f64,
    pub labels: String,
    pub classes: Option<usize>,
}

/// The ways of mixing, with their weights. Each batch gets one of them. `None` stands for a
/// transform that does not mix, which `fit` refuses.
#[derive(Clone, Debug)]
pub struct MixChoice(pub Vec<(Option<MixWish>, f64)>);

/// A column's checked mixing.
#[derive(Clone, Debug, PartialEq)]
pub struct Mixing {
    pub odds: MixOdds,
    pub labels: String,
    pub classes: Option<usize>,
}

impl MixChoice {
    /// Checks the choice, and works out its odds for images of this height and width.
    pub(super) fn fit(&self, size: [u32; 2]) -> Result<Mixing, String> {
        let (first, last) = match &self.0[..] {
            [(Some(only), _)] => (only, only),
            [(Some(first), _), (Some(last), _)] if first.cuts != last.cuts => (first, last),
            _ => return Err("RandomChoice chooses between a MixUp and a CutMix; give it one of each, and give other transforms a probability of their own".to_owned()),
        };
        let classes = first.classes.or(last.classes);
        if first.labels != last.labels || last.classes.is_some_and(|it| Some(it) != classes) {
            return Err(
                "MixUp and CutMix differ in their labels or num_classes; give both the same"
                    .to_owned(),
            );
        }
        let (mut alphas, mut weights) = ([0.0; 2], [0.0; 2]);
        for (wish, weight) in
            self.0.iter().filter_map(|(wish, weight)| Some((wish.as_ref()?, weight)))
        {
            let (name, alpha) = (if wish.cuts { "CutMix" } else { "MixUp" }, wish.alpha);
            check::range(name, [alpha; 2], ALPHAS).map_err(|_| {
                let [least, most] = ALPHAS;
                format!("{name}'s alpha is {alpha}; give one from {least} to {most}, or leave {name} out")
            })?;
            (alphas[usize::from(wish.cuts)], weights[usize::from(wish.cuts)]) = (alpha, *weight);
        }
        let total = weights[0] + weights[1];
        if !total.is_normal() || weights.iter().any(|&weight| weight < 0.0) {
            let given = Vec::from_iter(self.0.iter().map(|(_, weight)| weight));
            return Err(format!(
                "RandomChoice's probabilities are {given:?}; none may be negative, and one must be above 0"
            ));
        }
        let size = if alphas[1] > 0.0 { size } else { [0; 2] };
        let odds = MixOdds { alphas, cut_chance: weights[1] / total, size };
        Ok(Mixing { odds, labels: first.labels.clone(), classes })
    }
}
