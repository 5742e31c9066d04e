//! Findings about GPU code that a machine, a file and a log can each lead to.

use super::platform::Platform;
use super::{Code, Finding};
use crate::nvidia::ptx::ceiling;
use crate::nvidia::releases::{self, DRIVER_ONLY, NEWEST, RELEASES, Version};
use crate::nvidia::targets::{GpuTarget, Unsupported};

/// Driver 550, the first that is known to unpack zstd.
pub const FIRST_WITH_ZSTD: Version = Version(12, 4);
/// The ways around a zstd fatbin on an earlier driver.
pub const ZSTD_FIXES: [&str; 2] =
    ["rebuild with nvcc --compress-mode=speed", "install driver 550.54.14 or later"];

/// The toolkit to use where the driver is unknown.
pub const TOOLKIT_OF_DRIVER: &str =
    "a toolkit no newer than the CUDA version that nvidia-smi shows";

/// The releases whose newest PTX this is, in words.
pub fn origin(ptx: Version) -> String {
    let own = RELEASES.iter().filter(|release| release.ptx == ptx);
    let names: Vec<_> = own.map(|release| release.cuda.to_string()).collect();
    match names.is_empty() {
        true if ptx > NEWEST.ptx => format!("a CUDA newer than I know (I stop at {})", NEWEST.cuda),
        true => format!("a CUDA before {}", RELEASES[0].cuda),
        false => format!("CUDA {}", names.join(" or ")),
    }
}

/// The newest toolkit whose PTX a JIT with this ceiling takes, in words.
pub fn toolkit_up_to(ptx: Version) -> String {
    match RELEASES.iter().rfind(|release| release.ptx <= ptx && release.cuda != DRIVER_ONLY) {
        Some(release) if ptx <= NEWEST.ptx => format!("toolkit {}", release.cuda),
        _ => format!("a toolkit that emits PTX {ptx}"),
    }
}

/// The oldest toolkit that takes this PTX, in words.
pub fn toolkit_from(ptx: Version) -> String {
    match RELEASES.iter().find(|release| release.ptx >= ptx && release.cuda != DRIVER_ONLY) {
        Some(release) => format!("toolkit {} or later", release.cuda),
        None => format!("a toolkit newer than {}", NEWEST.cuda),
    }
}

/// The ways round a JIT that stops at PTX `limit`, if that is known, and is given PTX `ptx`.
pub fn jit_fixes(ptx: Version, limit: Option<Version>) -> Vec<String> {
    let toolkit = limit.map_or("an older toolkit".to_owned(), toolkit_up_to);
    let mut fixes = vec![
        format!("use {toolkit}, or packages built with it"),
        format!("install {}", releases::driver_for_ptx(ptx)),
    ];
    let cuda = |ptx| releases::first_with_ptx(ptx).map(|release| release.cuda);
    if let Some(wanted) = cuda(ptx).filter(|wanted| wanted.0 >= 11) {
        // Only within a major version does a newer toolkit's machine code run on an older driver.
        if limit.and_then(cuda).is_some_and(|own| own.0 == wanted.0) {
            let cubins = "build a cubin for the GPU (nvcc -arch=native), which needs no JIT";
            fixes.insert(1, cubins.to_owned());
        }
        let Version(major, minor) = if wanted == DRIVER_ONLY { Version(12, 8) } else { wanted };
        fixes.push(format!(
            "on a data-centre GPU, never a GeForce, put cuda-compat-{major}-{minor} first on LD_LIBRARY_PATH"
        ));
    }
    fixes
}

/// `subject` is PTX of version `ptx`, which a driver for CUDA `cuda` refuses.
pub fn ptx_newer_than_driver(subject: &str, ptx: Version, cuda: Version) -> Finding {
    let summary =
        format!("{subject} came from {}, but the driver stops at CUDA {cuda}", origin(ptx));
    Finding::error(Code::PtxNewerThanDriver, summary)
        .seen(format!("the code is PTX {ptx}, and the driver's JIT {}", ceiling(cuda)))
        .fix_all(jit_fixes(ptx, releases::of_driver(cuda).map(|release| release.ptx)))
}

