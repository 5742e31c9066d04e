//! WebDataset's tar shards. Nothing here is decoded, so an image is a few letters.

use std::fs;
use std::path::PathBuf;

use gpufeed::{Dataset, OpenOptions};
use tempfile::TempDir;

use crate::archive::*;
use crate::options;
use crate::support::*;
use crate::values::{column, image_files};

/// Each member holds its own name, but for the integers, which hold their key.
fn named(names: &[&str]) -> Vec<u8> {
    tar(names.iter().map(|&name| (name, name.strip_suffix(".cls").unwrap_or(name))))
}

#[track_caller]
fn open_with(
    shards: &[Vec<u8>],
    set: fn(OpenOptions) -> OpenOptions,
) -> (gpufeed::Result<Dataset>, TempDir) {
    let folder = folder();
    let paths = shards.iter().enumerate().map(|(at, it)| save(&folder, &format!("{at}.tar"), it));
    let paths = Vec::from_iter(paths);
    // The second opening is from the index.
    let [built, loaded] = [(); 2].map(|()| set(options(&folder)).open_files(&paths));
    assert_eq!(format!("{built:?}"), format!("{loaded:?}"));
    (loaded, folder)
}

fn open(shards: &[Vec<u8>]) -> (gpufeed::Result<Dataset>, TempDir) {
    open_with(shards, |options| options)
}

fn values<T: gpufeed::Scalar>(data: &Dataset, name: &str) -> Vec<T> {
    column(&data.select([name]).unwrap(), name).unwrap()
}

fn fields(data: &Dataset) -> Vec<String> {
    data.fields().map(ToString::to_string).collect()
}

fn notes(data: &Dataset) -> String {
    Dataset::options().review(data).unwrap().join("\n")
}

#[test]
fn members_with_one_key_are_a_row_and_each_ending_is_a_column() {
    let first = named(&[
        "7.cls",
        "7.JPG",
        "7.seg.png",
        "7.txt",
        "-1.txt",
        "-1.seg.png",
        "-1.jpg",
        "-1.cls",
    ]);
    let second = tar([("v1.0/a.cls", " 9\n"), ("v1.0/a.jpg", "J"), ("v1.0/a.seg.png", "")]);
    let (data, folder) = open(&[first, END.to_vec(), second]);
    let data = data.unwrap();
    assert_eq!(fields(&data), ["cls: int64", "jpg: encoded image", "seg.png: encoded image"]);
    assert_eq!(values::<i64>(&data, "cls"), [7, -1, 9]);
    assert_eq!(image_files(&data, "jpg"), ["7.JPG", "-1.jpg", "J"]);
    assert_eq!(image_files(&data, "seg.png"), ["7.seg.png", "-1.seg.png", ""]);
    assert_refused(data.select(["txt"]), &["\"txt\" is not read"]);
    assert_eq!(notes(&data), "");

    let paths = |names: [&str; 2]| names.map(|name| folder.path().join(name));
    assert_eq!(data.file_names([2, 0]).unwrap(), paths(["2.tar/v1.0/a.jpg", "0.tar/7.JPG"]));
    let masks = data.select(["seg.png"]).unwrap().file_names([1, 0]).unwrap();
    assert_eq!(masks, paths(["0.tar/-1.seg.png", "0.tar/7.seg.png"]));
    let labels = options(&folder).columns(["cls"]).open(folder.path().join("*.tar")).unwrap();
    assert_eq!(labels.file_names([1, 2]).unwrap(), paths(["0.tar/-1", "2.tar/v1.0/a"]));
}

#[test]
fn samples_may_differ_in_the_format_of_their_image() {
    let shards = [named(&["1.png", "2.webp"]), named(&["3.jpeg", "4.png"])];
    let (data, _folder) = open(&shards);
    assert_eq!(image_files(&data.unwrap(), "jpeg"), ["1.png", "2.webp", "3.jpeg", "4.png"]);
    let (data, _folder) = open_with(&shards[..1], |options| options.images(["jpg"]));
    assert_eq!(image_files(&data.unwrap(), "jpg"), ["1.png", "2.webp"]);

    let (data, _folder) = open(&[named(&["1.jpg", "1.png", "2.jpeg", "2.png"])]);
    let data = data.unwrap();
    assert_eq!(image_files(&data, "jpg"), ["1.jpg", "2.jpeg"]);
    assert_eq!(image_files(&data, "png"), ["1.png", "2.png"]);
    let (data, _folder) = open_with(&[named(&["1.frame"])], |options| options.images(["frame"]));
    assert_eq!(image_files(&data.unwrap(), "frame"), ["1.frame"]);
}

