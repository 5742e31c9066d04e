//! What formats decode with: numbers, flat arrays of them, and lists.

mod cells;
mod lists;
mod number;
mod padded;
mod ragged;
mod rewritten;
mod widen;

pub use cells::{Cells, swap_bytes};
#[cfg(feature = "arrow")]
pub use cells::{Encoding, Nulls};
pub use lists::{Bounds, Lists};
pub use number::Number;
pub use padded::Padded;
pub use ragged::StoredLists;
pub use rewritten::{Rewrite, Rewritten};
pub use widen::widest;
