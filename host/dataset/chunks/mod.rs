//! Where a dataset's chunks begin and end, which the chunk shuffle goes by.
//!
//! `opened` finds them in the stored columns, and `viewed` follows them through each view.

mod opened;
mod viewed;

pub use opened::layout_of;
