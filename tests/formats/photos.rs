//! Folders and lists of image files. Nothing here is decoded, so each file holds its own name.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use gpufeed::{DType, Dataset, Field, OpenOptions};
use tempfile::TempDir;

use crate::support::*;
use crate::values::{column, image_files};

pub fn tree<N: AsRef<Path>>(names: impl IntoIterator<Item = N>) -> TempDir {
    let root = folder();
    for name in names {
        let path = root.path().join(&name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, name.as_ref().as_os_str().as_bytes()).unwrap();
    }
    root
}

fn names(data: &Dataset, root: &TempDir) -> Vec<String> {
    let within = |path: PathBuf| path.strip_prefix(root).unwrap().to_string_lossy().into_owned();
    data.file_names(0..data.len()).unwrap().into_iter().map(within).collect()
}

fn labels(data: &Dataset) -> Vec<i64> {
    column(&data.select(["label"]).unwrap(), "label").unwrap()
}

fn notes(data: &Dataset) -> String {
    Dataset::options().review(data).unwrap().join("\n")
}

#[test]
fn classes_folders_and_files_come_in_pythons_order() {
    let sorted = [
        "Z/a.webp",
        "a/10.jpg",
        "a/2.JPEG",
        "a/z.PNG",
        "a/x/1.jpg",
        "a/x-y/1.jpg",
        "a/x.jpg/1.jpg",
        "a/x/y/1.jpg",
        "a-b/1.jpg",
        "é/1.jpg",
    ];
    let root = tree(sorted.iter().rev().chain(&["a/notes.txt", "README.md"]));
    let data = Dataset::open(&root).unwrap();
    assert_eq!(names(&data, &root), sorted);
    assert_eq!(image_files(&data, "image"), sorted);
    assert_eq!(labels(&data), [0, 1, 1, 1, 1, 1, 1, 1, 2, 3]);
    assert_eq!(data.vocabulary("label").unwrap(), ["Z", "a", "a-b", "é"]);
    let fields = Vec::from_iter(data.fields().map(Field::to_string));
    assert_eq!(fields, ["image: encoded image", "label: int64"]);
    assert_eq!(notes(&data), "");
}

#[test]
fn names_that_are_no_utf_8_stay_apart_and_sort_as_surrogates() {
    let sorted: [&[u8]; 4] =
        [b"\xc3\xa9/1.jpg", b"\x80/1.jpg", b"\xff/1.jpg", b"\xef\xbc\xa1/1.jpg"];
    let root = tree(sorted.map(OsStr::from_bytes));
    let data = Dataset::open(&root).unwrap();
    assert_eq!(data.vocabulary("label").unwrap(), ["é", "\\x80", "\\xff", "Ａ"]);
    let paths = sorted.map(|name| root.path().join(OsStr::from_bytes(name)));
    assert_eq!(data.file_names(0..4).unwrap(), paths);
}

#[test]
fn what_is_passed_over_or_cannot_be_decoded_is_told() {
    let root = tree([
        ".ipynb_checkpoints/1.jpg",
        "__MACOSX/a/._1.jpg",
        "a/._1.jpg",
        "a/1.jpg",
        "a/2.bmp",
        "a/3.gif",
        "b/notes.txt",
        "c/1.jpg",
        "loose.bmp",
    ]);
    symlink("..", root.path().join("c/up")).unwrap();
    symlink("a", root.path().join("d")).unwrap();
    let data = Dataset::open(&root).unwrap();
    assert_eq!(names(&data, &root), ["a/1.jpg", "a/2.bmp", "c/1.jpg", "d/1.jpg", "d/2.bmp"]);
    assert_eq!(labels(&data), [0, 0, 2, 3, 3]);
    let expected = [
        ("would take them: 4 in all", ".ipynb_checkpoints"),
        ("not followed: 1 in all", "c/up"),
        ("no class, and are passed over: 1 in all", "loose.bmp"),
        ("does not take are passed over: 2 in all", "a/3.gif"),
        ("save them as PNG: 2 in all", "a/2.bmp"),
        ("no images still have their codes: 1 in all", "/b"),
    ];
    let notes = notes(&data);
    assert_eq!(notes.lines().count(), expected.len(), "{notes}");
    notes.lines().zip(expected).for_each(|(note, words)| assert_says(note, &[words.0, words.1]));
}

