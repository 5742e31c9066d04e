//! Columns of encoded images, which are read one file at a time.
//!
//! An `album` is such a column, and `image_file` gets a row's bytes from it. `reader` does that for those
//! who have no loader. `damage` lists the images that cannot be decoded.

mod album;
mod damage;
pub mod image_file;
mod reader;

pub use album::Album;
pub use damage::{DamageLog, Damaged, OnDamaged};
pub use reader::ImageReader;
