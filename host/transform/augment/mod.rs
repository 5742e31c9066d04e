//! Colour, erasing and mixing: what a user asks for, and what that comes to for one column.

mod check;
mod colour;
mod erasing;
mod fitted;
mod labels;
mod mixing;
mod transforms;

pub use colour::{ColorJitter, Jitter};
pub use erasing::RandomErasing;
pub use fitted::{Augment, Augmentation, Reached};
pub use labels::MixedLabels;
