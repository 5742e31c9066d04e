//! Errors of the driver, the runtime, NVML and the allocators, as different programs print them.

use std::fs;

use gpufeed::doctor::{Options, examine};

use crate::made::ptx;
use crate::support::*;
use crate::{check, codes, read};

#[test]
fn a_message_gets_its_cause_first_whoever_prints_it() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/doctor/messages.tsv");
    let table = fs::read_to_string(path).unwrap();
    assert!(table.lines().count() > 100);
    let mut wrong = Vec::new();
    for (code, log) in table.lines().skip(1).map(|row| row.split_once('\t').unwrap()) {
        for prefix in ["", "[rank3]: ", "2025-03-01 10:00:00,123 - ERROR - "] {
            let log: String = log.split("\\n").map(|line| format!("{prefix}{line}\n")).collect();
            let report = read(&log);
            if codes(&report)[0] != code || report.findings[0].fixes.is_empty() {
                wrong.push(format!("{:?}, not {code}, for {log}", codes(&report)));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.concat());
}

#[test]
fn a_number_from_before_cuda_10_1_is_read_as_it_was_meant() {
    for (log, name) in [
        ("cuda runtime error (38)", "cudaErrorNoDevice"),
        ("cuda runtime error (8)", "cudaErrorInvalidDeviceFunction"),
        ("cuda runtime error (77)", "cudaErrorIllegalAddress"),
        ("cuda runtime error (34)", "cudaErrorStubLibrary"),
        ("cuda runtime error (34) : device not ready", "cudaErrorNotReady"),
        ("cuda runtime error (4) : unspecified launch failure", "cudaErrorLaunchFailure"),
        ("CUDA driver error 8", "CUDA_ERROR_PROFILER_ALREADY_STOPPED"),
        ("CUDA error 2\n1 job failed", "CUDA_ERROR_OUT_OF_MEMORY"),
        ("nvmlInit failed: 9", "NVML_ERROR_DRIVER_NOT_LOADED"),
    ] {
        assert_says(&read(log).findings[0].evidence.concat(), &[name]);
    }
}

#[test]
fn what_a_program_survives_is_a_warning_and_follows_what_it_does_not() {
    for (log, code) in [
        ("failed to allocate 512.00 MiB of pinned memory: out of memory", "oom-pinned-host"),
        ("Could not load dynamic library 'libcudnn.so.8'; dlerror: none", "library-mismatch"),
        ("TensorRT was linked against cuDNN 8.6.0 but loaded cuDNN 8.4.1", "library-mismatch"),
    ] {
        let report = read(log);
        assert!(report.healthy() && codes(&report) == [code], "{report}");
        let report = read(&format!("{log}\nCUDA error 209"));
        assert!(!report.healthy() && codes(&report) == ["no-code-for-gpu", code], "{report}");
    }
}

#[test]
fn a_shortage_names_its_frameworks_own_setting() {
    for (log, setting) in [
        ("BFCArena: Failed to allocate memory for requested buffer of size 9", "gpu_mem_limit"),
        ("[TRT] Error Code 2: OutOfMemory", "workspace"),
        ("No available memory for the cache blocks", "--max-model-len"),
        ("failed to allocate CUDA0 buffer", "--n-gpu-layers"),
        ("Maximum pool size exceeded", "maximum_pool_size"),
    ] {
        assert_says(&read(log).to_string(), &[setting]);
    }
    assert_eq!(codes(&read("cuCtxCreate failed: out of memory"))[0], "oom-other-process");
}

#[test]
fn users_of_cust_and_cuda_builder_get_fixes_of_their_own() {
    let machine =
        "Driver Version: 470.82.01  CUDA Version: 11.4\nGTX 1070, compute capability 6.1\n";
    let first_fix = |log| read(&format!("{machine}{log}")).findings[0].fixes[0].clone();
    assert_says(&first_fix("Error: UnknownError"), &["cuda_builder", "CUDA_PATH", "toolkit 11.4"]);
    assert_says(&first_fix("Error: InvalidPtx"), &["NvvmArch::Compute61", "capability(61)"]);
    assert!(!first_fix("RuntimeError: CUDA error 222").contains("cuda_builder"));
    assert_says(&read("Error: \"unknown error\"").to_string(), &["cust 0.3", "222", "device-busy"]);

    let root = folder();
    let report = check(&save(&root, "k.ptx", ptx("8.4", "sm_75")), "535", "sm_61");
    assert_says(&report.to_string(), &["LD_LIBRARY_PATH at toolkit 12.2", "NvvmArch::Compute61"]);
}

#[test]
fn a_target_that_does_not_exist_is_refused_wherever_it_is_named() {
    let root = folder();
    for (target, instead) in [("sm_80a", "sm_80"), ("sm_90f", "sm_90"), ("sm_85", "sm_80 or sm_86")]
    {
        let words = [&format!("there is no target {target}")[..], &format!("use {instead}")];
        let mut options = Options::default();
        options.gpus = vec![target.to_owned()];
        assert_refused(examine(&options), &words);

        let file = save(&root, "k.ptx", ptx("8.8", target));
        for report in [
            check(&file, "580", "sm_80"),
            check(&file, "580", "sm_120"),
            check(&file, "580", ""),
            read(&format!("ptxas fatal : Value '{target}' is not defined for option 'gpu-name'")),
            read(&format!("ptxas k.ptx, line 2; fatal : Unsupported .target '{target}'")),
        ] {
            assert_eq!(codes(&report), ["invalid-ptx"]);
            assert_says(&report.to_string(), &words);
        }
    }
    // The next word's first letter is no suffix.
    assert_eq!(codes(&read("Unsupported .target 'sm_89'\naborted")), ["ptxas-too-old-for-gpu"]);
}
