//! What the formats' segments are put together into: stored columns, and the table of them all.

pub mod arrange;
pub mod chunking;
pub mod listed;
pub mod packing;
pub mod review;
pub mod stored;
pub mod table;
pub mod vocabulary;
