//! The part of NVML that tells of memory and processes, with the types of `nvml.h`.
//!
//! A device's handle is its index plus one.

use std::ffi::{CStr, c_char};

use super::{Out, bus_id, driver, misbehave, write_text};

const INVALID_ARGUMENT: u32 = 2;
const NOT_FOUND: u32 = 6;
const INSUFFICIENT_SIZE: u32 = 7;

/// `nvmlMemory_v2_t`.
#[repr(C)]
struct Memory {
    version: u32,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

/// `nvmlProcessInfo_t`.
#[repr(C)]
struct Process {
    pid: u32,
    used_bytes: u64,
    /// All ones outside MIG.
    instances: [u32; 2],
}

fn give<T>(out: Out<T>, value: T) -> u32 {
    out.map(|out| out.write(value)).map_or(INVALID_ARGUMENT, |_| 0)
}

#[unsafe(no_mangle)]
extern "C" fn nvmlInit_v2() -> u32 {
    misbehave();
    driver().machine.nvml_error
}

#[unsafe(no_mangle)]
extern "C" fn nvmlShutdown() -> u32 {
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlSystemGetDriverVersion(text: *mut c_char, capacity: u32) -> u32 {
    // SAFETY: the caller's buffer has room for `capacity` bytes.
    unsafe { write_text(text, capacity as usize, &driver().machine.kernel_module) };
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetCount_v2(out: Out<u32>) -> u32 {
    give(out, driver().machine.gpus)
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetHandleByIndex_v2(index: u32, out: Out<usize>) -> u32 {
    if index < driver().machine.gpus { give(out, index as usize + 1) } else { INVALID_ARGUMENT }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetHandleByPciBusId_v2(text: *const c_char, out: Out<usize>) -> u32 {
    // SAFETY: the caller passes a C string.
    let wanted = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    let device = (0..driver().machine.gpus as usize).find(|&device| bus_id(device) == wanted);
    device.map_or(NOT_FOUND, |device| give(out, device + 1))
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetIndex(handle: usize, out: Out<u32>) -> u32 {
    give(out, handle as u32 - 1)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetName(_: usize, text: *mut c_char, capacity: u32) -> u32 {
    // SAFETY: the caller's buffer has room for `capacity` bytes.
    unsafe { write_text(text, capacity as usize, "Simulated GPU") };
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetMemoryInfo_v2(handle: usize, out: Option<&mut Memory>) -> u32 {
    let Some(out) = out.filter(|out| out.version == 2 << 24 | size_of::<Memory>() as u32) else {
        return INVALID_ARGUMENT;
    };
    let driver = driver();
    let total = driver.machine.memory_bytes;
    let used = driver.machine.taken_bytes(handle - 1) + driver.own_bytes(handle - 1);
    *out = Memory { version: out.version, total, reserved: 0, free: total - used, used };
    0
}

/// The load of the cores and of the memory, in percent. Nothing runs between calls.
#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetUtilizationRates(_: usize, out: Out<[u32; 2]>) -> u32 {
    give(out, [0, 0])
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetComputeRunningProcesses_v3(
    handle: usize,
    count: &mut u32,
    list: *mut Process,
) -> u32 {
    let driver = driver();
    let own = Some((std::process::id(), driver.own_bytes(handle - 1))).filter(|own| own.1 > 0);
    let holders = [driver.machine.holders_of(handle - 1), own.as_slice()].concat();
    let room = std::mem::replace(count, holders.len() as u32);
    if room < *count {
        return INSUFFICIENT_SIZE;
    }
    for (index, (pid, used_bytes)) in holders.into_iter().enumerate() {
        // SAFETY: the caller's list has room for `room` entries.
        unsafe { list.add(index).write(Process { pid, used_bytes, instances: [u32::MAX; 2] }) };
    }
    0
}
