//! The device's primary context, and checked driver calls.

use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use cust::sys::{self, CUdevice_attribute as Attribute};

use crate::nvidia::driver::Driver;
use crate::nvidia::errors::explain;
use crate::nvidia::releases::Version;
use crate::system::NumaNode;
use crate::text::plain;
use crate::{Error, Result};

/// Calls a driver function, and names it if it fails.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        super::context::check(stringify!($function), cust::sys::$function($($argument),*) as u32)
    };
}
pub(super) use call;

pub fn check(function: &'static str, code: u32) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    Err(Error::Cuda { call: function.trim_end_matches("_v2"), code, explanation: explain(code) })
}

/// Runs a wait on which the safety of memory rests, and again if it fails. If that fails too, the
/// context is lost, and nothing runs in it any more.
pub fn insist(wait: impl Fn() -> Result<()>) -> Result<()> {
    wait().inspect_err(|_| drop(wait()))
}

/// The newest driver function that is used. It came with CUDA 11.0.
const NEWEST_FUNCTION: &str = "cuDevicePrimaryCtxRelease_v2";

/// A driver object. The driver lets any thread use it.
#[derive(Clone, Copy)]
pub struct DriverHandle<T>(pub T);

// SAFETY: handles are opaque, and the driver API is thread-safe.
unsafe impl<T> Send for DriverHandle<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for DriverHandle<*mut T> {}

/// The primary context, which frameworks and the CUDA runtime also use.
pub struct Context {
    raw: DriverHandle<sys::CUcontext>,
    pub device: sys::CUdevice,
    pub name: String,
    /// The newest CUDA that the driver supports.
    pub cuda: Version,
    pub capability: u32,
    /// The NUMA node that the GPU is attached to, or `None` on a machine with one node.
    pub node: Option<NumaNode>,
}

impl Context {
    /// `accept` sees the driver's CUDA version and the GPU's capability before anything is made.
    pub fn open(
        ordinal: u32,
        accept: impl FnOnce(Version, u32) -> Result<()>,
    ) -> Result<Arc<Self>> {
        let driver = Driver::get().map_err(|cause| Error::Device(cause.to_string()))?;
        let (mut count, mut device, mut major, mut minor, mut name) = (0, 0, 0, 0, [0_u8; 256]);
        // SAFETY: the driver has started, and each pointer is to a local of the size it writes.
        unsafe {
            call!(cuDeviceGetCount(&mut count))?;
            if i64::from(ordinal) >= i64::from(count) {
                return Err(Error::Device(format!(
                    "there is no cuda:{ordinal}: the driver sees {count} GPU(s), numbered from 0; check CUDA_VISIBLE_DEVICES"
                )));
            }
            call!(cuDeviceGet(&mut device, ordinal as i32))?;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
            call!(cuDeviceGetAttribute(
                &mut major,
                Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                device
            ))?;
            call!(cuDeviceGetAttribute(
                &mut minor,
                Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                device
            ))?;
        }
        let (cuda, capability) = (driver.cuda, (major * 10 + minor) as u32);
        accept(cuda, capability)?;
        if !driver.exports(NEWEST_FUNCTION) {
            return Err(Error::Device(format!(
                "the driver supports CUDA {}, but gpufeed needs 11.0; install driver 450.51.05 or later",
                driver.cuda
            )));
        }
        let mut raw = ptr::null_mut();
        // SAFETY: `device` came from the driver. `drop` releases the reference.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut raw, device))? };
        Ok(Arc::new(Self {
            raw: DriverHandle(raw),
            device,
            name: plain(c_text(&name)),
            cuda,
            capability,
            node: NumaNode::of_gpu(|| bus_id(device)),
        }))
    }

    /// Makes the context current until the guard is dropped, which restores the thread's own.
    ///
    /// The thread's capture mode is relaxed meanwhile. By default, an allocation on any thread
    /// would spoil a graph capture that another has begun.
    pub fn enter(&self) -> Result<Current<'_>> {
        // SAFETY: `self` holds a reference to the context.
        unsafe { call!(cuCtxPushCurrent_v2(self.raw.0))? };
        let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the pointer is to a local.
        let exchanged = unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut mode)) };
        let current =
            Current { earlier_mode: exchanged.is_ok().then_some(mode), _context: PhantomData };
        exchanged.map(|()| current)
    }

    /// Frees something in a destructor, where there is nobody to tell of a failure.
    pub fn dispose(&self, free: impl FnOnce() -> Result<()>) {
        // It is leaked only if the context is lost, or the driver refuses to free it.
        let _ = self.enter().or_else(|_| self.enter()).and_then(|_current| free());
    }

    /// Waits for queued work before its memory is let go, where there is nobody to tell of a failure.
    pub fn settle(&self, wait: impl Fn(&Current) -> Result<()>) {
        let _ = insist(|| wait(&self.enter()?));
    }

    pub fn free_bytes(&self) -> Result<u64> {
        let _current = self.enter()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: the context is current, and the pointers are to locals.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total))? };
        Ok(free as u64)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: gives back the reference that `open` took. All that was made in it holds an `Arc` of it.
        let _ = unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) };
    }
}

/// Proof that the context is current on this thread.
pub struct Current<'a> {
    earlier_mode: Option<sys::CUstreamCaptureMode>,
    _context: PhantomData<(&'a Context, *const ())>,
}

impl Drop for Current<'_> {
    fn drop(&mut self) {
        if let Some(mode) = &mut self.earlier_mode {
            // SAFETY: the pointer is to a field.
            let _ = unsafe { call!(cuThreadExchangeStreamCaptureMode(mode)) };
        }
        // SAFETY: pops what `enter` pushed on this thread; the pointer is to a temporary.
        let _ = unsafe { call!(cuCtxPopCurrent_v2(&mut ptr::null_mut())) };
    }
}

/// The GPU's PCI address, by which Linux and NVML know it.
pub fn bus_id(device: sys::CUdevice) -> Option<String> {
    let mut text = [0_u8; 32];
    // SAFETY: the buffer has the stated length.
    unsafe { call!(cuDeviceGetPCIBusId(text.as_mut_ptr().cast(), text.len() as i32, device)) }
        .ok()?;
    Some(c_text(&text))
}

/// The text that the driver wrote into a zeroed buffer.
pub fn c_text(buffer: &[u8]) -> String {
    String::from_utf8_lossy(buffer.split(|&byte| byte == 0).next().unwrap_or(buffer)).into_owned()
}
