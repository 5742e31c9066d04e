//! Columns of equal length, and views of them: other columns, fewer rows, or several datasets as one.
//!
//! Begin with `dataset`, which has the type, and `open`, which makes one. A dataset is its `columns` and
//! a choice of their `rows`. The other views are `concat`, `windows`, `packs` and `draws`, and none of
//! them changes what is stored. `provenance` leads back from any view to the data as it was opened.

mod arithmetic;
mod chunks;
mod columns;
mod concat;
#[allow(clippy::module_inception)]
mod dataset;
mod described;
mod draws;
mod fingerprint;
mod images;
mod open;
mod origins;
mod packs;
mod provenance;
mod reading;
mod rows;
mod windows;

pub(crate) use arithmetic::first_not;
pub(crate) use columns::{Strand, Track};
pub use dataset::Dataset;
pub(crate) use fingerprint::{Difference, Fingerprint};
pub(crate) use images::{Album, DamageLog, image_file};
pub use images::{Damaged, ImageReader, OnDamaged};
pub(crate) use packs::GROUP_DOCUMENTS;
pub use packs::{LongDocuments, PackCounts, PackOptions};
pub(crate) use rows::{Subset, digest_text};
pub use windows::Windows;
