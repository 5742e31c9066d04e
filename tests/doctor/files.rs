use std::fs;
use std::os::unix::fs::symlink;

use gpufeed::doctor::{Options, Report, examine};
use proptest::prelude::*;

use crate::made::*;
use crate::support::*;
use crate::{check, codes, json};

fn judge(name: &str, bytes: &[u8], driver: &str, gpu: &str) -> Report {
    check(&save(&folder(), name, bytes), driver, gpu)
}

/// The verdict, and then each finding's severity and code.
fn outcome(report: &Report) -> String {
    let runs =
        json(report)["files"][0]["verdicts"][0]["runs"].as_str().unwrap_or("none").to_owned();
    report.findings.iter().fold(runs, |all, it| format!("{all} {}:{}", it.severity, it.code))
}

#[test]
fn ptx_that_is_too_new_names_both_releases_and_both_ways_out() {
    let report = judge("k.ptx", &ptx("6.5", "sm_52"), "418.87.01", "sm_75");
    assert_eq!(outcome(&report), "no error:ptx-newer-than-driver");
    let parts =
        ["came from CUDA 10.2", "stops at CUDA 10.1", "driver 440.33 or later", "toolkit 10.1"];
    assert_says(&report.to_string(), &parts);
    assert!(!report.to_string().contains('\x1b') && format!("{report:#}").contains("\x1b[31m"));
    // There is no toolkit 12.7 to recommend.
    assert_says(&judge("k", &ptx("8.7", "sm_80"), "565.57", "8.0").to_string(), &["toolkit 12.6"]);
}

#[test]
fn ptx_is_judged_by_its_version_and_target() {
    for (version, target, driver, gpu, expected) in [
        ("6.5", "sm_52", "440.33", "sm_75", "jit"),
        ("8.5", "sm_80", "r555", "86", "jit"),
        ("8.6", "sm_80", "561.09", "8.6", "no error:ptx-newer-than-driver"),
        ("7.0", "sm_80", "12.2", "sm_75", "no error:target-newer-than-gpu"),
        ("8.0", "sm_90a", "12.8", "sm_100", "no error:no-code-for-gpu"),
        (
            "8.4",
            "sm_90",
            "12.2",
            "sm_80",
            "no error:ptx-newer-than-driver error:target-newer-than-gpu",
        ),
        ("7.9", "sm_80", "12.2", "sm_80", "no error:invalid-ptx"),
        ("7.0", "sm_90", "12.2", "sm_90", "no error:invalid-ptx"),
        ("8.4", "sm_80", "12.2", "", "no error:ptx-newer-than-driver"),
        ("8.4", "sm_80", "", "sm_86", "jit info:requirements"),
        ("6.0", "sm_60", "590", "sm_61", "no warning:driver-does-not-support-gpu"),
    ] {
        let report = judge("k.ptx", &ptx(version, target), driver, gpu);
        assert_eq!(outcome(&report), expected, "{version} {target} on {driver} {gpu}");
    }
}

#[test]
fn what_is_newer_than_the_table_is_unknown_and_no_mismatch() {
    for (version, driver, runs) in
        [("10.0", "700.10", "unknown"), ("10.0", "14.0", "unknown"), ("9.0", "625.1", "jit")]
    {
        let report = judge("k.ptx", &ptx(version, "sm_80"), driver, "sm_150");
        assert!(report.healthy() && outcome(&report).starts_with(runs), "{report}");
        assert_says(&report.to_string(), &[driver, "sm_150 is newer than I know"]);
    }
    // Where the driver is in the table, so is its ceiling.
    let report = judge("k.ptx", &ptx("10.0", "sm_80"), "535", "sm_80");
    assert!(!report.healthy());
    assert_says(&report.to_string(), &["newer than I know"]);
}

#[test]
fn a_fatbin_runs_if_any_of_its_images_does() {
    for (entries, gpu, expected) in [
        ("70 80 80/8.8", "sm_86", "native"),
        ("70 80 80/8.8", "sm_90", "no error:ptx-newer-than-driver"),
        ("70 80/8.8 75/8.0", "sm_90", "jit"),
        ("70 86 90/8.0", "sm_80", "no error:no-code-for-gpu"),
        ("90a", "sm_90", "native"),
        ("80 80/9.0", "sm_80", "native warning:runtime-newer-than-driver"),
        ("80z", "sm_80", "native warning:invalid-image"),
        ("86", "sm_87", "native warning:no-code-for-gpu"),
        ("80 80/8.8", "", "unknown info:requirements"),
    ] {
        let report = judge("k.fatbin", &fatbin(entries), "535.129.03", gpu);
        assert_eq!(outcome(&report), expected, "{entries} on {gpu}");
    }
    let runs = |entry, gpu| judge("k", &fatbin(entry), "13.0", gpu).healthy();
    assert!(runs("100f", "103") && runs("100", "103") && runs("101", "110") && runs("120z", "121"));
    assert!(!runs("100a", "103") && !runs("100f", "110") && !runs("103", "100"));
}

#[test]
fn each_container_of_a_library_needs_code_and_relocatable_code_is_no_fallback() {
    let two = [fatbin("70 80"), vec![0; 24], fatbin("70")].concat();
    let bytes = library(&[(".nv_fatbin", &two), ("__nv_relfatbin", &fatbin("90 70/7.0"))]);
    for (name, bytes) in
        [("k.a", &archive(&bytes)), ("k.so", &bytes), ("k.whl", &wheel(&[("k.so", &bytes)]))]
    {
        let on = |gpu| judge(name, bytes, "550", gpu);
        assert_eq!(outcome(&on("sm_75")), "native");
        assert_eq!(outcome(&on("sm_86")), "partly warning:no-code-for-gpu");
        assert_says(&on("sm_86").to_string(), &["1 of its 2 modules"]);
        assert_eq!(outcome(&on("sm_90")), "no error:no-code-for-gpu");
    }
}

