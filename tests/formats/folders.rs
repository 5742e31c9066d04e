//! Converted folders, and folders as shards.

use std::fs;
use std::path::PathBuf;

use gpufeed::Dataset;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixture;
use crate::support::*;
use crate::values::column;

/// A folder as `gpufeed convert` writes it, in which `c` counts through the codes of `words`.
fn converted(parent: &TempDir, name: &str, words: Value, unit: &str) -> PathBuf {
    let rows = words.as_array().unwrap().len() as u64;
    let array = npy("<i8", &[rows], bytemuck::cast_slice(&Vec::from_iter(0..rows)));
    let summary = json!({
        "version": 1,
        "columns": [{ "name": "c", "meaning": null }, { "name": "t", "meaning": unit }],
        "left_out": [{ "name": "text", "reason": "holds prose" }],
    });
    fs::create_dir(parent.path().join(name)).unwrap();
    let write = |file, bytes: &[u8]| save(parent, &format!("{name}/{file}"), bytes);
    write("c.npy", &array);
    write("t.npy", &array);
    write("c.vocabulary.json", words.to_string().as_bytes());
    write("gpufeed.json", summary.to_string().as_bytes());
    parent.path().join(name)
}

#[test]
fn a_converted_folder_keeps_its_words_and_what_was_left_out() {
    let folder = folder();
    let path = converted(&folder, "a", json!(["blue", null, "red"]), "days");
    let data = Dataset::open(&path).unwrap();
    assert_eq!(data.vocabulary("c").unwrap(), ["blue", "", "red"]);
    assert_eq!((data.missing_code("c"), data.vocabulary("t")), (Some(1), None));
    assert_eq!(Vec::from_iter(data.skipped()), [("text", "holds prose")]);
    assert_refused(data.select(["text"]), &["\"text\" holds prose"]);
    assert_refused(Dataset::options().vocabulary("c", ["red"]).open(&path), &["does not apply"]);

    // What was left out does not keep a folder's only column from being given another name.
    fs::remove_file(path.join("t.npy")).unwrap();
    assert_eq!(Dataset::open_columns([("x", path)]).unwrap().vocabulary("x").unwrap().len(), 3);
}

#[test]
fn converted_shards_get_one_vocabulary() {
    let folder = folder();
    let a = converted(&folder, "a", json!(["cat", "dog"]), "days");
    let b = converted(&folder, "b", json!(["ant", "dog", null]), "days");
    for data in [
        Dataset::options().open_files([&a, &b]),
        Dataset::open(folder.path().join("*")),
        Dataset::open_shards("c", [&a, &b]),
        Dataset::open_columns([("c", folder.path().join("*/c.npy"))]),
    ] {
        let data = data.unwrap();
        assert_eq!(column::<i64>(&data, "c").unwrap(), [0, 1, 2, 1, 3]);
        assert_eq!(data.vocabulary("c").unwrap(), ["cat", "dog", "ant", ""]);
        assert_eq!(data.missing_code("c"), Some(3));
    }
}

#[test]
fn converted_folders_keep_the_names_of_their_files() {
    let folder = folder();
    converted(&folder, "a", json!(["x", "y"]), "days");
    converted(&folder, "b", json!(["x"]), "days");
    save(&folder, "a/files.json", r#"["x/1.jpg", "y/2.jpg"]"#);
    save(&folder, "b/files.json", r#"["x/3.jpg"]"#);
    let open = || Dataset::open(folder.path().join("*")).unwrap().slice(1..).unwrap();
    assert_eq!(open().file_names([1, 0]).unwrap(), ["x/3.jpg", "y/2.jpg"].map(PathBuf::from));
    save(&folder, "b/files.json", "[]");
    assert_refused(open().file_names([1]), &["b/files.json", "not a list of 1 names"]);
}

#[test]
fn folders_that_disagree_are_both_named() {
    let folder = folder();
    let a = converted(&folder, "a", json!(["x", "y"]), "days");
    let b = converted(&folder, "b", json!(["x"]), "seconds");
    let both = || Dataset::options().open_files([&a, &b]);
    assert_refused(both(), &["b: holds seconds in \"t\"", "a holds days"]);
    fs::remove_file(b.join("gpufeed.json")).unwrap();

    // Both columns still have three rows in all.
    for (from, to) in [(a.join("c.npy"), b.join("t.npy")), (b.join("c.npy"), a.join("t.npy"))] {
        fs::copy(from, to).unwrap();
    }
    assert_refused(both(), &["a/t.npy: has 1 rows", "a/c.npy has 2"]);

    fs::remove_file(b.join("t.npy")).unwrap();
    assert_refused(both(), &["b: lacks the column \"t\"", "`columns`"]);
    let only_c = || Dataset::options().columns(["c"]).open_files([&a, &b]);
    assert_eq!(only_c().unwrap().len(), 3);

    fs::remove_file(b.join("c.vocabulary.json")).unwrap();
    assert_refused(only_c(), &["b/c.npy: has no vocabulary", "a/c.npy"]);
    let with_a = |other| Dataset::options().open_files([a.clone(), other]);
    assert_refused(with_a(b.join("c.npy")), &["a: is a folder", "c.npy is a file"]);
    assert_refused(with_a(fixture("files/hf/train")), &["hf/train", "only one of them"]);
}

#[test]
fn hugging_face_folders_follow_one_another() {
    let (original, copy) = (fixture("files/hf/train"), folder());
    for entry in fs::read_dir(&original).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    let labels = |data: gpufeed::Result<Dataset>| column::<i64>(&data.unwrap(), "label").unwrap();
    let both = Dataset::options().open_files([&original, copy.path()]);
    assert_eq!(labels(both), labels(Dataset::open(original)).repeat(2));
}
