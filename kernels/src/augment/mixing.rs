//! MixUp and CutMix: one choice for a whole batch, whose rows are each paired with the one before.

use super::Area;
use super::random::{Dice, root};
use crate::order::derive;

/// Far from all draws for the row itself. All views take the same, since they may share their labels.
const OF_THE_BATCH: u64 = 1 << 63;

/// What was drawn for one batch. A GPU loads it as two vectors.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct Blend {
    /// Where CutMix shows the neighbour.
    pub pasted: Area,
    /// Of a row itself, and of its neighbour.
    pub weights: [f32; 2],
    /// Whether this is MixUp, which weighs pixels as it does labels.
    pub weighs_pixels: u32,
    spare: u32,
}

impl Blend {
    /// The row that `row` is paired with, in a batch of `rows`.
    #[inline(always)]
    pub fn neighbour(row: u32, rows: u32) -> u32 {
        if row == 0 { rows - 1 } else { row - 1 }
    }

    /// The weighted sum of an element and its neighbour's.
    #[inline(always)]
    pub fn weigh(&self, own: f32, neighbours: f32) -> f32 {
        own * self.weights[0] + neighbours * self.weights[1]
    }
}

/// What a batch's choice is drawn from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct MixOdds {
    /// Of MixUp, and of CutMix. One that may be chosen is from 1e-6 to 1e6.
    pub alphas: [f64; 2],
    /// That a batch gets CutMix.
    pub cut_chance: f64,
    /// The height and width that CutMix cuts from.
    pub size: [u32; 2],
}

impl MixOdds {
    /// The choice for the batch whose first row has this key.
    #[inline(always)]
    pub fn draw(&self, key: u64) -> Blend {
        let mut dice = Dice::new(derive(key, OF_THE_BATCH));
        let cuts = dice.fraction() < self.cut_chance;
        let mut share = dice.beta(if cuts { self.alphas[1] } else { self.alphas[0] });
        let mut pasted = Area::default();
        if cuts {
            let ([lines, columns], reach) = (self.size, 0.5 * root(1.0 - share));
            let (top, height) = stretch(dice.below(lines), reach, lines);
            let (left, width) = stretch(dice.below(columns), reach, columns);
            pasted = Area { top, left, height, width };
            let pixels = f64::from(lines) * f64::from(columns);
            share = 1.0 - f64::from(height) * f64::from(width) / pixels;
        }
        let weights = [share as f32, (1.0 - share) as f32];
        Blend { pasted, weights, weighs_pixels: (!cuts).into(), spare: 0 }
    }
}

/// The start and the length of what lies within this share of `side` from `middle`, and in the image.
#[inline(always)]
fn stretch(middle: u32, reach: f64, side: u32) -> (u32, u32) {
    let half = (reach * f64::from(side)) as u32;
    let start = middle.saturating_sub(half);
    (start, (middle + half).min(side) - start)
}
