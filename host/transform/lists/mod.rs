//! From ragged columns to those of a batch: flat values and offsets, padded rows, and packs.

mod outputs;
mod pad;
mod part;

pub use outputs::{spread, spread_as};
pub use pad::Pad;
pub use part::{Lead, ListForm, ListPart, ListSize, ListSizes};
