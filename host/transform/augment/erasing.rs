//! The arguments of random erasing, and what an erased pixel is delivered as.

use std::ops::RangeInclusive;

use gpufeed_kernels::Op;
use gpufeed_kernels::augment::Odds;

use super::check;
use crate::DType;
use crate::transform::Values;
use crate::transform::arithmetic::FittedOp;

/// The arguments of [`Transform::random_erasing`](crate::Transform::random_erasing). They and their
/// defaults are torchvision's.
#[derive(Clone, Debug)]
pub struct RandomErasing {
    probability: f64,
    scale: [f64; 2],
    ratio: [f64; 2],
    /// Without a value, the rectangle is filled with noise.
    value: Option<Values>,
}

impl Default for RandomErasing {
    fn default() -> Self {
        Self { probability: 0.5, scale: [0.02, 0.33], ratio: [0.3, 3.3], value: Some(0.0.into()) }
    }
}

impl RandomErasing {
    /// The probability that an image has a part erased. The default is 0.5.
    #[must_use]
    pub fn probability(self, probability: f64) -> Self {
        Self { probability, ..self }
    }

    /// The erased share of the image's area. The default is `0.02..=0.33`.
    #[must_use]
    pub fn scale(self, scale: RangeInclusive<f64>) -> Self {
        Self { scale: scale.into_inner().into(), ..self }
    }

    /// The erased part's height over its width. The default is `0.3..=3.3`.
    #[must_use]
    pub fn ratio(self, ratio: RangeInclusive<f64>) -> Self {
        Self { ratio: ratio.into_inner().into(), ..self }
    }

    /// What erased pixels hold: a number, or one for each channel. The default is 0.
    #[must_use]
    pub fn value(self, value: impl Into<Values>) -> Self {
        Self { value: Some(value.into()), ..self }
    }

    /// Fills the erased part with standard normal noise, in place of a value.
    #[must_use]
    pub fn random_value(self) -> Self {
        Self { value: None, ..self }
    }

    pub(super) fn set(&self, odds: &mut Odds) -> Result<(), String> {
        odds.erasing_chance = check::probability("RandomErasing", self.probability)?;
        odds.scale = check::range("RandomErasing's scale", self.scale, [0.0, 1.0])?;
        odds.ratio = check::range("RandomErasing's ratio", self.ratio, [1e-6, 1e6])?;
        Ok(())
    }

    /// Each channel's value and its noise's factor. `integer` is the pixels' type, if they are integers.
    pub(super) fn fills(
        &self,
        channels: usize,
        integer: Option<DType>,
    ) -> Result<Vec<[f64; 2]>, String> {
        let values = match (&self.value, integer) {
            (Some(values), _) => values.data(),
            (None, None) => return Ok(vec![[0.0, 1.0]; channels]),
            (None, Some(dtype)) => {
                return Err(format!(
                    "RandomErasing's random values are standard normal, which {dtype} pixels cannot hold; put it after Normalize"
                ));
            }
        };
        if values.len() != 1 && values.len() != channels {
            return Err(format!(
                "RandomErasing has {} values, but an image has {channels} channels; give one value, or one for each channel",
                values.len()
            ));
        }
        let fits = |value: f64| match integer {
            Some(DType::U8) => f64::from(value as u8) == value,
            Some(DType::U16) => f64::from(value as u16) == value,
            Some(_) => f64::from(value as i16) == value,
            None => value.is_finite(),
        };
        match (values.iter().find(|&&value| !fits(value)), integer) {
            (None, _) => Ok(values.iter().cycle().take(channels).map(|&it| [it, 0.0]).collect()),
            (Some(value), Some(dtype)) => Err(format!(
                "RandomErasing's value is {value}, which {dtype} pixels cannot hold; give one that they can, or put it after the arithmetic"
            )),
            (Some(value), None) => {
                Err(format!("RandomErasing's value is {value}; give a finite one"))
            }
        }
    }
}

/// Takes fills through the arithmetic that follows erasing, so that the kernel can erase last.
pub fn carry(
    fills: &mut [[f64; 2]],
    later: &[FittedOp],
    axis: Option<usize>,
) -> Result<(), String> {
    for stage in later {
        let is_noisy = fills[0][1] != 0.0;
        let bends = is_noisy && !matches!(stage.op, Op::Affine | Op::FillNan);
        if bends || stage.varying_axes().any(|varying| Some(varying) != axis) {
            return Err("this arithmetic cannot come after RandomErasing; put it before".to_owned());
        }
        for (channel, [value, gain]) in fills.iter_mut().enumerate() {
            let [a, b] = stage.constants.each_ref().map(|it| it.data()[channel % it.data().len()]);
            match stage.op {
                Op::Affine => (*value, *gain) = ((*value - a) / b, *gain / b),
                op => *value = op.apply(*value, a, b),
            }
        }
    }
    Ok(())
}
