//! Parquet and Arrow, whose crates both give Arrow's arrays.

mod arrays;
pub mod arrow;
mod elements;
mod foresee;
mod int96;
mod leaf;
pub mod parquet;
mod spool;

pub use foresee::foresee;
