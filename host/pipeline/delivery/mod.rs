//! What the consumer receives.
//!
//! A `batch` lies in the loader's buffers, and a `view` lends one of its columns to the consumer's
//! kernels. A `pending` batch is yet to be written, into memory of the consumer's own.

mod batch;
#[allow(unsafe_code)]
mod pending;
#[cfg(feature = "cuda")]
#[allow(unsafe_code)]
mod view;

pub use batch::{Batch, Column};
pub use pending::{Pending, PendingRows, Target};
#[cfg(feature = "cuda")]
pub use view::CudaView;
