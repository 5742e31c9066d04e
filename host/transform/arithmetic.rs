//! A chain's operations on single elements, with their constants spread over a row.

use gpufeed_kernels::Op;

use super::Values;

/// An operation as the user asked for it.
#[derive(Clone, Debug)]
pub(super) struct Computation {
    pub op: Op,
    /// The axis of a row along which lists of constants run. Without one, they broadcast.
    pub axis: Option<isize>,
    /// Each has the name that errors give it. Those of `Affine` are a mean and a standard deviation.
    pub constants: [(&'static str, Values); 2],
}

impl Computation {
    /// Multiplies by `factor`.
    pub fn scaling(factor: f64) -> Self {
        let constants = [("", 0.0.into()), ("", factor.recip().into())];
        Self { op: Op::Affine, axis: None, constants }
    }
}

/// An operation whose constants have been checked, and given as many axes as a row has.
#[derive(Clone, Debug)]
pub(super) struct FittedOp {
    pub op: Op,
    pub constants: [Values; 2],
}

impl FittedOp {
    pub fn new(computation: &Computation, row: &[usize]) -> Result<Self, String> {
        let &Computation { op, axis, constants: ref named } = computation;
        let fit = |(name, values): &(&str, Values)| {
            let is_bad = |value: &f64| value.is_nan() || value.is_infinite() && op != Op::Clip;
            match values.data().iter().position(is_bad) {
                Some(index) => Err(format!(
                    "{name} is {} at index {index}; compute it with NaN left out",
                    values.data()[index]
                )),
                None => values.fitted(row, axis).map_err(|problem| format!("{name} {problem}")),
            }
        };
        if let Some(index) =
            named[1].1.data().iter().position(|&std| op == Op::Affine && std == 0.0)
        {
            return Err(format!(
                "std is 0 at index {index}; use 1 for a feature that never varies"
            ));
        }
        Ok(Self { op, constants: [fit(&named[0])?, fit(&named[1])?] })
    }

    pub fn varying_axes(&self) -> impl Iterator<Item = usize> {
        self.constants.iter().flat_map(Values::varying_axes)
    }
}

/// All of a chain's arithmetic, as the devices are given it. Element `e` of a row, or of a batch,
/// takes each operation's constants number `e / repeat % len`.
#[derive(Clone, Debug)]
pub struct Arithmetic {
    pub repeat: usize,
    pub len: usize,
    pub ops: Vec<(Op, Vec<[f64; 2]>)>,
    /// Whether it is done in `f64`. The kernels decide by the same rule.
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub wide: bool,
}

impl Arithmetic {
    /// Neighbouring steps of scaling and normalising are folded into one.
    pub(super) fn new(row: &[usize], stages: &[FittedOp], wide: bool) -> Result<Self, String> {
        let varying = || stages.iter().flat_map(FittedOp::varying_axes);
        let axes = varying().min().unwrap_or(0)..varying().max().map_or(0, |last| last + 1);
        let (repeat, len) = (row[axes.end..].iter().product(), row[axes.clone()].iter().product());
        let constants = |run: &[FittedOp], index| {
            let at = |stage: &FittedOp| {
                stage.constants.each_ref().map(|values| values.at(row, axes.clone(), index))
            };
            match run[0].op {
                Op::Affine => run.iter().map(at).fold([0.0, 1.0], |[mean, scale], [next, std]| {
                    [mean + next / scale, scale / std]
                }),
                _ => at(&run[0]),
            }
        };
        let runs = stages.chunk_by(|a, b| a.op == Op::Affine && b.op == Op::Affine);
        let ops: Vec<(_, Vec<_>)> = runs
            .map(|run| (run[0].op, (0..len).map(|index| constants(run, index)).collect()))
            .collect();

        if ops.len() > Op::MAX_IN_CHAIN {
            return Err(format!(
                "the chain has {} steps of arithmetic, over the limit of {}",
                ops.len(),
                Op::MAX_IN_CHAIN
            ));
        }
        let limit = if wide { f64::MAX } else { f32::MAX.into() };
        for (op, constants) in &ops {
            match op {
                Op::Affine
                    if !constants.as_flattened().iter().all(|constant| constant.abs() <= limit) =>
                {
                    return Err("the chain's constants overflow; check for a std that is almost 0"
                        .to_owned());
                }
                Op::Clip if constants.iter().any(|[min, max]| min > max) => {
                    return Err("a clip's min is above its max; swap them".to_owned());
                }
                _ => {}
            }
        }
        Ok(Self { repeat, len, ops, wide })
    }

    /// Which constants element `element` takes.
    pub fn index(&self, element: usize) -> usize {
        element / self.repeat % self.len
    }

    /// The elements after which the constants begin again.
    pub fn period(&self) -> usize {
        self.repeat * self.len
    }
}
