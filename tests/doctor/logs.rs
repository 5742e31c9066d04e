use gpufeed::doctor::{MAX_LOG_BYTES, Options, Severity, examine};
use proptest::prelude::*;

use crate::support::*;
use crate::{codes, read};

const JIT: &str = "ptxas application ptx input, line 9; fatal   : Unsupported .version 8.4; current version is '8.2'";

fn banner(number: &str, cuda: &str) -> String {
    format!("| NVIDIA-SMI {number}    Driver Version: {number}    CUDA Version: {cuda}     |\n")
}

/// PyTorch's present wording, on a GPU of 40 GiB. `holders` are the sentences about processes.
fn torch(asked: &str, free: &str, holders: &str, allocated: &str, idle: &str) -> String {
    format!(
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {asked}. GPU 0 has a total capacity of 40.00 GiB of which {free} is free. {holders} Of the allocated memory {allocated} is allocated by PyTorch, and {idle} is reserved by PyTorch but unallocated. If reserved but unallocated memory is large try setting PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to avoid fragmentation."
    )
}

/// Messages, and the code that comes first for each.
fn messages() -> Vec<(String, &'static str)> {
    let this =
        |amount| format!("Including non-PyTorch memory, this process has {amount} memory in use.");
    let older = |figures| format!("RuntimeError: CUDA out of memory. Tried to allocate {figures}");
    let computed = [
        (
            torch("2.15 GiB", "1.00 GiB", &this("39.00 GiB"), "35.40 GiB", "3.03 GiB"),
            "oom-fragmentation",
        ),
        (
            torch("20.00 MiB", "8.00 MiB", &this("39.98 GiB"), "39.30 GiB", "60.00 MiB"),
            "oom-own-workload",
        ),
        (
            torch("90.00 GiB", "2.00 GiB", &this("3.00 GiB"), "2.50 GiB", "0 bytes"),
            "oom-own-workload",
        ),
        (
            torch("1.00 GiB", "0.50 GiB", &this("39.50 GiB"), "8.00 GiB", "10.00 MiB"),
            "oom-preallocation",
        ),
        (
            torch(
                "512.00 MiB",
                "0.30 GiB",
                "Process 77 has 39.70 GiB memory in use.",
                "39.00 GiB",
                "9.00 MiB",
            ),
            "oom-own-workload",
        ),
        (
            torch(
                "1.00 GiB",
                "0.30 GiB",
                "Process 7 has 30.00 GiB memory in use. Process 8 has 9.70 GiB memory in use.",
                "9.00 GiB",
                "9.00 MiB",
            )
            .replace("capacity", "capacty"),
            "oom-other-process",
        ),
        (
            torch(
                "1.00 GiB",
                "9.00 GiB",
                &(this("11.00 GiB") + " 10.00 GiB allowed;"),
                "9.90 GiB",
                "9.00 MiB",
            ),
            "oom-own-workload",
        ),
        (
            older(
                "20.00 MiB (GPU 0; 47.51 GiB total capacity; 9.60 GiB already allocated; 15.00 MiB free; 9.74 GiB reserved in total by PyTorch)",
            ),
            "oom-other-process",
        ),
        (
            older(
                "1.50 GiB (GPU 1; 11.17 GiB total capacity; 7.00 GiB already allocated; 300.00 MiB free; 3.20 GiB cached)",
            ),
            "oom-fragmentation",
        ),
        (
            older(
                "20.00 MiB (GPU 0; 23.69 GiB total capacity; 21.60 GiB already allocated; 3.44 MiB free; 21.90 GiB reserved in total by PyTorch)",
            ),
            "oom-own-workload",
        ),
        (
            torch("20.00 MiB", "37.00 GiB", &this("3.00 GiB"), "2.50 GiB", "0 bytes"),
            "driver-failed",
        ),
        (
            torch(
                "1.00 GiB",
                "0 bytes",
                "Process 9 has 17179869184.00 GiB memory in use.",
                "38.80 GiB",
                "9.00 MiB",
            ),
            "oom-own-workload",
        ),
        (format!("{JIT}\nCUDA_ERROR_UNSUPPORTED_PTX_VERSION"), "ptx-newer-than-driver"),
        (format!("nvJitLinkError: ERROR_PTX_COMPILE (4)\n{JIT}"), "ptx-newer-than-ptxas"),
        (JIT.replace("application ptx input", "/tmp/tmpx1.ptx"), "ptx-newer-than-ptxas"),
        (JIT.replace("8.4", "7.9"), "invalid-ptx"),
    ];
    let plain = [
        (
            "ptxas fatal   : Value 'sm_90a' is not defined for option 'gpu-name'",
            "ptxas-too-old-for-gpu",
        ),
        (
            "ptxas fatal   : Value 'sm_61' is not defined for option 'gpu-name'",
            "ptxas-too-new-for-gpu",
        ),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_140'", "ptxas-too-old-for-gpu"),
        ("nvrtc: error: invalid value for --gpu-architecture (-arch)", "ptxas-too-old-for-gpu"),
        ("ptxas k.ptx, line 2; fatal   : Unsupported .target 'sm_120'", "ptxas-too-old-for-gpu"),
        (
            "ptxas k.ptx, line 2; error   : PTX .version 7.5 does not support .target sm_89",
            "invalid-ptx",
        ),
        (
            "ptxas k.ptx, line 40; error   : Feature 'cvt.bf16' requires .target sm_80 or higher",
            "invalid-ptx",
        ),
        ("ptxas k.ptx, line 7; fatal   : Parsing error near 'x': syntax error", "invalid-ptx"),
        (
            "ptxas fatal   : SM version specified by .target is higher than default SM version assumed",
            "target-newer-than-gpu",
        ),
        (
            "ptxas fatal   : Program with .target 'sm_90a' cannot be compiled to future architecture",
            "no-code-for-gpu",
        ),
        (
            "cupy_backends.cuda.api.driver.CUDADriverError: CUDA_ERROR_NO_BINARY_FOR_GPU: no kernel image is available",
            "no-code-for-gpu",
        ),
        ("called `Result::unwrap()` on an `Err` value: InvalidPtx", "target-newer-than-gpu"),
        ("Error: NoBinaryForGpu", "no-code-for-gpu"),
        (
            "CudaAPIError: [222] Call to cuLinkAddData results in UNKNOWN_CUDA_ERROR",
            "ptx-newer-than-driver",
        ),
        ("CudaAPIError: [803] Call to cuInit results in UNKNOWN_CUDA_ERROR", "driver-mismatch"),
        ("RuntimeError: Triton Error [CUDA]: device kernel image is invalid", "invalid-image"),
        (
            "ggml_cuda_init: failed to initialize CUDA: CUDA driver is a stub library",
            "stub-library",
        ),
        ("Failed to initialize NVML: Driver/library version mismatch", "driver-mismatch"),
        (
            "The NVIDIA driver on your system is too old (found version 11040).",
            "runtime-newer-than-driver",
        ),
        (
            "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory",
            "no-driver",
        ),
        (
            "failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected",
            "no-device",
        ),
        (
            "CUDA_ERROR_JIT_COMPILER_NOT_FOUND: PTX JIT compiler library not found",
            "jit-unavailable",
        ),
        (
            "allocating 19000.50 MiB on device 0: cudaMalloc failed: out of memory",
            "oom-own-workload",
        ),
        (
            "OutOfMemoryError: Out of memory allocating 675,840,000 bytes (allocated so far: 28,275,322,880 bytes).",
            "oom-own-workload",
        ),
        (
            "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8589934592 bytes.",
            "oom-own-workload",
        ),
        (
            "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 536870912 bytes.",
            "oom-own-workload",
        ),
        ("RuntimeError: CUDA driver error: out of memory", "oom-own-workload"),
        ("failed call to cuInit: UNKNOWN ERROR (303)", "no-driver"),
        ("failed call to cuInit: UNKNOWN ERROR (100)", "no-device"),
        ("ggml_cuda_init: failed to initialize CUDA: unknown error", "driver-failed"),
        ("CUDA error 222. Exiting", "ptx-newer-than-driver"),
        ("ptxas does not support CC 8.9", "ptxas-too-old-for-gpu"),
        ("libnvvm : error: -arch=compute_89 is an unsupported option", "ptxas-too-old-for-gpu"),
        ("kernel has no device code compatible with CUDA arch 520", "no-code-for-gpu"),
        (
            "The following list shows the CCs this version of PyTorch was built for",
            "no-code-for-gpu",
        ),
        ("DriverError(CUDA_ERROR_OUT_OF_MEMORY, \"out of memory\")", "oom-own-workload"),
    ];
    computed.into_iter().chain(plain.map(|(text, code)| (text.to_owned(), code))).collect()
}

