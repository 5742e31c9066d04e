//! Views that draw their rows anew in each epoch.
//!
//! `weigh` has the calls: mix, sample and balance. Each makes a `stake`, which is a tree of weights, and
//! the dataset keeps that as a `draw`. `survivors` finds what is left of one after a slice or a filter.

mod draw;
mod stake;
mod survivors;
mod weigh;

pub use draw::Draw;
