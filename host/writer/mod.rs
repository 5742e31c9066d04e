//! A job's results, from either device to a .npy file.

#[cfg(feature = "cuda")]
#[allow(unsafe_code)]
mod gpu;
mod lock;
mod output;
mod parts;
mod queue;
mod settings;
mod table;

pub use output::Output;
pub use queue::Writer;
pub use settings::WriterBuilder;
pub use table::npy_header;
