//! The driver bindings that cust expects, resolved at first use instead of at link time.

pub use cudarc::driver::sys::*;