#[test]
fn splits_are_never_taken_for_classes_unasked() {
    for splits in [["train", "val"], ["seg_test", "seg_train"], ["train2014", "val2017"]] {
        let root = tree(splits.map(|split| format!("{split}/cat/1.jpg")));
        assert_refused(Dataset::open(&root), &["holds splits", splits[0], splits[1]]);
        let meant = Dataset::options().vocabulary("label", splits).open(&root).unwrap();
        assert_eq!(labels(&meant), [0, 1]);
    }
    assert_refused(Dataset::open(tree(["train/cat/1.jpg"])), &["holds splits"]);
    let classes = tree(["bullet_train/1.jpg", "test_tube/1.jpg", "train/1.jpg"]);
    assert_eq!(notes(&Dataset::open(classes).unwrap()), "");
    let wrapped = Dataset::open(tree(["photos/cat/1.jpg", "photos/dog/1.jpg"])).unwrap();
    assert_says(&notes(&wrapped), &["photos is taken for one class"]);
}

#[test]
fn a_validation_set_takes_the_training_sets_codes() {
    let root = tree(["train/a/1.jpg", "train/b/1.jpg", "val/b/1.jpg", "test/c/1.jpg"]);
    let train = Dataset::open(root.path().join("train")).unwrap();
    let words = train.vocabulary("label").unwrap();
    let open = |split| Dataset::options().vocabulary("label", words).open(root.path().join(split));
    let val = open("val").unwrap();
    assert_eq!((labels(&val), val.vocabulary("label").unwrap()), (vec![1], words));
    assert_eq!(notes(&val), "");
    assert_refused(open("test"), &["test/c: is a class that the 2 words", "`vocabulary`"]);

    let alone = Dataset::open(root.path().join("val")).unwrap();
    assert_eq!(labels(&alone), [0]);
    assert_says(&notes(&alone), &["differ in the class \"a\"", "`vocabulary`"]);
    let twice = Dataset::options().vocabulary("label", ["b", "b"]).open(root.path().join("val"));
    assert_refused(twice, &["\"b\" twice"]);
}

#[test]
fn several_folders_have_the_classes_of_all() {
    let root = tree(["1/b/x.jpg", "1/c/x.jpg", "2/a/x.jpg", "2/c/y.jpg"]);
    let data = Dataset::open(root.path().join("*")).unwrap();
    assert_eq!(names(&data, &root), ["1/b/x.jpg", "1/c/x.jpg", "2/a/x.jpg", "2/c/y.jpg"]);
    assert_eq!(labels(&data), [1, 2, 0, 2]);

    let flat = Dataset::open(root.path().join("*/c")).unwrap();
    assert_eq!(image_files(&flat, "image"), ["1/c/x.jpg", "2/c/y.jpg"]);
    assert_says(&notes(&flat), &["give no labels"]);
    let unlike = ["1", "2/a"].map(|name| root.path().join(name));
    assert_refused(Dataset::options().open_files(&unlike), &["2/a", "only one of them"]);
    assert_eq!(Dataset::options().columns(["image"]).open_files(&unlike).unwrap().len(), 3);
}

#[test]
fn a_flat_folder_a_glob_and_a_list_give_images_alone() {
    let root = tree(["2.jpg", "10.jpg", "labels/2.txt"]);
    let flat = Dataset::open(&root).unwrap();
    assert_eq!((flat.fields().len(), notes(&flat)), (1, String::new()));
    assert_eq!(image_files(&flat, "image"), ["10.jpg", "2.jpg"]);
    let glob = Dataset::open(root.path().join("*.jpg")).unwrap();
    assert_eq!(image_files(&glob, "image"), ["2.jpg", "10.jpg"]);

    let list =
        |names: &[&str]| Dataset::open_shards("x", names.iter().map(|name| root.path().join(name)));
    save(&root, "bare", b"\xff\xd8\xff\xe0");
    let listed = ["bare", "2.jpg", "10.jpg", "2.jpg"];
    assert_eq!(names(&list(&listed).unwrap(), &root), listed);
    assert_refused(list(&["2.jpg", "labels/2.txt"]), &["2.txt: is no image"]);
    assert_refused(list(&["2.jpg", "3.jpg"]), &["3.jpg", "No such file"]);
    // The contents still decide.
    save(&root, "array.png", npy("|u1", &[2], &[4, 5]));
    assert_eq!(column::<u8>(&list(&["array.png"]).unwrap(), "x").unwrap(), [4, 5]);
}

