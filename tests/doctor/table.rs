//! The table of errors beside NVIDIA's own libraries and headers, and beside public reports.

use std::ffi::{CStr, c_char};
use std::{fs, ptr};

use libloading::Library;
use serde_json::Value;

use crate::logs::disguises;
use crate::nvidia::tool;
use crate::{codes, read};

/// Each of these logs is explained as the first is, and as the error with this name.
fn assert_alike(name: &str, logs: &[String]) {
    let expected = codes(&read(&logs[0]))[0];
    assert_ne!(expected, "unrecognised", "{name}");
    for log in logs {
        let report = read(log);
        assert_eq!(codes(&report)[0], expected, "{log}");
        // An unknown error goes unnamed, since it may stand for another.
        let is_named = report.findings[0].evidence[1..].iter().any(|line| line.contains(name));
        assert!(is_named || name.to_lowercase().ends_with("unknown"), "{name}: {report}");
    }
}

#[test]
#[ignore = "needs a real driver and runtime: set GPUFEED_LIBCUDA_DIR and GPUFEED_PTXAS_13"]
#[allow(unsafe_code)]
fn each_error_of_a_real_driver_and_runtime_is_known_by_name_by_text_and_by_number() {
    // The compiler's wheel brings the runtime's.
    let runtime = tool("GPUFEED_PTXAS_13").with_file_name("../lib/libcudart.so.13");
    let paths = [tool("GPUFEED_LIBCUDA_DIR").join("libcuda.so.1"), runtime];
    // SAFETY: the libraries are NVIDIA's, and are made to be loaded.
    let [driver, runtime] = paths.map(|path| unsafe { Library::new(path) }.unwrap());
    // SAFETY: these are the types in cuda.h and cuda_runtime_api.h, and the strings are static.
    let ask = |is_driver, what: &str, number: u32| unsafe {
        let mut text = ptr::null();
        if is_driver {
            let name = format!("cuGetError{what}");
            let get =
                driver.get::<unsafe extern "C" fn(u32, *mut *const c_char) -> u32>(name.as_bytes());
            get.unwrap()(number, &mut text);
        } else {
            let name = format!("cudaGetError{what}");
            text = runtime
                .get::<unsafe extern "C" fn(u32) -> *const c_char>(name.as_bytes())
                .unwrap()(number);
        }
        let text = (!text.is_null()).then(|| CStr::from_ptr(text).to_str().unwrap());
        text.filter(|&text| text != "unrecognized error code")
    };
    let mut count = 0;
    for (number, is_driver) in (1..1000).flat_map(|number| [(number, true), (number, false)]) {
        let Some(name) = ask(is_driver, "Name", number) else { continue };
        let text = ask(is_driver, "String", number).unwrap();
        let mut logs = vec![name.to_owned(), format!("CUDA error {number}: {name}")];
        // Error 300 has the text of 200.
        logs.extend((number != 300).then(|| format!("CUDA error: {text}")));
        // To the runtime these numbers are likelier to mean what they did before CUDA 10.1.
        if is_driver || !matches!(number, 5..=8 | 10) {
            logs.push(format!(
                "CUDA {} error {number}",
                if is_driver { "driver" } else { "runtime" }
            ));
        }
        assert_alike(name, &logs);
        count += 1;
    }
    assert!(count > 200, "{count}");
}

#[test]
#[ignore = "needs NVML's header: set GPUFEED_NVML_STUB"]
fn each_error_in_nvmls_header_is_known_by_name_and_by_number() {
    let pattern =
        tool("GPUFEED_NVML_STUB").ancestors().nth(3).unwrap().join("targets/*/include/nvml.h");
    let header = glob::glob(pattern.to_str().unwrap()).unwrap().next().unwrap().unwrap();
    let header = fs::read_to_string(header).unwrap();
    let mut count = 0;
    for line in header.lines().map(str::trim).filter(|line| line.starts_with("NVML_ERROR_")) {
        let [name, "=", number, ..] = Vec::from_iter(line.split_whitespace())[..] else { continue };
        assert_alike(name, &[name.to_owned(), format!("NVML error {number}")]);
        count += 1;
    }
    assert_eq!(count, 30);
}

#[test]
#[ignore = "needs the public reports: set GPUFEED_CORPUS"]
fn a_report_of_a_kind_that_wordings_alone_miss_gets_its_cause_first() {
    let reports = fs::read_to_string(tool("GPUFEED_CORPUS").join("cases/doctor.jsonl")).unwrap();
    assert!(reports.lines().count() >= 9);
    for report in reports.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        for log in disguises(report["log"].as_str().unwrap()) {
            assert_eq!(codes(&read(&log))[0], report["code"], "{log}");
        }
    }
}
