//! Which of the stored rows a view has.
//!
//! `choose` has the calls: slice, split, filter and take. Each adds a `narrowing` to the view's `subset`,
//! which leads from its rows to stored ones. A `split` computes its rows, and the others keep a range
//! or a `row_list`. Checkpoints store a `selection` for each call.

mod choose;
mod narrowing;
mod row_list;
mod selection;
mod split;
mod subset;

pub use narrowing::Narrowing;
pub use selection::{Selection, digest_text};
pub use subset::Subset;