#[test]
fn long_names_are_read_and_litter_is_no_sample() {
    let long = |letter: &str| format!("{}/x", letter.repeat(150));
    let attribute = format!("167 path={}.jpg\n", long("p") + "y");
    assert_eq!(attribute.len(), 167);
    let shard = [
        entry("PARENT/", b'5', b""),
        entry("README.md", b'0', b"text"),
        entry("././@LongLink", b'L', format!("{}.jpg\0", long("g")).as_bytes()),
        entry(&long("g"), b'0', b"gnu"),
        entry("a/._x.jpg", b'0', b"from macOS"),
        entry("__MACOSX/x.jpg", b'0', b"from macOS"),
        entry("__meta__/x.jpg", b'0', b"metadata"),
        entry("link.jpg", b'2', b""),
        entry("PaxHeader", b'x', attribute.as_bytes()),
        entry(&long("p"), b'0', b"pax"),
        END.to_vec(),
    ];
    let (data, folder) = open(&[shard.concat()]);
    let data = data.unwrap();
    assert_eq!(image_files(&data, "jpg"), ["gnu", "pax"]);
    let names =
        [long("g"), long("p") + "y"].map(|key| folder.path().join(format!("0.tar/{key}.jpg")));
    assert_eq!(data.file_names(0..2).unwrap(), names);
    assert_says(&notes(&data), &["passed over: 2 in all, such as link.jpg"]);
}

#[test]
fn a_missing_member_is_an_error_until_it_is_provided_for() {
    let shards = [named(&["1.cls", "1.jpg", "2.jpg", "3.cls", "3.jpg", "3.seg.png", "4.cls"])];
    let words = ["0.tar", "\"cls\" is missing from 1 of the samples, such as \"2\"", "`fill`"];
    assert_refused(open(&shards).0, &words);
    let filled = open_with(&shards, |options| options.fill("cls", -1.0)).0;
    assert_refused(filled, &["\"jpg\" is missing", "such as \"4\"", "`images`"]);

    let (data, _folder) = open_with(&shards, |options| options.fill("cls", -1.0).images(["jpg"]));
    let data = data.unwrap();
    assert_eq!(values::<i64>(&data, "cls"), [1, -1, 3, 4]);
    assert_eq!(image_files(&data, "jpg")[2..], ["3.jpg", "[it has no member \"jpg\"]"]);
    assert_refused(data.select(["seg.png"]), &["missing from 3 of the samples"]);

    // A caption shows that this is a sample which lost its image, and no stray file.
    let lost = named(&["1.jpg", "1.txt", "2.txt", "3.jpg", "3.txt"]);
    assert_refused(open(&[lost]).0, &["\"jpg\" is missing", "\"2\""]);
}

#[test]
fn keys_that_repeat_are_explained() {
    assert_refused(open(&[named(&["1.jpg", "1.JPG"])]).0, &["0.tar", "1.JPG twice"]);
    let apart = named(&["1.jpg", "2.jpg", "1.cls", "2.cls"]);
    assert_refused(open(&[apart]).0, &["sample \"1\" that lie apart", "--sort=name"]);
    let (data, _folder) = open(&[named(&["1.jpg", "2.jpg", "1.jpg"])]);
    let data = data.unwrap();
    assert_eq!(data.len(), 3);
    assert_says(&notes(&data), &["several samples with the key \"1\""]);
}

#[test]
fn an_ordinary_archive_is_explained() {
    let (data, _folder) = open(&[named(&["cat/1.jpg", "dog/1.jpg"])]);
    assert_says(&notes(&data.unwrap()), &["give no labels", "tar -xf"]);
    for names in [&["train.csv", "test.csv"][..], &["LICENSE"], &["a/cat.0.jpg", "b/dog.1.jpg"]] {
        assert_refused(open(&[named(names)]).0, &["0.tar", "tar -xf"]);
    }
    let dotted = tar((0..1100).map(|number| (format!("cat.{number}.jpg"), "")));
    assert_refused(open(&[dotted]).0, &["over 1024 different endings", "tar -xf"]);
}

