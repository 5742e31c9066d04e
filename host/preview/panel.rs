//! One column of images: how its rows are laid out, and how its values become colours.

use gpufeed_kernels::Op;

use super::elements::Numbers;
use crate::transform::{Arithmetic, Operation, Recipe};
use crate::{Column, DType, Result};

/// By its shape alone, a row with a shorter side is not taken for an image.
const LEAST_SIDE: usize = 5;
/// Bytes that all stay below this are classes, as in a mask, and would be drawn black.
const DARK: f64 = 32.0;
/// The colour of NaN and of infinities.
const MAGENTA: [u8; 3] = [255, 0, 255];

/// Where an image's elements lie in its row.
#[derive(Clone, Copy)]
pub struct Arrangement {
    pub size: [usize; 2],
    channels: usize,
    channels_last: bool,
}

impl Arrangement {
    /// `None` if the column has no images.
    pub fn of(recipe: &Recipe) -> Option<Self> {
        let (part, shape) = (&recipe.parts[0], &recipe.output.shape);
        let is_cut = part.cut.is_some() && !matches!(part.operation, Operation::Custom(_));
        let (size, channels, channels_last) = match (&part.operation, &shape[..]) {
            (Operation::Image(image, _), _) => {
                let (size, channels) = (image.size, image.channels);
                return Some(Self { size, channels, channels_last: image.channels_last });
            }
            (Operation::OneHot(_) | Operation::Labels(_), _) => return None,
            _ if recipe.output.is_ragged => return None,
            (_, &[height, width]) => ([height, width], 1, false),
            (_, &[height, width, channels])
                if channels < height && channels < width.max(5)
                    || is_cut && part.stored().is_encoded =>
            {
                ([height, width], channels, true)
            }
            (_, &[channels, height, width]) => ([height, width], channels, false),
            _ => return None,
        };
        let is_image = is_cut || size.iter().all(|&side| side >= LEAST_SIDE);
        (is_image && !recipe.output.dtype.is_complex()).then_some(Self {
            size,
            channels,
            channels_last,
        })
    }

    /// The channels that are drawn as red, green and blue.
    fn shown(&self) -> [usize; 3] {
        if self.channels >= 3 { [0, 1, 2] } else { [0; 3] }
    }
}

pub struct Panel<'a> {
    pub name: &'a str,
    pub arrangement: Arrangement,
    numbers: Numbers<'a>,
    /// The arithmetic that is undone.
    undone: Option<&'a Arithmetic>,
    /// The values, once that is undone, that are drawn black and white.
    pub range: [f64; 2],
    pub is_stretched: bool,
    has_gaps: bool,
}

impl<'a> Panel<'a> {
    /// Makes the panel of the column's first `rows` rows.
    pub fn new(
        column: &'a Column,
        recipe: &'a Recipe,
        arrangement: Arrangement,
        rows: usize,
    ) -> Result<Self> {
        let part = &recipe.parts[0];
        let (undone, keeps_levels) = match &part.operation {
            Operation::Image(_, arithmetic) | Operation::Convert(arithmetic) => {
                // Any other arithmetic, such as a logarithm, is there to be seen.
                let ops = || arithmetic.ops.iter().map(|&(op, _)| op);
                let keeps_levels =
                    ops().all(|op| matches!(op, Op::Affine | Op::FillNan | Op::Clip));
                let is_undone = keeps_levels && ops().any(|op| op == Op::Affine);
                (is_undone.then_some(arithmetic), keeps_levels)
            }
            other => (None, !matches!(other, Operation::Custom(_))),
        };
        let (name, numbers) = (column.name(), Numbers::new(column)?);
        let mut panel = Self {
            name,
            arrangement,
            numbers,
            undone,
            range: [0.0; 2],
            is_stretched: false,
            has_gaps: false,
        };

        let [mut low, mut high] = [f64::INFINITY, f64::NEG_INFINITY];
        let mut has_gaps = false;
        for value in (0..rows).flat_map(|row| panel.pixels(row)).flatten() {
            if value.is_finite() {
                (low, high) = (low.min(value), high.max(value));
            } else {
                has_gaps = true;
            }
        }
        // A 16-bit float can miss a limit by a little.
        let fits = |white: f64| low >= -0.02 * white && high <= 1.02 * white;
        let is_bytes = keeps_levels && part.input.dtype == DType::U8;
        let white = if is_bytes && (high >= DARK || part.stored().is_encoded) {
            Some(255.0)
        } else if fits(1.0) {
            Some(1.0)
        } else {
            (part.input.dtype.is_float() && keeps_levels && fits(255.0) && high >= 4.0 * DARK)
                .then_some(255.0)
        };
        if low == high {
            (low, high) = (low.min(0.0), high.max(0.0));
        }
        (panel.range, panel.is_stretched) =
            white.map_or(([low, high], true), |white| ([0.0, white], false));
        Ok(Self { has_gaps, ..panel })
    }

    /// A row's red, green and blue, with the arithmetic undone.
    fn pixels(&self, row: usize) -> impl Iterator<Item = [f64; 3]> {
        let Arrangement { size: [height, width], channels, channels_last } = self.arrangement;
        let strides = if channels_last { [1, channels] } else { [height * width, 1] };
        (0..height * width).map(move |pixel| {
            self.arrangement.shown().map(|channel| {
                let element = channel * strides[0] + pixel * strides[1];
                let value = self.numbers.get(row, element);
                let Some(arithmetic) = self.undone else { return value };
                let steps = arithmetic.ops.iter().rev().filter(|(op, _)| *op == Op::Affine);
                steps.fold(value, |value, (_, constants)| {
                    let [mean, scale] = constants[arithmetic.index(element)];
                    value / scale + mean
                })
            })
        })
    }

    pub fn colours(&self, row: usize) -> impl Iterator<Item = [u8; 3]> {
        let [black, white] = self.range;
        self.pixels(row).map(move |values| match values.iter().all(|value| value.is_finite()) {
            true => values.map(|value| (255.0 * (value - black) / (white - black)).round() as u8),
            false => MAGENTA,
        })
    }

    pub fn is_undone(&self) -> bool {
        self.undone.is_some()
    }

    /// How it is drawn, in words.
    pub fn describe(&self) -> String {
        let Arrangement { size: [height, width], channels, .. } = self.arrangement;
        let mut words = format!("{height} x {width}, ");
        words += &match channels {
            1 => "grey".to_owned(),
            2 => "the first of 2 channels".to_owned(),
            3 => "RGB".to_owned(),
            _ => format!("the first 3 of {channels} channels"),
        };
        if self.is_undone() {
            words += ", with scaling and normalisation undone";
        }
        // The digits of rounding errors would only distract.
        let [black, white] =
            self.range.map(|value| format!("{value:.2e}").parse().unwrap_or(value));
        let how = if self.is_stretched { "stretched so that " } else { "" };
        words += &format!("; {how}{black} is black and {white} is white");
        if self.has_gaps {
            words += "; NaN and infinities are magenta";
        }
        words
    }
}
