//! The doctor beside NVIDIA's own tools, files and messages.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, ptr};

use libloading::Library;
use serde_json::Value;

use crate::logs::disguises;
use crate::made::ptx;
use crate::support::*;
use crate::{check, codes, json, read};

pub fn tool(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("set {variable}, as .ci/tools does")).into()
}

fn corpus(name: &str) -> PathBuf {
    tool("GPUFEED_CORPUS").join("nvidia").join(name)
}

/// How many images of this kind a file has for each target.
fn counts(file: &Value, kind: &str) -> BTreeMap<String, u64> {
    let tallies = file[kind].as_array().unwrap().iter();
    tallies
        .map(|it| (it["target"].as_str().unwrap().to_owned(), it["count"].as_u64().unwrap()))
        .collect()
}

#[test]
#[ignore = "needs the public reports: set GPUFEED_CORPUS"]
fn a_real_report_gets_its_cause_first_or_where_its_lines_leave_that_open_among_others() {
    let open = [
        "rust-cuda-218",
        "gpu-burn-218",
        "tf-35",
        "docker-35",
        "numba-stub",
        "oom-tf-stopped",
        "oom-vllm-orphan",
    ];
    let reports = fs::read_to_string(corpus("reports.jsonl")).unwrap();
    assert_eq!(reports.lines().count(), 19);
    for line in reports.lines() {
        let report: Value = serde_json::from_str(line).unwrap();
        let [id, log, code] = ["id", "log", "code"].map(|key| report[key].as_str().unwrap());
        for log in disguises(log) {
            let codes = codes(&read(&log));
            let right = if open.contains(&id) {
                codes.len() > 1 && codes.contains(&code)
            } else {
                codes[0] == code
            };
            assert!(right, "{id}: {codes:?} for {log}");
        }
    }
}

#[test]
#[ignore = "needs the verdicts of real ptxas releases: set GPUFEED_CORPUS"]
fn every_refusal_by_a_real_ptxas_is_recognised_and_none_is_blamed_on_the_driver() {
    for table in ["ptxas-verdicts.tsv", "ptxas-cross-target.tsv"] {
        let rows = fs::read_to_string(corpus(table)).unwrap();
        let messages: Vec<_> =
            rows.lines().filter_map(|row| Some(row.split_once("reject\t")?.1)).collect();
        assert!(messages.len() > 100);
        for message in messages {
            let report = read(message);
            assert!(
                !report.healthy() && !codes(&report).contains(&"ptx-newer-than-driver"),
                "{message}"
            );
        }
    }
}