/// The log as launchers, loggers and terminals show it.
pub fn disguises(log: &str) -> Vec<String> {
    let wrap = |width| {
        let pieces = log.lines().flat_map(|line| line.as_bytes().chunks(width));
        pieces.map(|piece| str::from_utf8(piece).unwrap()).collect::<Vec<_>>()
    };
    let prefixes = [
        "",
        "[rank3]: ",
        "12: ",
        "2025-03-01T10:00:00.1234567Z ",
        "2025-03-01 10:00:00.123456: E external/xla/cuda_driver.cc:1235] ",
        "E0301 10:00:00.123456    4242 cuda_driver.cc:99] ",
        "2025-03-01 10:00:00,123 - ERROR - ",
        "\x1b[1;36m(EngineCore_DP0 pid=311)\x1b[0;0m ERROR 03-01 10:00:00 [core.py:708] ",
        "trainer-1  | [default0]:",
        "Mar  1 10:00:00 node7 python[411]: ",
        "E   ",
        "node1: 2025-03-01 10:00:00,123 - train.main - ERROR - ",
    ];
    let mut all = vec![log.to_owned(), serde_json::to_string(log).unwrap()];
    for (prefix, width) in prefixes.into_iter().zip([37, 50, 80].into_iter().cycle()) {
        all.push(
            wrap(width).iter().map(|piece| format!("{prefix}\x1b[31m{piece}\x1b[0m\r\n")).collect(),
        );
    }
    all.push(wrap(60).iter().map(|piece| format!("│ {piece:60} │\n")).collect());
    all
}

