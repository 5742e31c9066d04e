//! The two exports through which a test inspects and steers the simulator.

use std::ffi::{CStr, CString, c_char};

use super::driver;

/// Answers a request in JSON with JSON. A request that it does not understand gets an empty reply.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpufeed_sim_ask(request: *const c_char) -> *mut c_char {
    // SAFETY: the caller passes a C string.
    let request = unsafe { CStr::from_ptr(request) };
    let reply =
        serde_json::from_slice(request.to_bytes()).and_then(|request| driver().answer(request));
    CString::new(reply.unwrap_or_default()).unwrap_or_default().into_raw()
}

/// Frees a reply.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpufeed_sim_forget(reply: *mut c_char) {
    // SAFETY: the caller hands back, once, what `gpufeed_sim_ask` returned.
    drop(unsafe { CString::from_raw(reply) });
}
