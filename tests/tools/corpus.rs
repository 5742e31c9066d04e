#[allow(dead_code, reason = "the tests of formats use the rest")]
#[path = "../formats/values.rs"]
mod values;

use std::collections::BTreeMap;
use std::process::Command;

use gpufeed::{DType, Dataset};

use crate::support::*;
use crate::tool;

#[test]
#[ignore = "needs the public test files: set GPUFEED_CORPUS"]
fn other_projects_npy_files_open_or_are_refused_with_the_cause() {
    let open = |name| Dataset::open(tool("GPUFEED_CORPUS").join(format!("files/npy/{name}.npy")));
    let first =
        |name| on_cpu(&open(name).unwrap(), 100).build().unwrap().next_batch().unwrap().unwrap();
    assert_eq!(first("npyz-plain")["npyz-plain"].to_vec::<f64>().unwrap(), [1.0, 3.5, -6.0, 2.3]);
    assert_eq!(first("npyz-c-order")["npyz-c-order"].shape(), [2, 3, 4]);
    for name in ["npyz-pickle", "numpy-py2-objarr", "numpy-py3-objarr"] {
        assert_refused(open(name), &[name, "pickled"]);
    }
}

#[test]
#[ignore = "needs the public test files: set GPUFEED_CORPUS"]
fn tokens_in_several_record_batches_are_not_cut_at_each() {
    let path = tool("GPUFEED_CORPUS").join("files/arrow/cpp-21.0.0/generated_primitive.arrow_file");
    let options = Dataset::options().columns(["int32_nonnullable"]).seq_len(2);
    assert_refused(options.open(path), &["record batches", "gpufeed convert"]);
}

#[test]
#[ignore = "needs the public test files and their libraries: set GPUFEED_CORPUS and GPUFEED_FORMATS_PYTHON"]
fn every_public_file_gives_its_librarys_values_or_a_refusal_with_a_way_forward() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/reference.py");
    let mut python = Command::new(tool("GPUFEED_FORMATS_PYTHON"));
    let output = python.arg(script).arg(tool("GPUFEED_CORPUS").join("files")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let files: BTreeMap<String, values::Columns> = serde_json::from_slice(&output.stdout).unwrap();

    let (folder, mut compared) = (folder(), 0);
    for (path, expected) in &files {
        let mut options = Dataset::options().index_folder(folder.path());
        if path.contains("/tokens/") {
            options = options.seq_len(64);
        }
        if path.contains("nanogpt") {
            options = options.dtype(DType::U16);
        }
        let data = match options.open(path) {
            Err(refusal) if expected.is_empty() => {
                println!("{refusal}");
                assert_says(&refusal.to_string(), &[path, "; "]);
                continue;
            }
            opened => opened.unwrap(),
        };
        let mut found = values::read(&data, |builder| builder.shuffle(true)).unwrap();
        // Arrays of other lengths are opened by name.
        for (name, _) in data.skipped().filter(|(_, reason)| reason.contains("`columns`")) {
            let alone = options.clone().columns([name]).open(path).unwrap();
            found.extend(values::read(&alone, |builder| builder).unwrap());
        }
        assert!(
            found.keys().eq(expected.keys()),
            "{path}: {:?}, not {:?}",
            found.keys(),
            expected.keys()
        );
        for (name, column) in expected {
            assert!(found[name] == *column, "{path}: {name} differs");
        }
        compared += 1;
    }
    println!("{compared} of {} files were read, and the others refused", files.len());
    assert!(compared >= 25);
}