#[test]
fn arrays_are_rows_in_any_order_of_bytes_and_axes() {
    let fortran = "{'descr': '<u2', 'fortran_order': True, 'shape': (2, 2), }";
    let plain = |first| npy("<u2", &[2, 2], &[first, 0, 2, 0, 3, 0, 4, 0]);
    let shard = tar([
        ("a.npy", plain(1)),
        ("b.npy", plain(9)),
        ("c.npy", npy(">u2", &[2, 2], &[0, 1, 0, 2, 0, 3, 0, 4])),
        ("d.npy", npy_with_header(fortran, &[1, 0, 3, 0, 2, 0, 4, 0])),
        ("e.cls", b"0".to_vec()),
    ]);
    let (data, _folder) = open_with(&[shard], |options| options.fill("npy", 7.0));
    let rows = [[1, 2, 3, 4], [9, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, 4], [7; 4]];
    assert_eq!(values::<u16>(&data.unwrap(), "npy"), rows.concat());
    let (data, _folder) = open(&[tar([("a.npy", npy("<i4", &[], &[5, 0, 0, 0]))])]);
    assert_eq!(values::<i32>(&data.unwrap(), "npy"), [5]);

    let beside = |odd: Vec<u8>| open(&[tar([("a.npy", plain(1)), ("b.npy", odd)])]).0;
    assert_refused(beside(npy("<u2", &[2, 2], &[0; 7])), &["0.tar: its member b.npy is truncated"]);
    assert_refused(
        beside(npy("<u2", &[1], &[0; 2])),
        &["b.npy holds uint16[1]", "[2, 2] in a.npy"],
    );
    assert_refused(beside(npy("|O", &[1], &[0; 8])), &["b.npy", "pickle"]);
    let unlike = [plain(1), npy("|u1", &[1], &[0])].map(|array| tar([("a.npy", array)]));
    assert_refused(open(&unlike).0, &["1.tar: holds uint8[1]", "0.tar holds uint16[2, 2]"]);
    assert_refused(open(&[tar([("a.cls", "cat")])]).0, &["\"cat\" in the member a.cls"]);
}

#[test]
fn a_shard_that_lost_anything_is_refused() {
    let whole = named(&["1.cls", "1.jpg", "2.cls", "2.jpg"]);
    let last_member_ends = whole.len() - END.len();
    for cut in (300..=last_member_ends).step_by(212).chain([2048, last_member_ends]) {
        assert_refused(open(&[whole[..cut].to_vec()]).0, &["0.tar: is damaged or truncated"]);
    }
    let mut garbled = whole.clone();
    garbled[1024] ^= 1;
    assert_refused(open(&[garbled]).0, &["headers at byte 1024"]);
    assert_refused(open(&[whole.repeat(2)]).0, &["joined with cat"]);
    assert_refused(open(&[[whole, vec![0; 5 << 20]].concat()]).0, &["has not finished"]);
    let endless = [entry("x", b'L', &vec![b'a'; 2 << 20]), named(&["1.jpg"])].concat();
    assert_refused(open(&[endless]).0, &["limit of 1 MiB"]);
    let sparse = [entry("x", b'x', b"22 GNU.sparse.major=1\n"), named(&["1.npy"])].concat();
    assert_refused(open(&[sparse]).0, &["sparse member 1.npy"]);
}

#[test]
fn an_index_is_used_while_it_is_sound_and_indexing_can_be_stopped() {
    let folder = folder();
    let path = save(&folder, "a.tar", tar((0..40).map(|key| (format!("{key}.cls"), "1"))));
    let labels = || values::<i64>(&options(&folder).open(&path).unwrap(), "cls");
    assert_eq!(labels(), [1; 40]);

    // A change that keeps the shard's size, time and ends goes unseen while the index is used.
    let (mut bytes, time) =
        (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
    bytes[20 * 1024 + 512] = b'2';
    fs::write(&path, bytes).unwrap();
    fs::File::open(&path).unwrap().set_modified(time).unwrap();
    assert_eq!(labels(), [1; 40]);
    let entries = fs::read_dir(folder.path().join("index")).unwrap();
    let indexes: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    let mut index = fs::read(&indexes[0]).unwrap();
    *index.last_mut().unwrap() ^= 1;
    fs::write(&indexes[0], index).unwrap();
    assert_eq!((indexes.len(), labels()[20]), (1, 2));

    // Another process seems to be indexing it, so the opening lasts until it is stopped.
    fs::remove_file(&indexes[0]).unwrap();
    let lock = fs::File::create(indexes[0].with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    assert_refused(options(&folder).progress(|_, _| false).open(&path), &["was stopped"]);
}
