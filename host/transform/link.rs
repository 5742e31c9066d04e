//! The transforms that a user can ask for.

use super::augment::Augmentation;
use super::image::Move;
use super::resizing::Resizing;
use super::{CustomKernel, OutOfRange, Values};
use crate::DType;

/// One link in the chain that a column goes through. The whole chain runs as one kernel, with one
/// rounding at its end.
///
/// Arithmetic, resizing and one-hot give `float32` unless the chain has a cast. NaN survives
/// everything but [`fill_nan`](Self::fill_nan).
///
/// Encoded images, antialiased resizes and random resized crops are the prefetch threads' work, which
/// comes before the kernel. It keeps `uint8`.
///
/// An image is a row of two or three axes. It is taken as height, width, channels if the chain has
/// [`channels_first`](Self::channels_first), or if only its last axis is 4 or less, and otherwise
/// as channels, height, width. Random choices depend on the seed, the epoch and the row's number
/// alone, so two columns with the same random links, such as an image and its mask, stay aligned.
#[derive(Clone, Debug)]
pub struct Transform(pub(super) Link);

#[derive(Clone, Debug)]
pub(super) enum Link {
    Normalize {
        mean: Values,
        std: Values,
        axis: Option<isize>,
    },
    Scale(f64),
    FillNan(Values),
    Clip(Values, Values),
    Log1p,
    Cast(DType),
    /// `sizes` is `None` where every code has `classes` classes.
    OneHot {
        classes: usize,
        sizes: Option<Vec<usize>>,
        out_of_range: OutOfRange,
    },
    Move(Move),
    /// It goes to a cut, or else becomes a move.
    Resize(Resizing),
    ChannelsFirst,
    /// Stands in place of the links that a cut has taken, or at the start of a view's chain.
    Resumed(Resumed),
    Augment(Augmentation),
    Custom(CustomKernel),
}

/// What the rest of a chain must know of its beginning.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Resumed {
    /// Whether an image's channels are last, if that is known.
    pub channels_last: Option<bool>,
    /// Which view of its column this is, from 0. Each has random choices of its own.
    pub view: u32,
    /// How many numbers the crops and flips so far have drawn.
    pub draws: u32,
    /// The column's type, if a cut has made floats of it.
    pub stored: Option<DType>,
}

impl Transform {
    /// `(x - mean) / std`. Both broadcast against a row as in NumPy, so a list runs along the last axis.
    pub fn normalize(mean: impl Into<Values>, std: impl Into<Values>) -> Self {
        Self(Link::Normalize { mean: mean.into(), std: std.into(), axis: None })
    }

    /// `(x - mean) / std`, with lists that run along `axis` of a row: 0 for channels-first images.
    /// A negative axis counts from the end.
    pub fn normalize_along(axis: isize, mean: impl Into<Values>, std: impl Into<Values>) -> Self {
        Self(Link::Normalize { mean: mean.into(), std: std.into(), axis: Some(axis) })
    }

    /// `x * factor`.
    pub fn scale(factor: f64) -> Self {
        Self(Link::Scale(factor))
    }

    /// Puts `value`, which broadcasts against a row, in place of NaN.
    pub fn fill_nan(value: impl Into<Values>) -> Self {
        Self(Link::FillNan(value.into()))
    }

    /// Keeps values from `min` to `max`, which broadcast against a row and may be infinite.
    pub fn clip(min: impl Into<Values>, max: impl Into<Values>) -> Self {
        Self(Link::Clip(min.into(), max.into()))
    }

    /// `ln(1 + x)`.
    pub fn log1p() -> Self {
        Self(Link::Log1p)
    }

    /// Converts to any float type, or to an integer type that holds every value.
    pub fn cast(dtype: DType) -> Self {
        Self(Link::Cast(dtype))
    }

    /// Turns each integer code into a last axis of `classes` zeros and ones. Only a cast may follow.
    pub fn one_hot(classes: usize, out_of_range: OutOfRange) -> Self {
        Self(Link::OneHot { classes, sizes: None, out_of_range })
    }

    /// Turns a row of codes, each with its own number of classes, into their one-hot vectors end to end.
    pub fn one_hot_features(sizes: impl Into<Vec<usize>>, out_of_range: OutOfRange) -> Self {
        Self(Link::OneHot { classes: 0, sizes: Some(sizes.into()), out_of_range })
    }

    /// Pads an image with zeros on every side, and takes `[height, width]` from a random place.
    pub fn random_crop(size: [usize; 2], padding: usize) -> Self {
        Self(Link::Move(Move::Crop { size, padding: Some(padding) }))
    }

    /// Takes `[height, width]` from an image's middle, padding a smaller image with zeros.
    pub fn center_crop(size: [usize; 2]) -> Self {
        Self(Link::Move(Move::Crop { size, padding: None }))
    }

    /// Mirrors an image left to right, with this probability.
    pub fn random_horizontal_flip(probability: f64) -> Self {
        Self(Link::Move(Move::Flip { axis: 1, probability }))
    }

    /// Mirrors an image top to bottom, with this probability.
    pub fn random_vertical_flip(probability: f64) -> Self {
        Self(Link::Move(Move::Flip { axis: 0, probability }))
    }

    /// Turns height, width, channels into channels, height, width. An image of two axes gets one channel.
    pub fn channels_first() -> Self {
        Self(Link::ChannelsFirst)
    }

    /// Runs a kernel of your own. It must be the last of its chain, and reads what the rest gives.
    pub fn custom(kernel: CustomKernel) -> Self {
        Self(Link::Custom(kernel))
    }
}
