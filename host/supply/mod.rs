//! Rows ready to gather: in place, held, through a window, read one by one, ragged, or decoded from images.
//!
//! A [`Supply`] is the seam. The plan chooses one for each track, and each puts its columns of a
//! [`Job`] into the same [`Assembly`].

mod assembly;
mod convert;
mod copier;
#[allow(unsafe_code)]
mod held;
#[allow(unsafe_code)]
mod in_place;
mod lists;
mod open;
mod patrol;
mod photos;
mod scout;
mod seam;
mod single;
pub mod warm;
mod window;

pub use assembly::{Assembly, parts};
pub use open::open;
pub use scout::{Fetches, fetches};
pub use seam::{Effort, Job, Supply, Tap, Watcher};
