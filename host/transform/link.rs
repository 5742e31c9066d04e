//! The transforms that a user can ask for.

use std::ops::RangeInclusive;

use super::arithmetic::Computation;
use super::augment::Augmentation;
use super::image::{Move, Resumed};
use super::lists::Pad;
use super::resizing::{Goal, Resizing};
use super::{CustomKernel, OutOfRange};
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
    Compute(Computation),
    /// It is kept apart from other arithmetic because it leaves 0 as it is, so it may come before
    /// a crop that pads.
    Scale(f64),
    Cast(DType),
    /// `sizes` is `None` where every code has `classes` classes.
    OneHot {
        classes: usize,
        sizes: Option<Vec<usize>>,
        out_of_range: OutOfRange,
    },
    Move(Move),
    /// `cut::split` gives a resize to the prefetch threads, or else turns it into a move.
    Resize(Resizing),
    ChannelsFirst,
    /// Stands in place of the links that a cut has taken, or at the start of a view's chain.
    Resumed(Resumed),
    Augment(Augmentation),
    Pad(Pad),
    Custom(CustomKernel),
}

impl Transform {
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

    /// Resizes an image to `[height, width]`, bilinearly. Encoded images are antialiased and stored
    /// ones are not, unless [`antialias`](Self::antialias) says otherwise.
    pub fn resize(size: [usize; 2]) -> Self {
        Self::resizing(Goal::Size(size))
    }

    /// As `resize`, for a binding whose users may mean `resize_shorter` by it.
    #[doc(hidden)]
    pub fn resize_square(side: usize) -> Self {
        Self::resizing(Goal::Square(side))
    }

    /// Resizes an image so that its shorter side has this length, and its shape is kept. It is
    /// antialiased. On images of varying size, a crop must follow.
    pub fn resize_shorter(side: usize) -> Self {
        Self::resizing(Goal::Shorter(side))
    }

    /// Resizes a random box to `[height, width]`, antialiased, with torchvision's distribution.
    /// `scale` bounds its share of the image's area, and `ratio` its width over its height. The
    /// usual ones are `0.08..=1.0` and `0.75..=4.0 / 3.0`.
    pub fn random_resized_crop(
        size: [usize; 2],
        scale: RangeInclusive<f64>,
        ratio: RangeInclusive<f64>,
    ) -> Self {
        let [scale, ratio] = [scale, ratio].map(|range| range.into_inner().into());
        Self::resizing(Goal::RandomBox { size, scale, ratio })
    }

    /// Whether this resize averages all the pixels that it shrinks into one, as Pillow does, or
    /// only the nearest four.
    pub fn antialias(self, antialias: bool) -> Self {
        let goal = if let Link::Resize(resizing) = self.0 { resizing.goal } else { Goal::Missing };
        Self(Link::Resize(Resizing { goal, antialias: Some(antialias) }))
    }

    fn resizing(goal: Goal) -> Self {
        Self(Link::Resize(Resizing { goal, antialias: None }))
    }

    /// Turns height, width, channels into channels, height, width. An image of two axes gets one channel.
    pub fn channels_first() -> Self {
        Self(Link::ChannelsFirst)
    }

    /// Delivers a ragged column with an axis for its rows and one for their items, in place of flat
    /// values and offsets. Only a cast may follow.
    pub fn pad(settings: Pad) -> Self {
        Self(Link::Pad(settings))
    }

    /// Runs a kernel of your own. It must be the last of its chain, and reads what the rest gives.
    pub fn custom(kernel: CustomKernel) -> Self {
        Self(Link::Custom(kernel))
    }
}
