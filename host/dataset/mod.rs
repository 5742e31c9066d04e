//! Columns of equal length, and views of them: other columns, fewer rows, or several datasets as one.

mod adapters;
mod album;
mod apart;
mod choose;
mod columns;
mod composed;
mod concat;
mod damage;
#[allow(clippy::module_inception)]
mod dataset;
mod decoded_windows;
mod described;
mod draws;
mod fingerprint;
mod flattened;
pub(crate) mod image_file;
mod image_reader;
mod lists;
mod narrowing;
mod open;
mod origins;
mod pack;
mod pack_counts;
mod pack_plan;
mod packed;
mod provenance;
mod reading;
mod row_list;
mod selection;
mod series;
mod stack;
mod strata;
mod subset;
mod track;
mod windows;

pub(crate) use album::Album;
pub(crate) use damage::DamageLog;
pub use damage::{Damaged, OnDamaged};
pub use dataset::Dataset;
pub(crate) use fingerprint::Fingerprint;
pub use image_reader::ImageReader;
pub use pack::{LongDocuments, PackOptions};
pub use pack_counts::PackCounts;
pub(crate) use subset::Subset;
pub(crate) use track::{Strand, Track};
pub use windows::Windows;
