//! Sliding windows over long series.
//!
//! `series` finds the stretches that a window may lie in, and `cut` makes new columns of their windows.
//! Steps that cannot be used where they lie go through `decoded`. `apart` keeps the two sides of a
//! split from sharing steps.

mod apart;
mod cut;
mod decoded;
mod series;

pub use cut::Windows;
