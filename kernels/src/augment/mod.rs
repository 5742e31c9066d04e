//! Colour, erasing and mixing: the random choices, and what they do to a pixel.
//!
//! The host and a GPU both use these. They take only operations that IEEE 754 rounds in one way,
//! so both get the same bits.

mod colour;
mod mixing;
mod odds;
mod random;

pub use colour::{Adjustment, Palette, Shading};
pub use mixing::{Blend, MixOdds};
pub use odds::{Area, Choices, Odds};
pub use random::noise;

use crate::Placement;

/// What a GPU is told about one augmented image.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[allow(missing_docs)]
pub struct RowChoices {
    pub placement: Placement,
    pub choices: Choices,
}

/// A column's [`RowChoices`] come this far after its [`Blend`].
pub const BLEND_BYTES: usize = 256;