#[test]
#[ignore = "needs NVIDIA's cubins and fatbins: set GPUFEED_CORPUS"]
fn real_cubins_and_fatbins_are_listed_by_their_targets() {
    let listing = json(&check(&corpus("samples"), "13.2", "sm_90"));
    let files = listing["files"].as_array().unwrap();
    assert_eq!(files.len(), 19);
    for file in files {
        let path = file["path"].as_str().unwrap();
        let cubins = Vec::from_iter(counts(file, "cubins").into_keys());
        if let Some((_, rest)) = path.rsplit_once("/k-") {
            // A bare cubin has no mark for `f`.
            assert_eq!(cubins, [rest.split('-').next().unwrap().trim_end_matches('f')], "{path}");
        } else if path.ends_with(".fatbin") {
            assert!(
                ["sm_90a", "sm_100f"].iter().all(|it| cubins.contains(&it.to_string())),
                "{cubins:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs NVIDIA's cubins and fatbins: set GPUFEED_CORPUS"]
fn a_cubin_from_a_newer_major_version_than_the_driver_is_flagged() {
    for (release, older, same) in [("12.4", "11.8", "12.0"), ("13.2", "12.9", "13.0")] {
        let cubin = corpus(&format!("samples/k-sm_90-ptxas{release}.cubin"));
        assert_eq!(codes(&check(&cubin, older, "sm_90")), ["runtime-newer-than-driver"]);
        assert!(check(&cubin, same, "sm_90").findings.is_empty());
    }
}

#[test]
#[ignore = "needs cuobjdump and three wheels: set GPUFEED_CUOBJDUMP, GPUFEED_CUOBJDUMP_OLD and GPUFEED_NVJPEG"]
fn the_nvjpeg_wheels_are_listed_as_cuobjdump_lists_them() {
    let wheels: Vec<_> =
        fs::read_dir(tool("GPUFEED_NVJPEG")).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(wheels.len(), 3);
    for wheel in wheels {
        let listing = json(&check(&wheel, "13.2", "sm_90"));
        let [file] = &listing["files"].as_array().unwrap()[..] else { panic!("{listing}") };
        let unpacked = folder();
        zip::ZipArchive::new(fs::File::open(&wheel).unwrap()).unwrap().extract(&unpacked).unwrap();
        let library =
            unpacked.path().join(file["path"].as_str().unwrap().split_once(".whl/").unwrap().1);
        // Each release lists only the targets that it knows.
        let release = if wheel.to_string_lossy().contains("cu11") { "_OLD" } else { "" };
        for (kind, option) in [("cubins", "--list-elf"), ("ptx", "--list-ptx")] {
            let cuobjdump = tool(&format!("GPUFEED_CUOBJDUMP{release}"));
            let output = Command::new(cuobjdump).arg(option).arg(&library).output().unwrap();
            let mut expected = BTreeMap::new();
            // "ELF file    1: libnvjpeg.1.sm_50.cubin"
            for line in str::from_utf8(&output.stdout).unwrap().lines() {
                *expected.entry(line.rsplit('.').nth(1).unwrap().to_owned()).or_default() += 1;
            }
            assert!(output.status.success() && !expected.is_empty(), "{output:?}");
            assert_eq!(counts(file, kind), expected, "{wheel:?}");
        }
    }
}

/// The driver's JIT, which compiles with no GPU. Returns its log if it refuses.
#[allow(unsafe_code)]
fn jit(library: &Library, ptx: &[u8], gpu_name: &str) -> Result<(), String> {
    type Handle = *mut c_void;
    let (text, option) = ([ptx, b"\0"].concat(), format!("--gpu-name={gpu_name}\0"));
    let (mut handle, mut len) = (ptr::null_mut(), 0);
    // SAFETY: these are the types in nvPTXCompiler.h. The strings end in NUL, and the log has the
    // size that the library asks for.
    unsafe {
        let create = library.get::<unsafe extern "C" fn(*mut Handle, usize, *const u8) -> u32>(
            b"nvPTXCompilerCreate",
        );
        let compile = library.get::<unsafe extern "C" fn(Handle, i32, *const *const u8) -> u32>(
            b"nvPTXCompilerCompile",
        );
        let log_len = library.get::<unsafe extern "C" fn(Handle, *mut usize) -> u32>(
            b"nvPTXCompilerGetErrorLogSize",
        );
        let get_log = library
            .get::<unsafe extern "C" fn(Handle, *mut u8) -> u32>(b"nvPTXCompilerGetErrorLog");
        assert_eq!(create.unwrap()(&mut handle, ptx.len(), text.as_ptr()), 0);
        if compile.unwrap()(handle, 1, &option.as_ptr()) == 0 {
            return Ok(());
        }
        assert_eq!(log_len.unwrap()(handle, &mut len), 0);
        let mut log = vec![0; len + 1];
        assert_eq!(get_log.unwrap()(handle, log.as_mut_ptr()), 0);
        Err(String::from_utf8_lossy(&log[..len]).into_owned())
    }
}

#[test]
#[ignore = "needs a real driver's libraries: set GPUFEED_LIBCUDA_DIR"]
#[allow(unsafe_code)]
fn the_jit_of_a_real_driver_takes_what_we_say_it_takes() {
    let path =
        tool("GPUFEED_LIBCUDA_DIR").join("libnvidia-ptxjitcompiler.so.1").canonicalize().unwrap();
    let driver = path.to_str().unwrap().rsplit_once(".so.").unwrap().1;
    // SAFETY: the library is NVIDIA's, and is made to be loaded.
    let library = unsafe { Library::new(&path) }.unwrap();
    let (root, mut taken, mut refused) = (folder(), 0, 0);
    for version in
        ["6.0", "7.0", "7.8", "7.9", "8.0", "8.6", "8.7", "8.8", "8.9", "9.0", "9.2", "9.3", "10.0"]
    {
        for target in [
            "52", "75", "86", "90", "90a", "100", "100a", "100f", "101f", "103f", "110a", "120f",
            "121",
        ] {
            let text = ptx(version, &format!("sm_{target}"));
            let file = save(&root, "k.ptx", &text);
            for gpu in [75, 89, 90, 100, 103, 110, 120, 121] {
                // A driver compiles for all that its GPU can do.
                let real =
                    jit(&library, &text, &format!("sm_{gpu}{}", if gpu >= 90 { "a" } else { "" }));
                let ours = check(&file, driver, &gpu.to_string());
                assert_eq!(
                    ours.healthy(),
                    real.is_ok(),
                    "{version} {target} on {gpu}: {real:?}\n{ours}"
                );
                let Err(log) = real else {
                    taken += 1;
                    continue;
                };
                refused += 1;
                let cause = codes(&read(&log))[0];
                let both = [cause, codes(&ours)[0]];
                assert!(
                    cause != "unrecognised"
                        && (both[0] == both[1] || !both.contains(&"ptx-newer-than-driver")),
                    "{log}\n{ours}"
                );
            }
        }
    }
    assert!(taken > 200 && refused > 200, "{taken} {refused}");
}
