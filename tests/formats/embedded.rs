//! Encoded images in TFRecord and Arrow. Nothing here is decoded, so an image is a few words.

use std::fs;
use std::path::PathBuf;

use gpufeed::{DType, Dataset, Field};

use crate::support::*;
use crate::values::{column, image_files};
use crate::writer::*;
use crate::{fixture, options};

fn labels(data: &Dataset) -> Vec<i64> {
    column(&data.select(["label"]).unwrap(), "label").unwrap()
}

fn records() -> Vec<u8> {
    let images: [&[&str]; 4] = [&["first"], &[], &["the third"], &["two", "images"]];
    let record =
        |(image, label)| example(&[("label", integers(&[label])), ("image", strings(image))]);
    tfrecord(images.into_iter().zip(0..).map(record))
}

#[test]
fn a_feature_of_bytes_is_images_only_when_asked() {
    let folder = folder();
    let path = save(&folder, "r", records());
    assert_refused(options(&folder).open(&path).unwrap().select(["image"]), &["`images`"]);
    let asking = || options(&folder).images(["image"]);
    let data = asking().open(&path).unwrap();
    let files = image_files(&data, "image");
    assert_eq!([&files[0], &files[2]], ["first", "the third"]);
    assert_says(&files[1], &["[the record has no bytes"]);
    assert_says(&files[3], &["[the record has 2 strings"]);
    assert_eq!(labels(&data), [0, 1, 2, 3]);
    assert_eq!(data.file_names([2]).unwrap(), [folder.path().join("r, record 2")]);

    let declared = asking().schema([Field::new("label", DType::U8, [])]).open(&path).unwrap();
    let fields = Vec::from_iter(declared.fields().map(Field::to_string));
    assert_eq!(fields, ["label: uint8", "image: encoded image"]);
    assert_refused(options(&folder).images(["label"]).open(&path), &["images:", "holds integers"]);
    assert_refused(options(&folder).images(["photo"]).open(&path), &["images:", "no column"]);
    assert_refused(asking().pad("image", 9).open(&path), &["pad:", "encoded image"]);
}

#[test]
fn the_record_of_an_image_is_verified_when_it_is_read() {
    let (folder, mut bytes) = (folder(), records());
    let path = save(&folder, "r", &bytes);
    let data = options(&folder).images(["image"]).open(&path).unwrap();
    let at = bytes.windows(5).position(|word| word == b"third").unwrap();
    bytes[at] ^= 1;
    fs::write(&path, bytes).unwrap();
    let mut reader = data.image_reader("image").unwrap();
    assert_eq!(reader.read(0).unwrap().unwrap(), b"first");
    assert_refused(reader.read(2), &["r: the record at byte", "fails its checksum"]);
}

const IMAGES: [&str; 6] = ["binary", "large", "view", "image", "image_view", "paths"];

#[test]
fn every_arrow_type_of_images_is_read_when_asked() {
    let unasked = Dataset::open(fixture("images")).unwrap();
    assert_eq!(unasked.fields().len(), 1);
    IMAGES.iter().for_each(|name| assert_refused(unasked.select([name]), &["`images`"]));

    let data = Dataset::options().images(IMAGES).open(fixture("images")).unwrap();
    let (null, long) = ("[the row is null]", "more than twelve bytes");
    let last = "the last, in a batch of its own";
    for name in &IMAGES[..3] {
        assert_eq!(image_files(&data, name), ["first", null, long, "", last]);
    }
    for name in &IMAGES[3..5] {
        assert_eq!(image_files(&data, name), ["first", "from a file", long, null, last]);
    }
    let by_path = image_files(&data, "paths");
    assert_says(&by_path[0], &["no file at its path"]);
    assert_eq!(by_path[1..3], ["from a file", null]);
    assert_eq!(labels(&data), [0, 1, 2, 3, 4]);

    let names = |column| data.select([column]).unwrap().file_names([4, 2]).unwrap();
    let place = |row| fixture(&format!("images/data.arrow, row {row}"));
    assert_eq!(names("image"), [PathBuf::from("e/5.jpg"), place(2)]);
    assert_eq!(names("view"), [place(4), place(2)]);
    let text = Dataset::options().images(["caption"]).open(fixture("images"));
    assert_refused(text, &["images:", "Utf8View"]);
}

#[test]
fn arrow_shards_of_images_follow_one_another() {
    let folder = folder();
    let first = fixture("images/data.arrow");
    let copy = save(&folder, "copy.arrow", fs::read(&first).unwrap());
    let open =
        |other| Dataset::options().images(["view"]).columns(["view"]).open_files([&first, other]);
    let files = image_files(&open(&copy).unwrap(), "view");
    assert_eq!((files.len(), &files[..5]), (10, &files[5..]));
    assert_refused(open(&fixture("shards/floats.arrow")), &["floats.arrow: lacks the column"]);
}

#[test]
fn no_garbled_word_of_an_arrow_file_makes_its_images_panic() {
    let (folder, whole) = (folder(), fs::read(fixture("images/data.arrow")).unwrap());
    let mut refusals = [0; 2];
    for at in (3..whole.len()).step_by(4) {
        let mut bytes = whole.clone();
        bytes[at] ^= [0x40, 0xff][at / 8 % 2];
        let Ok(data) = Dataset::options().images(IMAGES).open(save(&folder, "x.arrow", bytes))
        else {
            refusals[0] += 1;
            continue;
        };
        for name in IMAGES {
            let mut reader = data.image_reader(name).unwrap();
            refusals[1] += (0..data.len()).filter(|&row| reader.read(row).is_err()).count();
        }
    }
    assert!(refusals.iter().all(|&count| count > 10), "{refusals:?}");
}
