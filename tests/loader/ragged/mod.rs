//! Ragged columns, as batches have them.

mod packs;
mod padded;