#[test]
fn each_kind_of_message_is_recognised_however_it_is_printed() {
    for (message, code) in messages() {
        for log in
            disguises(&format!("Traceback (most recent call last):\n{message}\n1 job failed"))
        {
            let report = read(&log);
            assert_eq!(codes(&report)[0], code, "{log}");
            assert!(!report.healthy() && !report.findings[0].fixes.is_empty());
            // Where several causes are listed, each says how to tell.
            let unsettled =
                report.findings.iter().filter(|finding| finding.severity == Severity::Warning);
            assert!(unsettled.clone().all(|finding| finding.check.is_some()), "{report}");
        }
    }
}

#[test]
fn an_old_ptxas_gets_no_advice_to_change_the_driver() {
    assert_says(
        &read(JIT).to_string(),
        &["CUDA 12.4", "CUDA 12.2", "driver 550.54.14", "toolkit 12.2"],
    );
    let text = read(&JIT.replace("application ptx input", "k.ptx")).to_string();
    assert_says(&text, &["toolkit 12.4 or later", "TRITON_PTXAS_PATH", "driver will not help"]);
    assert!(!text.contains("install driver"));
    let bare = read("Unsupported .version 8.4; current version is '8.2'");
    assert_eq!(codes(&bare), ["ptx-newer-than-driver", "ptx-newer-than-ptxas"]);
}

#[test]
fn a_banner_changes_the_ranking() {
    let first = |banner: &str, message: &str| codes(&read(&format!("{banner}{message}")))[0];
    assert_eq!(first(&banner("535.104.05", "12.2"), JIT), "ptx-newer-than-driver");
    assert_eq!(first(&banner("570.86.10", "12.8"), JIT), "ptx-newer-than-ptxas");
    assert_eq!(first(&banner("535.104.05", "12.8"), JIT), "ptx-newer-than-ptxas");
    assert_eq!(
        first("| KMD Version: 610.43.02   CUDA UMD Version: 13.3 |\n", JIT),
        "ptx-newer-than-ptxas"
    );
    assert_eq!(first("CUDA version: 12.8\n", JIT), "ptx-newer-than-driver");

    let failed = "a PTX JIT compilation failed";
    assert_eq!(first(&banner("418.67", "10.1"), failed), "ptx-newer-than-driver");
    assert_eq!(first(&banner("470.223.02", "11.4"), failed), "target-newer-than-gpu");

    let row = |used| {
        format!(
            "| N/A   41C    P0    70W / 400W |  {used}MiB / 40960MiB |      0%      Default |\n"
        )
    };
    let short = "allocating 2000.00 MiB on device 0: cudaMalloc failed: out of memory";
    assert_eq!(first(&row(40_100), short), "oom-other-process");
    assert_eq!(first(&row(4), short), "oom-own-workload");
}

