//! Pieces of messages, and the words for settings.

mod naming;
mod pieces;

pub(crate) use naming::words;
pub(crate) use pieces::size;
pub use pieces::{plain, respelled, shell_word, shell_words};
