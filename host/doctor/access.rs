//! Findings about a GPU that cannot be used at all, which a machine and a log can each lead to.

use super::{Code, Finding};
use crate::nvidia::errors::{self, Api, Fault, NvidiaError};

/// The likeliest cause of an error, where nothing else is known.
pub fn cause_of(error: &NvidiaError) -> Finding {
    let code = match error.fault {
        Fault::NoDriver => return no_driver(),
        Fault::NoModule => return no_module(),
        Fault::NoDevice => return no_device(),
        Fault::Stub => return stub_library(),
        Fault::Mismatch => return driver_mismatch(),
        Fault::Compat => return compat_on_unsupported_gpu(),
        Fault::JitMissing | Fault::JitOff => return jit_unavailable(),
        Fault::Busy => return device_busy(),
        Fault::Blocked => return container_lost_gpu(),
        Fault::NoSuchDevice | Fault::Denied => Code::NoDevice,
        Fault::Libraries => Code::LibraryMismatch,
        Fault::Crash
        | Fault::Watchdog
        | Fault::Oversized
        | Fault::Capture
        | Fault::ShuttingDown
        | Fault::Misuse => Code::ProgramFault,
        _ => Code::DriverFailed,
    };
    Finding::error(code, error.meaning()).fix(error.fault.remedy())
}

/// Why a call of the doctor's own failed with this `CUresult`. `summary` says what it was doing.
pub fn cause_of_refusal(summary: &str, code: u32) -> Finding {
    let cause = errors::numbered(Api::Cuda, code).map(cause_of);
    let settled = cause.filter(|it| !matches!(it.code, Code::DriverFailed | Code::ProgramFault));
    settled
        .unwrap_or_else(|| Finding::error(Code::DriverFailed, summary).fix(errors::explain(code)))
}

pub fn no_driver() -> Finding {
    Finding::error(Code::NoDriver, "there is no NVIDIA driver: libcuda.so.1 does not load")
        .fix("in a container, pass the GPU in: docker run --gpus all, or apptainer run --nv")
        .fix("on a cluster, run on a GPU node and not on the login node")
        .fix("install the NVIDIA driver; a toolkit or a pip package does not bring one")
}

pub fn no_device() -> Finding {
    Finding::error(Code::NoDevice, "the driver finds no GPU")
        .fix("unset CUDA_VISIBLE_DEVICES, or set it to a GPU that `nvidia-smi -L` lists")
        .fix("ask for a GPU: docker run --gpus all, or srun --gpus 1")
        .fix("load the kernel module (sudo modprobe nvidia), and read dmesg if that fails")
}

pub fn stub_library() -> Finding {
    Finding::error(Code::StubLibrary, "the toolkit's stub libcuda loads in place of the driver")
        .fix("take the stubs folder off LD_LIBRARY_PATH; it is only for linking")
        .fix("remove any link to the stub from the system's library folders, and run ldconfig")
}

pub fn driver_mismatch() -> Finding {
    Finding::error(
        Code::DriverMismatch,
        "the driver's libraries and its kernel module differ in version",
    )
    .fix("take any compat folder, or other old copy of libcuda, off LD_LIBRARY_PATH")
    .fix("reboot, if the driver was updated since the machine started")
    .fix("reinstall the driver, from one source only")
}

pub fn compat_on_unsupported_gpu() -> Finding {
    let summary = "a forward-compatibility libcuda is in use, on a GPU that does not support it";
    Finding::error(Code::CompatOnUnsupportedGpu, summary)
        .fix("take the compat folder off the library path, or remove cuda-compat from the image")
        .fix("use an image whose CUDA is no newer than the host's driver")
        .fix("update the host's driver to the image's CUDA version")
}

pub fn jit_unavailable() -> Finding {
    Finding::error(
        Code::JitUnavailable,
        "the driver's JIT is turned off or missing, so no PTX loads",
    )
    .fix("unset CUDA_DISABLE_PTX_JIT")
    .fix("mount libnvidia-ptxjitcompiler.so.1 in the container, beside libcuda")
    .fix("reinstall the driver")
}

pub fn no_module() -> Finding {
    Finding::error(Code::NoDriver, "the driver's kernel module is not loaded")
        .fix("load it (sudo modprobe nvidia); if that fails, dmesg says whether Secure Boot or nouveau is in the way")
        .fix("after an update of the kernel, install its headers and run sudo dkms autoinstall")
        .fix("install the NVIDIA driver on the host, and reboot")
}

pub fn device_busy() -> Finding {
    Finding::error(Code::DeviceBusy, "the GPU takes no further process, as when another holds it in exclusive mode")
        .tell_by("`nvidia-smi -q -d COMPUTE` shows a mode other than Default, and `gpufeed doctor` lists the holders")
        .fix("choose an idle GPU with CUDA_VISIBLE_DEVICES; if these are ranks of one job, give each its own")
        .fix("wait for the holder, or end it")
        .fix("let processes share the GPU: sudo nvidia-smi -c DEFAULT, or start MPS")
}

pub fn container_lost_gpu() -> Finding {
    let summary = "a running container has lost its GPUs, as when systemd reloads on the host";
    Finding::error(Code::ContainerLostGpu, summary)
        .tell_by("nvidia-smi fails in the container, where it may have worked at first, and works on the host")
        .fix("restart the container; if it never had the GPU, set no-cgroups = false in the NVIDIA Container Toolkit's config.toml")
        .fix("name the device files too (--device /dev/nvidiactl, /dev/nvidia-uvm, /dev/nvidia0), or pass the GPU in with CDI")
        .fix("give Docker the cgroupfs driver: \"exec-opts\": [\"native.cgroupdriver=cgroupfs\"] in daemon.json")
}

pub fn stuck_module() -> Finding {
    Finding::error(
        Code::DriverFailed,
        "the kernel module or the GPU is in a bad state, as after a suspend",
    )
    .tell_by("dmesg has NVRM or Xid errors")
    .fix("reload the module (sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm), or reboot")
    .fix("if /dev/nvidia-uvm is missing, make it with nvidia-modprobe -u -c 0")
}
