//! Questions to the simulator that this process has loaded as its CUDA driver.
//!
//! A test executable holds a copy of the driver's code too, but that copy is never used: the state
//! that matters is in the shared library.

use std::ffi::{CStr, CString, c_char};
use std::sync::LazyLock;

use libloading::Library;
use serde::de::DeserializeOwned;

use crate::record::{Operation, Record, Request};
use crate::simulated;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    assert!(simulated(), "only a body that runs on the simulator can ask it");
    // SAFETY: on a simulated machine this is our own library, which runs no code when loaded.
    unsafe { Library::new("libcuda.so") }.expect("the simulator is on the library path")
});

/// What the driver has seen so far. Asking runs no stream work.
pub fn record() -> Record {
    ask(&Request::Record)
}

/// The copies, memsets and kernels enqueued so far, oldest first, up to 65,536 of them.
pub fn operations() -> Vec<Operation> {
    ask(&Request::Operations)
}

/// Makes the `n`-th driver call from now, counted from 0, fail with `code` and have no effect.
///
/// `cuGetErrorName` and `cuGetErrorString` do not count. A new request replaces an earlier one.
pub fn fail_call(n: u64, code: u32) {
    ask(&Request::FailCall { after: n, code })
}

/// Runs the work that nobody waited for, so that its races are on record too.
pub(crate) fn finish() -> Record {
    ask(&Request::Finish)
}

fn ask<T: DeserializeOwned>(request: &Request) -> T {
    type Ask = unsafe extern "C" fn(*const c_char) -> *mut c_char;
    type Forget = unsafe extern "C" fn(*mut c_char);

    let request = serde_json::to_vec(request).expect("a request is plain data");
    let request = CString::new(request).expect("JSON has no NUL");
    let missing = "the loaded libcuda.so is the simulator";
    // SAFETY: the types are those of the exports in `api::control`. The reply is a C string that
    // stays valid until it is handed back, and `T` borrows nothing from it.
    unsafe {
        let ask = LIBRARY.get::<Ask>(b"gpufeed_sim_ask").expect(missing);
        let forget = LIBRARY.get::<Forget>(b"gpufeed_sim_forget").expect(missing);
        let reply = ask(request.as_ptr());
        let answer = serde_json::from_slice(CStr::from_ptr(reply).to_bytes());
        forget(reply);
        answer.expect("the library and the test come from the same build")
    }
}