#[test]
fn code_that_a_program_keeps_as_data_is_found() {
    let text = [&b"other words.version 1.0\0"[..], &ptx("8.4", "sm_80"), b"more"].concat();
    let report = judge("app", &library(&[(".rodata", &text)]), "535", "sm_80");
    assert_eq!(outcome(&report), "no error:ptx-newer-than-driver");
    let data = [&b"odd"[..], &fatbin("86")[..20], &[0xff; 9], &fatbin("75")].concat();
    let report = judge("app", &library(&[(".rodata", &data)]), "535", "sm_75");
    assert_eq!(outcome(&report), "native");
    assert_eq!(
        codes(&judge("app", &library(&[(".rodata", b"words")]), "535", "80")),
        ["no-gpu-code"]
    );
}

#[test]
fn a_folder_is_checked_against_a_fleet_with_each_file_once() {
    let root = folder();
    fs::create_dir(root.path().join("lib")).unwrap();
    let real = save(&root, "lib/k.so.1", library(&[(".nv_fatbin", &fatbin("80 80/8.4"))]));
    symlink(real, root.path().join("lib/k.so.2")).unwrap();
    symlink(root.path(), root.path().join("lib/loop")).unwrap();
    save(&root, "notes.txt", ptx("9.0", "sm_90"));
    save(&root, "z\x1b[2J.cubin", cubin(90));

    let report = check(root.path(), "535,550", "sm_80,sm_90");
    let runs: Vec<Vec<_>> = (json(&report)["files"].as_array().unwrap().iter())
        .map(|file| {
            file["verdicts"].as_array().unwrap().iter().map(|it| it["runs"].clone()).collect()
        })
        .collect();
    assert_eq!(runs, [["native", "no", "native", "jit"], ["no", "native", "no", "native"]]);
    assert_eq!(codes(&report), ["ptx-newer-than-driver", "no-code-for-gpu"]);
    assert!(!report.to_string().contains('\x1b'));
}

#[test]
fn with_no_file_a_named_machine_is_checked_against_our_own_kernels() {
    let on = |driver: &str, gpu: &str| {
        let mut options = Options::default();
        (options.drivers, options.gpus) = (vec![driver.to_owned()], vec![gpu.to_owned()]);
        examine(&options)
    };
    assert_eq!(outcome(&on("535", "sm_86").unwrap()), "jit");
    assert_eq!(codes(&on("535", "sm_61").unwrap()), ["target-newer-than-gpu"]);
    assert_refused(on("newest", "sm_86"), &["driver", "newest", "535.129.03"]);
    assert_refused(on("340.108", "sm_30"), &["older than 384.81"]);
    assert_refused(on("535", "RTX 3090"), &["gpu", "RTX 3090", "compute_cap"]);
}

#[test]
fn a_wheel_that_unpacks_to_too_much_is_left_packed() {
    let bytes = wheel(&[("k.so", &[library(&[]), vec![0; 17 << 20]].concat())]);
    assert_says(&judge("k.whl", &bytes, "535", "80").to_string(), &["unreadable", "17.0 MiB"]);
}

fn every_format() -> Vec<(&'static str, Vec<u8>)> {
    let code = library(&[(".nv_fatbin", &fatbin("80 80/8.0")), (".rodata", &ptx("7.0", "sm_80"))]);
    vec![
        ("k.fatbin", fatbin("80 80/8.0")),
        ("k.cubin", cubin(80)),
        ("k.whl", wheel(&[("k.so", &code)])),
        ("k.a", archive(&code)),
        ("k.so", code),
    ]
}

#[test]
fn a_file_cut_short_anywhere_is_an_error() {
    let root = folder();
    for (name, bytes) in every_format() {
        assert_eq!(codes(&check(&save(&root, name, &bytes), "535", "80")), [""; 0]);
        // An archive's first eight bytes are an empty archive.
        for len in (0..bytes.len()).filter(|&len| len != 8) {
            let report = check(&save(&root, name, &bytes[..len]), "535", "80");
            assert_eq!(codes(&report), ["invalid-image"], "{name} cut to {len}");
            assert!(!report.healthy() && report.findings[0].summary.contains(name));
        }
    }
    let text = ptx("7.0", "sm_80");
    for len in [0, 30, text.len() - 3] {
        assert_eq!(codes(&judge("k.ptx", &text[..len], "535", "80")), ["invalid-ptx"]);
    }
}

#[test]
fn garbled_files_cause_no_panic() {
    let (root, mut files) = (folder(), every_format());
    files.push(("k.ptx", ptx("8.0", "sm_90a")));
    let changes = prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6);
    proptest!(seeded(2000), |((name, mut bytes) in prop::sample::select(files), changes in changes)| {
        changes.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        let report = check(&save(&root, name, bytes), "535", "80");
        prop_assert!(report.to_string().contains(name));
    });
}

#[test]
fn a_comment_is_not_taken_for_the_header() {
    let folder = folder();
    let commented = [b"/*\n.version 1.0\n*/\n".to_vec(), ptx("6.5", "sm_52")].concat();
    assert!(check(&save(&folder, "k.ptx", commented), "535", "sm_61").findings.is_empty());
}