#[test]
fn a_picture_beside_shards_does_not_make_a_folder_of_images() {
    let root = tree(["assets/teaser.png", "data/0.tar", "data/1.tar", "README.md"]);
    assert_refused(Dataset::open(&root), &["not one of images"]);
}

#[test]
fn photos_beside_a_stray_array_open_when_they_are_asked_for() {
    let open = |root: &TempDir| Dataset::options().columns(["image"]).open(root);
    let beside = |names: [&str; 2], name: &str, array: Vec<u8>| {
        let root = tree(names);
        save(&root, name, array);
        root
    };
    let (classes, array) = (["cat/1.jpg", "dog/2.jpg"], || npy("|u1", &[3], &[4, 5, 6]));
    let root = beside(classes, "mean.npy", array());
    assert_eq!(column::<u8>(&Dataset::open(&root).unwrap(), "mean").unwrap(), [4, 5, 6]);
    assert_eq!(names(&open(&root).unwrap(), &root), classes);
    let root = beside(classes, "mean.npy", b"cut short".into());
    assert_eq!(names(&open(&root).unwrap(), &root), classes);
    // What is wrong with the photos is said, and not that the array has another name.
    let root = beside(["train/cat/1.jpg", "val/cat/2.jpg"], "mean.npy", array());
    assert_refused(open(&root), &["holds splits", "train"]);
    assert_refused(open(&beside(["a.txt", "b.txt"], "mean.npy", array())), &["image", "mean"]);
    // An array that has the name keeps it.
    let root = beside(classes, "image.npy", array());
    assert_eq!(column::<u8>(&open(&root).unwrap(), "image").unwrap(), [4, 5, 6]);
}

#[test]
fn row_numbers_lead_to_file_names_through_every_view() {
    let root = tree((0..40).map(|row| format!("{row:02}/x.jpg")));
    let data = Dataset::open(&root).unwrap().slice(3..).unwrap();
    let (train, val) = data.split(0.25, 7).unwrap();
    for view in [train.select(["label"]).unwrap(), val.slice(2..).unwrap()] {
        let expected = Vec::from_iter(labels(&view).iter().map(|row| format!("{row:02}/x.jpg")));
        assert_eq!(names(&view, &root), expected);
        assert_refused(view.file_names([view.len()]), &["rows: has"]);
    }
    assert_eq!(image_files(&val, "image"), names(&val, &root));
    assert_refused(numbered(2, 1).file_names([0]), &["no file names"]);
}

#[test]
fn settings_for_numbers_refuse_encoded_images() {
    let root = tree(["a/1.jpg", "b/1.jpg"]);
    let with = Dataset::options;
    let cases: [(OpenOptions, _); 7] = [
        (with().pad("image", 9), "pad:"),
        (with().fill("image", 0.0), "fill:"),
        (with().vocabulary("image", ["a"]), "vocabulary:"),
        (with().seq_len(1), "seq_len:"),
        (with().dtype(DType::U8), "dtype:"),
        (with().shape([3]), "shape:"),
        (with().schema([Field::new("image", DType::U8, [])]), "schema:"),
    ];
    for (options, setting) in cases {
        assert_refused(options.open(&root), &[setting, "encoded image"]);
    }
    assert_refused(with().images(["label"]).open(&root), &["images:", "label: int64"]);
    let data = with().upright(true).open(&root).unwrap();
    assert!(data.image_reader("image").unwrap().is_upright());
    assert_refused(data.stack("x", ["label", "image"]), &["stack:", "encoded images"]);
    let copied = data.fields().next().unwrap().clone();
    assert_refused(Dataset::from_bytes(copied, [0]), &["only files"]);
    let idle = with().upright(true).review(&numbered(2, 1)).unwrap();
    assert_says(&idle.concat(), &["`upright` does nothing"]);
}
