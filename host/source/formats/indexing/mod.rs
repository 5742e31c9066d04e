//! Indexes that are kept on disk, for the formats whose rows can be found only by a pass over a shard.

mod cache;
mod file;
mod indexer;

pub use cache::indexes;
pub use indexer::{IndexContents, Indexer, Tally};
