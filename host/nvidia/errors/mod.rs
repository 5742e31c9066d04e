//! The errors of the CUDA driver, the CUDA runtime and NVML, and what each means.

mod entry;
mod fault;
mod table;

#[cfg(feature = "doctor")]
pub use {
    entry::{Api, NvidiaError},
    fault::Fault,
    table::{ERRORS, numbered},
};

/// What a `CUresult` means, and what to do about it.
pub fn explain(code: u32) -> String {
    match table::numbered(entry::Api::Cuda, code) {
        Some(error) => format!("{}; {}", error.meaning(), error.fault.remedy()),
        None => "see CUresult in the CUDA driver API's reference".to_owned(),
    }
}
