//! What a resize is to give, and the box that a random one takes.

use super::image::check_size;
use crate::order::{below, derive};
use crate::picture::Area;

/// How often a random box is drawn before a centred one is taken, as in torchvision.
const ATTEMPTS: u64 = 10;

#[derive(Clone, Debug)]
pub(super) struct Resizing {
    pub goal: Goal,
    /// `None` leaves it to the goal and the column.
    pub antialias: Option<bool>,
}

#[derive(Clone, Debug)]
pub(super) enum Goal {
    Size([usize; 2]),
    /// One number, which torchvision would take for the shorter side.
    Square(usize),
    Shorter(usize),
    RandomBox {
        size: [usize; 2],
        scale: [f64; 2],
        ratio: [f64; 2],
    },
    /// `antialias` was called on a transform that does not resize.
    Missing,
}

impl Resizing {
    pub fn is_antialiased(&self, is_encoded: bool) -> bool {
        let is_plain = matches!(self.goal, Goal::Size(_) | Goal::Square(_));
        self.antialias.unwrap_or(is_encoded || !is_plain)
    }
}

impl Goal {
    pub fn check(&self) -> Result<(), String> {
        match *self {
            Self::Size(size) => check_size(size),
            Self::Square(side) | Self::Shorter(side) => check_size([side; 2]),
            Self::RandomBox { size, scale, ratio } => {
                let is_range =
                    |[low, high]: [f64; 2]| low <= high && high > 0.0 && high.is_finite();
                if !is_range(scale) || scale[0] < 0.0 || scale[0] > 1.0 {
                    return Err(format!(
                        "a random resized crop's scale is {scale:?}; give the least and the most share of the area, such as 0.08 and 1"
                    ));
                }
                if !is_range(ratio) || ratio[0] <= 0.0 {
                    return Err(format!(
                        "a random resized crop's ratio is {ratio:?}; give the least and the most width over height, such as 0.75 and 1.33"
                    ));
                }
                check_size(size)
            }
            Self::Missing => {
                Err("antialias was set on a transform that does not resize; leave it out".into())
            }
        }
    }

    /// What it makes of an image of this size.
    pub fn size_from(&self, [height, width]: [usize; 2]) -> [usize; 2] {
        match *self {
            Self::Size(size) | Self::RandomBox { size, .. } => size,
            Self::Square(side) => [side; 2],
            // torchvision rounds the longer side down.
            Self::Shorter(side) => [height, width].map(|own| side * own / height.min(width)),
            Self::Missing => unreachable!("it has been checked"),
        }
    }

    /// The part of an image of this size that is resized.
    pub fn area(&self, size @ [height, width]: [usize; 2], key: u64) -> Area {
        let Self::RandomBox { scale, ratio, .. } = *self else { return size.map(|side| 0..side) };
        let round = |side: f64| side.round_ties_even() as usize;
        for attempt in 0..ATTEMPTS {
            let draw = |number| derive(key, 4 * attempt + number);
            let uniform = |number, [low, high]: [f64; 2]| {
                low + (high - low) * (draw(number) >> 11) as f64 / (1_u64 << 53) as f64
            };
            let area = (height * width) as f64 * uniform(0, scale);
            let aspect = uniform(1, ratio.map(f64::ln)).exp();
            let sides = [round((area / aspect).sqrt()), round((area * aspect).sqrt())];
            if (1..=height).contains(&sides[0]) && (1..=width).contains(&sides[1]) {
                return [0, 1].map(|axis| {
                    let places = (size[axis] - sides[axis] + 1) as u64;
                    let start = below(draw(2 + axis as u64), places) as usize;
                    start..start + sides[axis]
                });
            }
        }
        let sides = match width as f64 / height as f64 {
            own if own < ratio[0] => [round(width as f64 / ratio[0]), width],
            own if own > ratio[1] => [height, round(height as f64 * ratio[1])],
            _ => size,
        };
        [0, 1].map(|axis| {
            let side = sides[axis].clamp(1, size[axis]);
            (size[axis] - side) / 2..(size[axis] - side) / 2 + side
        })
    }
}
