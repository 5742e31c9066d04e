//! The transforms that do arithmetic on each element, and the table of the operations behind them.

use gpufeed_kernels::Op;

use super::Values;
use super::arithmetic::Computation;
use super::link::{Link, Transform};

/// Makes what the two devices need to know of each operation.
macro_rules! operations {
    ($($op:ident = $step:literal),* $(,)?) => {
        /// The name of the operation's steps in `kernels/src/device/steps.rs`, without their type.
        #[cfg(feature = "cuda")]
        pub fn step_name(op: Op) -> &'static str {
            match op {
                $(Op::$op => $step,)*
            }
        }

        /// Calls `work` with `op` as a constant, so that each operation gets a loop of its own.
        #[inline(always)]
        pub fn specialised(op: Op, work: impl FnOnce(Op)) {
            match op {
                $(Op::$op => work(Op::$op),)*
            }
        }
    };
}

operations! {
    Affine = "affine",
    FillNan = "fill_nan",
    Clip = "clip",
    Log1p = "log1p",
}

impl Transform {
    /// `(x - mean) / std`. Both broadcast against a row as in NumPy, so a list runs along the last axis.
    pub fn normalize(mean: impl Into<Values>, std: impl Into<Values>) -> Self {
        Self::compute(Op::Affine, None, [("mean", mean.into()), ("std", std.into())])
    }

    /// `(x - mean) / std`, with lists that run along `axis` of a row: 0 for channels-first images.
    /// A negative axis counts from the end.
    pub fn normalize_along(axis: isize, mean: impl Into<Values>, std: impl Into<Values>) -> Self {
        Self::compute(Op::Affine, Some(axis), [("mean", mean.into()), ("std", std.into())])
    }

    /// `x * factor`.
    pub fn scale(factor: f64) -> Self {
        Self(Link::Scale(factor))
    }

    /// Puts `value`, which broadcasts against a row, in place of NaN.
    pub fn fill_nan(value: impl Into<Values>) -> Self {
        Self::compute(Op::FillNan, None, [("the fill", value.into())])
    }

    /// Keeps values from `min` to `max`, which broadcast against a row and may be infinite.
    pub fn clip(min: impl Into<Values>, max: impl Into<Values>) -> Self {
        Self::compute(Op::Clip, None, [("min", min.into()), ("max", max.into())])
    }

    /// `ln(1 + x)`.
    pub fn log1p() -> Self {
        Self::compute(Op::Log1p, None, [])
    }

    /// An operation takes up to two constants. Each comes with the name that errors give it.
    fn compute<const N: usize>(
        op: Op,
        axis: Option<isize>,
        constants: [(&'static str, Values); N],
    ) -> Self {
        const { assert!(N <= 2) };
        let mut given = constants.into_iter();
        let constants = std::array::from_fn(|_| given.next().unwrap_or_else(|| ("", 0.0.into())));
        Self(Link::Compute(Computation { op, axis, constants }))
    }
}
