//! What a dataset's columns are made of.
//!
//! A column (`composed`) is one stored column or a `stack` of several, and a `list` keeps them by name.
//! `track` groups the stored columns that a loader reads together. `flattened` and `adapters` show
//! stored columns in the form that a view needs.

mod adapters;
mod composed;
mod flattened;
mod list;
mod stack;
mod track;

pub use adapters::{Renumbered, WidenedLists};
pub use composed::{Composed, Member};
pub use list::ColumnList;
pub use track::{Strand, Track};
