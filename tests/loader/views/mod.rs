//! Views of datasets, alone and on top of each other.

mod checkpoints;
mod choosing;
mod concat;
mod model;
mod packs;
mod stacked;
mod windows;
