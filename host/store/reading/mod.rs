//! The ways of getting a blob's bytes.
//!
//! `reader` is for headers, while a dataset is opened. `input` lends bytes to decoders, `fetch` and
//! `fetcher` read ahead of them, and `loose` reads small files whole.

pub mod fetch;
pub mod fetcher;
pub mod handles;
pub mod input;
pub mod lookout;
pub mod loose;
pub mod reader;
pub mod transfer;
#[allow(unsafe_code)]
pub mod uring;