#[test]
fn the_arithmetic_is_shown() {
    let holders = "Process 7 has 30.00 GiB memory in use. Process 8 has 9.70 GiB memory in use.";
    let text = read(&torch("1.00 GiB", "0.30 GiB", holders, "9.00 GiB", "9.00 MiB")).to_string();
    assert_says(&text, &["this job's 9.7 GiB, leaves 30.0 GiB", "process 7 holds 30.0 GiB"]);
    assert!(!text.contains("process 8 holds") && !text.contains("oom-fragmentation"));
}

#[test]
fn other_errors_are_not_taken_for_ours() {
    for log in [
        "",
        "ValueError: shapes (3,) and (4,) not aligned",
        "fatal error: out of memory",
        "Out of memory: Killed process 200 (python)",
        "DefaultCPUAllocator: can't allocate memory: you tried to allocate 9000000 bytes.",
        "HTTP error 200",
        "ptxas info    : Used 32 registers",
    ] {
        assert_eq!(codes(&read(log)), ["unrecognised"], "{log}");
    }
    assert_eq!(codes(&read("Error: OutOfMemory"))[0], "oom-own-workload");
    let slow = read(
        "The NVIDIA driver's CUDA version is 12.2 which is older than the ptxas CUDA version (12.6.20).",
    );
    assert!(slow.healthy() && codes(&slow) == ["ptx-newer-than-driver"]);
}

#[test]
fn a_log_past_the_limit_is_refused() {
    let mut options = Options::default();
    options.log = Some("x".repeat(MAX_LOG_BYTES + 1));
    assert_refused(examine(&options), &["log", "64.0 MiB", "tail"]);
}

#[test]
fn garbled_logs_cause_no_panic_and_pass_on_no_control_character() {
    let noise = "[\x00-\x1f\u{7f}-\u{9f}é│ ]{1,3}|\x1b\\]0;title|\x1bc|[0-9]{1,30}|é{700}";
    let changes = prop::collection::vec((any::<prop::sample::Index>(), noise, 0..3_usize), 1..4);
    proptest!(seeded(1500), |((log, _) in prop::sample::select(messages()), changes in changes)| {
        let mut log: Vec<char> = log.chars().collect();
        for (place, noise, lost) in changes {
            let place = place.index(log.len());
            log.splice(place..log.len().min(place + lost), noise.chars());
        }
        let report = read(&String::from_iter(log));
        prop_assert!(!report.findings.is_empty());
        prop_assert!(report.to_string().chars().all(|c| c == '\n' || !c.is_control()));
    });
}

#[test]
fn the_advice_fits_the_details() {
    for (log, words) in [
        ("Triton Error [CUDA]: device kernel image is invalid", "TRITON_PTXAS_PATH"),
        ("nvcc fatal : Unsupported gpu architecture 'compute_90a'", "toolkit 12.0"),
        ("nvcc fatal : Unsupported gpu architecture 'compute_90'\nabort", "toolkit 11.8"),
        ("PTX with .target 'sm_90a' cannot be compiled for architecture 'sm_90'", "-arch=sm_90a"),
        ("CUDA out of memory allocating 9 bytes (limit set to: 8 bytes)", "CUPY_GPU_MEMORY_LIMIT"),
        ("on an `Err` value: NoDevice\nnote: run with `RUST_BACKTRACE=1`", "[no-device]"),
        (
            "with CUDA capability sm_120 is not compatible with the current PyTorch installation\n\
             Value 'sm_120' is not defined for option 'gpu-name'",
            "this build of PyTorch",
        ),
    ] {
        assert_says(&read(log).to_string(), &[words]);
    }
    let mixed = "0: A, compute capability 8.9\n1: B, compute capability 6.1\nno kernel image";
    assert!(!read(mixed).to_string().contains("sm_89"));
}

#[test]
fn what_only_resembles_a_gpus_error_is_not_taken_for_one() {
    for log in [
        "ValueError: Invalid image file",
        "warning: unsupported toolchain 'nightly'",
        "OOM when allocating tensor with shape[9] on device:CPU:0 by allocator cpu",
        "Allocator (GPU_0_bfc) ran out of memory. The caller indicates that this is not a failure",
    ] {
        assert_eq!(codes(&read(log)), ["unrecognised"], "{log}");
    }
}
