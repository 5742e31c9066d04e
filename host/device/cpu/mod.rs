//! The CPU device: each column's transform is fused into the gather.

mod arithmetic;
mod augmented;
mod backend;
mod buffer;
mod compile;
mod image;
mod lists;
mod painter;
#[allow(unsafe_code)]
mod picker;
mod stores;
mod tiles;

pub use augmented::work_bytes;
pub use backend::Cpu;
pub use buffer::HostBuffer;
pub use stores::scratch_bytes;
