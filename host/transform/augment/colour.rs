//! The arguments of a colour jitter.

use std::ops::RangeInclusive;

use gpufeed_kernels::augment::Odds;

use super::check;

/// This is far beyond any use, and small enough that a pixel times a factor is finite.
const MAX_FACTOR: f64 = 1e6;

/// How much one property of colour varies: by a number either way, or within a range.
#[derive(Clone, Copy, Debug)]
pub struct Jitter(Variation);

#[derive(Clone, Copy, Debug)]
enum Variation {
    By(f64),
    Within([f64; 2]),
}

impl From<f64> for Jitter {
    fn from(amount: f64) -> Self {
        Self(Variation::By(amount))
    }
}

impl From<RangeInclusive<f64>> for Jitter {
    fn from(range: RangeInclusive<f64>) -> Self {
        Self(Variation::Within(range.into_inner().into()))
    }
}

/// The arguments of [`Transform::color_jitter`](crate::Transform::color_jitter), which are torchvision's.
#[derive(Clone, Debug)]
pub struct ColorJitter {
    amounts: [Jitter; 4],
    probability: f64,
}

impl ColorJitter {
    /// A number `x` gives brightness, contrast or saturation a factor from `max(0, 1 - x)` to `1 + x`,
    /// and turns the hue by up to `x` of the circle, at most 0.5. So 0 leaves one as it is.
    pub fn new(
        brightness: impl Into<Jitter>,
        contrast: impl Into<Jitter>,
        saturation: impl Into<Jitter>,
        hue: impl Into<Jitter>,
    ) -> Self {
        let amounts = [brightness.into(), contrast.into(), saturation.into(), hue.into()];
        Self { amounts, probability: 1.0 }
    }

    /// The probability that an image is jittered at all. The default is 1.
    #[must_use]
    pub fn probability(self, probability: f64) -> Self {
        Self { probability, ..self }
    }

    pub(super) fn set(&self, odds: &mut Odds) -> Result<(), String> {
        odds.jitter_chance = check::probability("ColorJitter", self.probability)?;
        let names = ["brightness", "contrast", "saturation", "hue"];
        for (index, (name, Jitter(amount))) in names.into_iter().zip(self.amounts).enumerate() {
            let (neutral, bounds) =
                if name == "hue" { (0.0, [-0.5, 0.5]) } else { (1.0, [0.0, MAX_FACTOR]) };
            let (name, most) = (format!("ColorJitter's {name}"), bounds[1]);
            let range = match amount {
                Variation::By(by) if (0.0..=most).contains(&by) => {
                    [f64::max(neutral - by, bounds[0]), neutral + by]
                }
                Variation::By(by) => {
                    return Err(format!(
                        "{name} is {by}; give a number from 0 to {most}, or a range"
                    ));
                }
                Variation::Within(range) => check::range(&name, range, bounds)?,
            };
            odds.ranges[index] = range;
            odds.jittered |= u32::from(range != [neutral; 2]) << index;
        }
        Ok(())
    }
}
