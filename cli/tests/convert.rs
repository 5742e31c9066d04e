//! `gpufeed convert`, as a user runs it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

const GPUFEED: &str = env!("CARGO_BIN_EXE_gpufeed");

/// A shell script, in which `gpufeed` is the command and replaces the shell.
fn script(folder: &TempDir, lines: &str) -> Command {
    let mut command = Command::new("bash");
    let script = format!("gpufeed() {{ exec \"$0\" \"$@\"; }}; {lines}");
    command.args(["-c", &script, GPUFEED]).current_dir(folder).env("LC_ALL", "C");
    command.env("XDG_CACHE_HOME", folder.path().join("cache")).env_remove("GPUFEED_INDEX_DIR");
    command
}

/// The exit status, standard output and standard error.
fn run(folder: &TempDir, lines: &str) -> (i32, String, String) {
    let Output { status, stdout, stderr } = script(folder, lines).output().unwrap();
    (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

fn with_files(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn entries(folder: &TempDir) -> usize {
    folder.path().read_dir().unwrap().count()
}

/// A folder with `big.csv`, `small.csv`, and the latter converted as `out`.
fn with_earlier_output() -> TempDir {
    let big = format!("a,b\n{}", "1,2\n".repeat(500_000));
    let folder = with_files(&[("small.csv", "a\n1\n"), ("big.csv", &big)]);
    assert_eq!(run(&folder, "gpufeed convert small.csv -o out").0, 0);
    folder
}

fn rows_of_output(folder: &TempDir) -> u64 {
    gpufeed::Dataset::open(folder.path().join("out")).unwrap().len()
}

#[test]
fn the_text_describes_each_column_and_warns_of_those_left_out() {
    let folder = with_files(&[("a.csv", "x,\u{1b}[2Jpet,typo\n1,cat,1\n,dog,2\n3,cat,oops\n")]);
    let (status, out, err) = run(&folder, "gpufeed convert a.csv -o out");
    assert_eq!(status, 0, "{err}");
    assert!(out.contains("x: float64, 1 missing, as NaN"), "{out}");
    assert!(out.contains("2 categories") && !out.contains('\u{1b}'), "{out}");
    assert!(err.contains("left out: \"typo\" holds numbers, but also \"oops\" on line 4"), "{err}");
}

#[test]
fn shards_that_a_shell_expanded_are_read_in_natural_order() {
    let folder = with_files(&[("p-10.csv", "a\n1\n"), ("p-2.csv", "a\n1\n2\n")]);
    let (_, out, _) = run(&folder, "gpufeed convert p-*.csv -o out --json");
    let summary: Value = serde_json::from_str(&out).unwrap();
    let sources = json!([{"path": "p-2.csv", "rows": 2}, {"path": "p-10.csv", "rows": 1}]);
    assert_eq!(summary["sources"], sources);
}

#[test]
fn compressed_records_leave_nothing_in_the_users_cache() {
    let folder = TempDir::new().unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("../convert/tests/fixtures");
    fs::copy(fixture.join("records-2.gz"), folder.path().join("records.gz")).unwrap();
    assert_eq!(run(&folder, "gpufeed convert records.gz -o out").0, 0);
    assert_eq!((rows_of_output(&folder), entries(&folder)), (2, 2));
}

#[test]
fn a_wrong_call_and_a_failure_have_their_own_statuses() {
    let folder = with_files(&[("a.csv", "a\n1\n")]);
    for options in
        ["", "-o out --size 0", "-o out --fill none", "-o out --pad a", "-o out --encoding none"]
    {
        assert_eq!(run(&folder, &format!("gpufeed convert a.csv {options}")).0, 2, "{options}");
    }
    let (status, out, _) = run(&folder, "gpufeed convert a.csv -o noted --skip-damaged");
    assert!(status == 0 && out.contains("--skip-damaged is for folders"), "{out}");
    let (status, out, _) = run(&folder, "gpufeed convert absent.csv -o out --json");
    assert_eq!(status, 1);
    assert!(serde_json::from_str::<Value>(&out).unwrap()["error"].is_string());
}

#[test]
fn a_write_that_is_refused_leaves_the_earlier_dataset_whole() {
    let folder = with_earlier_output();
    fs::write(folder.path().join("big.csv"), format!("a\n{}", "1\n".repeat(20_000))).unwrap();
    let limited = "trap '' XFSZ; ulimit -f 64; gpufeed convert big.csv -o out --overwrite";
    let (status, _, err) = run(&folder, limited);
    assert_eq!(status, 1);
    assert!(err.contains("free some space"), "{err}");
    assert_eq!((rows_of_output(&folder), entries(&folder)), (1, 3));
}

#[test]
fn a_signal_leaves_the_earlier_dataset_whole_and_the_next_run_tidies_up() {
    let folder = with_earlier_output();
    for (signal, entries_left) in [("INT", 3), ("KILL", 4)] {
        let mut command = script(&folder, "gpufeed convert big.csv -o out --overwrite");
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        while !folder.path().join(".out.draft/scratch").exists() {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(1));
        }
        run(&folder, &format!("kill -{signal} {}", child.id()));
        assert!(!child.wait().unwrap().success());
        assert_eq!((rows_of_output(&folder), entries(&folder)), (1, entries_left));
    }
    assert_eq!(run(&folder, "gpufeed convert small.csv -o out --overwrite").0, 0);
    assert_eq!(entries(&folder), 3);
}

#[test]
fn a_table_may_have_more_columns_than_the_process_may_open_files() {
    let folder = with_files(&[("wide.csv", &format!("{}2\n", "1,".repeat(99)))]);
    assert_eq!(run(&folder, "ulimit -n 20; gpufeed convert wide.csv -o out").0, 0);
    assert_eq!(gpufeed::Dataset::open(folder.path().join("out")).unwrap().fields().len(), 100);
}
