//! The library on the CPU device, through its public interface.

mod augmented;
mod batches;
mod chunks;
mod custom;
#[cfg(feature = "images")]
mod cuts;
mod draws;
mod errors;
mod files;
mod images;
mod io;
mod lifetime;
mod map;
mod one_hot;
mod order;
#[cfg(feature = "images")]
mod photos;
mod pinned;
mod ragged;
mod ranks;
mod resume;
mod sources;
mod stats;
mod subsets;
mod supplies;
#[path = "../support/mod.rs"]
mod support;
mod transforms;
mod verdict;
mod views;
