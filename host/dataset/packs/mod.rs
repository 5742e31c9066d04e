//! Documents of any length as rows of one length.
//!
//! `pack` has the call. It makes a `plan` from the documents' lengths, whose figures are the `counts`,
//! and a `packed` column reads the documents by that plan.

mod counts;
mod pack;
mod packed;
mod plan;

pub use counts::PackCounts;
pub use pack::{LongDocuments, PackOptions};
pub use plan::{GROUP_DOCUMENTS, PackPlan};
