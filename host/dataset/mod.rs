//! Columns of equal length, and views of them: other columns, fewer rows, or several datasets as one.

mod adapters;
mod album;
mod choose;
mod columns;
mod composed;
mod concat;
mod damage;
#[allow(clippy::module_inception)]
mod dataset;
mod draws;
mod fingerprint;
mod flattened;
pub(crate) mod image_file;
mod image_reader;
mod narrowing;
mod open;
mod origins;
mod provenance;
mod reading;
mod row_list;
mod selection;
mod stack;
mod strata;
mod subset;
mod track;

pub(crate) use album::Album;
pub(crate) use damage::DamageLog;
pub use damage::{Damaged, OnDamaged};
pub use dataset::Dataset;
pub(crate) use fingerprint::Fingerprint;
pub use image_reader::ImageReader;
pub(crate) use subset::Subset;
pub(crate) use track::{Strand, Track};
