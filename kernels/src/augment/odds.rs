//! One image's choices of colour and erasing, drawn from its key as torchvision draws them.

use super::random::{Dice, exp, ln};
use super::{Adjustment, Shading};
use crate::order::derive;

/// Far from the draws of crops and flips, which count up from 0, and of boxes, which count down.
const OF_THE_VIEWS: u64 = 1 << 62;
/// How often torchvision looks for a rectangle that fits.
const ERASING_TRIES: u32 = 10;

/// A rectangle of pixels. The default is empty.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Area {
    pub top: u32,
    pub left: u32,
    pub height: u32,
    pub width: u32,
}

impl Area {
    /// Whether the pixel in this line and column is inside.
    #[inline(always)]
    pub fn contains(self, y: u32, x: u32) -> bool {
        (y.wrapping_sub(self.top) < self.height) & (x.wrapping_sub(self.left) < self.width)
    }
}

/// What was drawn for one image. A GPU loads it as three vectors.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
#[allow(missing_docs)]
pub struct Choices {
    pub erased: Area,
    pub shading: Shading,
    spare: u32,
    /// What the erased pixels' noise comes from.
    pub noise_key: u64,
}

/// What a column's choices are drawn from. A transform that the chain lacks has a chance of 0.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Odds {
    pub jitter_chance: f64,
    /// Of the factors of brightness, contrast, saturation and hue.
    pub ranges: [[f64; 2]; 4],
    pub grey_chance: f64,
    pub erasing_chance: f64,
    /// The erased share of the image.
    pub scale: [f64; 2],
    /// The erased height over the erased width.
    pub ratio: [f64; 2],
    /// The delivered height and width.
    pub size: [u32; 2],
    /// The bits of the jitter's adjustments.
    pub jittered: u32,
    /// Whether greyscale comes before the jitter.
    pub greys_first: u32,
    /// Which view of its column the image is.
    pub view: u64,
}

impl Odds {
    /// The choices of the image whose crops and flips come from `key` too.
    #[inline(always)]
    pub fn draw(&self, key: u64) -> Choices {
        // Each transform has dice of its own, so that adding one leaves the others' choices as they were.
        let key = derive(key, OF_THE_VIEWS + self.view);
        let mut shading = self.jitter(Dice::new(derive(key, 0)));
        if Dice::new(derive(key, 1)).fraction() < self.grey_chance {
            let place = if self.greys_first != 0 { 0 } else { shading.steps.count_ones() };
            shading.steps = inserted(shading.steps, place, Adjustment::Greyscale as u32);
        }
        let erased = self.erased(Dice::new(derive(key, 2)));
        Choices { erased, shading, spare: 0, noise_key: derive(key, 3) }
    }

    #[inline(always)]
    fn jitter(&self, mut dice: Dice) -> Shading {
        if dice.fraction() >= self.jitter_chance {
            return Shading::default();
        }
        let [brightness, contrast, saturation, hue] = self.ranges;
        let factors = [
            dice.between(brightness) as f32,
            dice.between(contrast) as f32,
            dice.between(saturation) as f32,
            dice.between(hue) as f32,
        ];
        // Putting each in a random place among the earlier ones makes all orders equally likely.
        let (mut steps, mut left) = (0_u32, self.jittered);
        while left != 0 {
            let next = left & left.wrapping_neg();
            (steps, left) =
                (inserted(steps, dice.below(steps.count_ones() + 1), next), left ^ next);
        }
        Shading { factors, steps }
    }

    #[inline(always)]
    fn erased(&self, mut dice: Dice) -> Area {
        if dice.fraction() >= self.erasing_chance {
            return Area::default();
        }
        let [lines, columns] = self.size;
        let ratios = [ln(self.ratio[0]), ln(self.ratio[1])];
        for _ in 0..ERASING_TRIES {
            let area = ln(f64::from(lines) * f64::from(columns) * dice.between(self.scale));
            let ratio = dice.between(ratios);
            let height = (exp(0.5 * (area + ratio)) + 0.5) as u32;
            let width = (exp(0.5 * (area - ratio)) + 0.5) as u32;
            if height < lines && width < columns {
                let (top, left) = (dice.below(lines - height + 1), dice.below(columns - width + 1));
                return Area { top, left, height, width };
            }
        }
        Area::default()
    }
}

#[inline(always)]
fn inserted(steps: u32, place: u32, step: u32) -> u32 {
    let shift = place * Adjustment::BITS;
    let earlier = steps & ((1 << shift) - 1);
    earlier | step << shift | (steps ^ earlier) << Adjustment::BITS
}
