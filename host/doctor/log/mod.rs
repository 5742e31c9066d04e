//! Finding the errors in a log, and ranking their causes.

mod allocators;
mod causes;
mod compiler;
mod evidence;
mod found;
mod libraries;
mod loading;
mod memory;
mod numbers;
mod pinned;
mod pytorch;
mod spellings;
mod start;
mod targets;
mod text;
mod vague;

pub use causes::{MAX_LOG_BYTES, explain};
