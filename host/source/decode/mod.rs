//! What formats decode with: numbers, flat arrays of them, and lists.

mod cells;
mod number;
mod ragged;
mod rewritten;
mod widen;

#[cfg(feature = "arrow")]
pub use cells::Encoding;
pub use cells::{Cells, swap_bytes};
pub use number::Number;
pub use ragged::{Bounds, Lists, Padded};
pub use rewritten::{Rewrite, Rewritten};
pub use widen::widest;
