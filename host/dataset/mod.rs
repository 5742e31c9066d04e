//! Columns of equal length, and views of them: select, join, stack, slice and split.

mod columns;
mod composed;
#[allow(clippy::module_inception)]
mod dataset;
mod image_reader;
mod open;
mod origins;
mod stack;
mod subset;
mod track;

pub use dataset::Dataset;
pub use image_reader::ImageReader;
pub(crate) use subset::{Selection, Subset};
pub(crate) use track::{Strand, Track};
