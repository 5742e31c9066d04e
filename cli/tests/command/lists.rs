//! `info` and `bench` on ragged columns.

use std::process::Command;

use serde_json::json;

use super::{GPUFEED, Run};

/// Twelve rows of 0 to 4 items, 23 in all.
const FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/formats/ragged");

fn run(arguments: &str) -> Run {
    let mut command = Command::new(GPUFEED);
    Run::of(command.current_dir(FILES).args(arguments.split(' ')).args(["--device", "cpu"]))
}

#[test]
fn info_gives_the_lengths_of_a_ragged_column() {
    let arguments = "info whole.arrow --ragged ids --columns ids,number --stats";
    let lengths = json!({"ids": {"least": 0, "median": 2, "longest": 4, "total": 23}});
    assert_eq!(run(&format!("{arguments} --json")).json()["lengths"], lengths);
    let text = run(arguments).out;
    for part in [
        "ids: list of int32, 92 B",
        "ids_offsets: int64, made by the loader",
        "least 0, median 2, longest 4, total 23",
    ] {
        assert!(text.contains(part), "{text}");
    }
    let names = |flags: &str| {
        let json = run(&format!("info documents --ragged ids --json {flags}")).json();
        Vec::from_iter(
            json["columns"].as_array().unwrap().iter().map(|it| it["delivered"]["name"].clone()),
        )
    };
    assert_eq!(names("--raw"), ["ids", "ids_offsets"]);
    assert_eq!(names("--pad-to-longest"), ["ids"]);
    let packed = run("info documents --ragged ids --pack 8 --json").json();
    assert_eq!([&packed["rows"], &packed["packing"]["tokens"]], [3, 23]);
}

#[test]
fn the_advice_for_lists_names_the_flags() {
    for (arguments, words) in [
        ("info documents", "name it in --ragged"),
        ("info documents --ragged ids --pad ids=3", "--ragged: \"ids\" is in --pad too"),
        ("bench documents --ragged ids --bucket-by idz", "\"idz\""),
        ("info documents --ragged ids --pack 0", "--pack: is 0"),
    ] {
        let run = run(arguments);
        assert!(run.status != 0 && run.err.contains(words), "{}", run.err);
    }
}

#[test]
fn bench_counts_the_items_of_ragged_rows_however_they_are_delivered() {
    for (flags, rows) in
        [("--raw", 12.0), ("--pad-to-longest --bucket-by ids", 12.0), ("--pack 8", 3.0)]
    {
        let json = run(&format!("bench documents --ragged ids --epochs 1 --json {flags}")).json();
        let figure = |name: &str| json[name].as_f64().unwrap();
        let bytes = figure("bytes_per_second") / figure("rows_per_second") * rows;
        assert_eq!((figure("rows"), bytes.round()), (rows, 46.0), "{flags}");
    }
}
