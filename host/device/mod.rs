//! The CPU and CUDA devices, behind the same traits.

mod backend;
mod buffer;
mod calls;
mod choice;
#[allow(unsafe_code)]
mod copy;
mod cpu;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
#[allow(unsafe_code)]
mod gather;
mod lists;
mod pace;
#[allow(unsafe_code)]
mod rows;
#[allow(unsafe_code)]
mod streaming;

pub(crate) use backend::{Backend, DeviceTimes, Filler, GpuSetup, Residence, Slot};
pub(crate) use buffer::Buffer;
pub(crate) use calls::{CallClock, Caller};
pub use choice::{Device, DeviceInfo};
pub(crate) use choice::{Opened, open};
pub(crate) use copy::copy_rows;
pub(crate) use cpu::{scratch_bytes, work_bytes};
pub(crate) use lists::ListRows;
pub(crate) use rows::{DENSE_ROWS, Rows, Scattered, WholeBatch, all_within};
