//! What is done to images, as flags.

use std::fmt;

use gpufeed::{DType, Field, Transform};
use serde::Serialize;

const SIZE: u16 = 224;
/// These are ImageNet's constants, for values up to 1.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const STD: [f32; 3] = [0.229, 0.224, 0.225];

#[derive(Clone, Copy, Default, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
enum Purpose {
    /// A random resized crop, and a random flip
    #[default]
    Train,
    /// The shorter side resized to 8/7 of the size, and the centre
    Val,
}

#[derive(clap::Args, Clone)]
pub struct RecipeFlags {
    /// How images are cut. Stored arrays are only cut if this or --size is given [default: train]
    #[arg(long, help_heading = "Images")]
    recipe: Option<Purpose>,
    /// The height and width that images are cut to [default: 224]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u16).range(1..), help_heading = "Images")]
    size: Option<u16>,
}

/// One of the two chains that nearly all vision training uses.
#[derive(Clone, Copy, Serialize)]
pub struct Recipe {
    #[serde(rename = "name")]
    purpose: Purpose,
    size: usize,
}

impl RecipeFlags {
    pub fn is_given(&self) -> bool {
        self.recipe.is_some() || self.size.is_some()
    }

    /// The recipe of a column, if it has one.
    pub fn of(&self, field: &Field) -> Option<Recipe> {
        (field.is_encoded || self.is_given() && channels(field).is_some()).then(|| Recipe {
            purpose: self.recipe.unwrap_or_default(),
            size: self.size.unwrap_or(SIZE).into(),
        })
    }
}

/// How many channels a column of images has, and whether they come last.
fn channels(field: &Field) -> Option<(usize, bool)> {
    match *field.shape {
        _ if field.is_encoded => Some((3, true)),
        _ if field.is_ragged => None,
        // Wider integers are masks or tokens.
        _ if !matches!(field.dtype, DType::U8 | DType::F16 | DType::F32) => None,
        [height, _, channels @ 1..=4] if height > 4 => Some((channels, true)),
        [channels @ 1..=4, _, _] => Some((channels, false)),
        [_, _] => Some((1, false)),
        _ => None,
    }
}

impl Recipe {
    fn shorter(self) -> usize {
        (self.size * 8 + 3) / 7
    }

    /// With no type to `cast` to, it ends after the crop.
    pub fn chain(self, field: &Field, cast: Option<DType>) -> Vec<Transform> {
        let size = [self.size; 2];
        let mut chain = match self.purpose {
            Purpose::Train => vec![
                Transform::random_resized_crop(size, 0.08..=1.0, 0.75..=4.0 / 3.0),
                Transform::random_horizontal_flip(0.5),
            ],
            Purpose::Val => vec![
                Transform::resize_shorter(self.shorter()).antialias(true),
                Transform::center_crop(size),
            ],
        };
        if let (Some(cast), Some((channels, is_last))) = (cast, channels(field)) {
            let each = |values: [f32; 3]| -> Vec<f32> {
                values.iter().cycle().take(channels).map(|value| 255.0 * value).collect()
            };
            chain.extend(is_last.then(Transform::channels_first));
            chain.extend([
                Transform::normalize_along(0, each(MEAN), each(STD)),
                Transform::cast(cast),
            ]);
        }
        chain
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.size;
        match self.purpose {
            Purpose::Train => write!(f, "train: a random resized crop to {size}, and a flip"),
            Purpose::Val => {
                write!(f, "val: the shorter side to {}, and the centre's {size}", self.shorter())
            }
        }
    }
}
