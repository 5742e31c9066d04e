//! Columns of equal length, and views of them: select, join, stack, slice and split.

mod album;
mod columns;
mod composed;
mod damage;
#[allow(clippy::module_inception)]
mod dataset;
mod draws;
mod fingerprint;
pub(crate) mod image_file;
mod image_reader;
mod lengths;
mod open;
mod origins;
mod stack;
mod subset;
mod track;

pub(crate) use album::Album;
pub(crate) use damage::DamageLog;
pub use damage::{Damaged, OnDamaged};
pub use dataset::Dataset;
pub(crate) use fingerprint::Fingerprint;
pub use image_reader::ImageReader;
pub(crate) use subset::{Selection, Subset};
pub(crate) use track::{Strand, Track};