/// Points the frameworks at another compiler. `which` is the toolkit to take it from.
pub fn compiler_fixes(which: &str) -> [String; 2] {
    [
        format!(
            "point the program at the ptxas of {which}: TRITON_PTXAS_PATH for Triton, XLA_FLAGS=--xla_gpu_cuda_data_dir for JAX and TensorFlow, else PATH"
        ),
        format!(
            "install {which} in the environment (cuda-nvcc from conda, or nvidia-cuda-nvcc from pip), or packages built with it; another driver will not help"
        ),
    ]
}

pub fn compiler_lacks_gpu(compiler: &str, gpu: GpuTarget, why: Unsupported) -> Finding {
    let (code, summary, which) = match why {
        Unsupported::Before(first) => (
            Code::PtxasTooOldForGpu,
            format!("{compiler} is too old for {gpu}, which came with CUDA {first}"),
            format!("toolkit {first} or later"),
        ),
        Unsupported::After(last) => (
            Code::PtxasTooNewForGpu,
            format!("{compiler} is too new for {gpu}, which was dropped after CUDA {last}"),
            format!("toolkit {last} or earlier"),
        ),
    };
    Finding::error(code, summary).fix_all(compiler_fixes(&which))
}

pub fn no_code_fixes(gpu: Option<GpuTarget>) -> [String; 2] {
    let Some(gpu) = gpu else {
        return [
            "install a build of the package for this GPU: a newer CUDA for a new GPU, an older one for an old GPU".to_owned(),
            "rebuild on this machine with nvcc -arch=native, or set TORCH_CUDA_ARCH_LIST or CMAKE_CUDA_ARCHITECTURES".to_owned(),
        ];
    };
    let toolkit = match (gpu.first_cuda(), gpu.last_cuda()) {
        (_, Some(last)) => format!("CUDA {last} or earlier"),
        (Some(first), None) => format!("CUDA {first} or later"),
        (None, None) => "the newest CUDA".to_owned(),
    };
    let number = gpu.capability;
    [
        format!("install a build that includes {gpu}, made with {toolkit}"),
        format!(
            "rebuild for it: nvcc -arch={gpu}, TORCH_CUDA_ARCH_LIST={}.{} or CMAKE_CUDA_ARCHITECTURES={number}",
            number / 10,
            number % 10
        ),
    ]
}

/// What mends a finding of this kind for those who use cust and `cuda_builder`.
pub fn rust_fix(code: Code, platform: &Platform) -> Option<String> {
    let release = platform.driver.as_ref().and_then(|driver| releases::of_driver(driver.cuda?));
    let toolkit = release.map_or(TOOLKIT_OF_DRIVER.to_owned(), |it| toolkit_up_to(it.ptx));
    let number = platform.gpu.map_or("NN".to_owned(), |gpu| gpu.capability.to_string());
    match code {
        Code::PtxNewerThanDriver => Some(format!(
            "with cuda_builder, the PTX version is that of the toolkit's libnvvm, whatever the arch: point CUDA_PATH and LD_LIBRARY_PATH at {toolkit}, and run cargo clean; gpufeed-build needs no toolkit"
        )),
        Code::TargetNewerThanGpu | Code::NoCodeForGpu => Some(format!(
            "with cuda_builder, give CudaBuilder the GPU's capability in build.rs: .arch(NvvmArch::Compute{number}); with gpufeed-build, .capability({number})"
        )),
        _ => None,
    }
}

/// `summary` says what needs a driver for CUDA `major`, if that is known.
pub fn runtime_newer_than_driver(
    summary: &str,
    major: Option<u32>,
    driver: Option<Version>,
) -> Finding {
    let older = match driver {
        Some(cuda) if cuda.0 >= 11 => format!("CUDA {}.x", cuda.0),
        Some(cuda) => format!("CUDA {cuda} or earlier"),
        None => "the CUDA version that nvidia-smi shows".to_owned(),
    };
    let newer = match major.and_then(releases::minor_compatibility_floor) {
        Some(floor) => format!("install driver {floor} or later"),
        None => "install a newer driver".to_owned(),
    };
    Finding::error(Code::RuntimeNewerThanDriver, summary)
        .fix(format!("install packages built for {older}"))
        .fix(newer)
}
