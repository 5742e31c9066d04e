//! A loader's place in the stream of epochs.
//!
//! A `bookmark` moves with each batch. A `checkpoint` is that place with what another run needs to go on from it.

mod bookmark;
mod checkpoint;

pub use bookmark::Bookmark;
pub use checkpoint::Checkpoint;
