//! What gpufeed itself has stored, which every later release must read. tests/fixtures/stored.py wrote it.

use std::fs;
use std::os::unix::fs::MetadataExt;

use gpufeed::{Checkpoint, Dataset, Writer};

use crate::fixture;
use crate::support::*;
use crate::trials::indexes::{RECORDS, TARS};
use crate::trials::{checkpoints, indexes, write};
use crate::values::image_files;

#[test]
fn checkpoints_of_version_2_resume_each_kind_of_view() {
    let folder = folder();
    let mut views = checkpoints::views(folder.path()).unwrap();
    let read = |name: &str| fs::read_to_string(fixture("../checkpoints-2").join(name)).unwrap();
    let rests = read("rest.txt");
    assert_eq!(rests.lines().count(), views.len() - 1);
    for line in rests.lines() {
        let json = read(&format!("{}.json", line.split_once(':').unwrap().0));
        let (name, rows) = checkpoints::resume(&mut views, &json).expect(line);
        assert_eq!(format!("{name}: {rows:?}"), line);

        // No field is passed over, and none is written in another way.
        let value = |json: &str| serde_json::from_str::<serde_json::Value>(json).unwrap();
        assert_eq!(value(&Checkpoint::from_json(&json).unwrap().to_json()), value(&json));
        assert_eq!(value(&json)["version"], 2);
    }
}

#[test]
fn the_indexes_of_tar_shards_and_of_compressed_records_are_used_as_they_are() {
    let folder = folder();
    let paths = indexes::lay_out(folder.path());
    // An index that was built again would have another inode, or another name.
    let inodes = || Vec::from_iter(paths.iter().map(|path| path.metadata().unwrap().ino()));
    let before = inodes();
    for shard in RECORDS {
        let data = indexes::open(folder.path(), shard).unwrap();
        assert_eq!(data.lists::<i64>("ids").unwrap(), indexes::ids());
    }
    for shard in TARS {
        let data = indexes::open(folder.path(), shard).unwrap();
        assert_eq!(data.column::<i64>("cls").unwrap(), [0, -1, -2]);
        assert_eq!(data.column::<i64>("odd.cls").unwrap(), [-1, 7, -1]);
        assert_eq!(data.column::<u16>("x.npy").unwrap(), [0, 1, 2, 3, 1, 2, 3, 4, 2, 3, 4, 5]);
        assert_eq!(image_files(&data, "jpg"), ["photo 0", "photo 1", "photo 2"]);
        assert_eq!(data.file_names([2]).unwrap(), [folder.path().join(shard).join("2.jpg")]);
        let notes = Dataset::options().review(&data).unwrap().concat();
        assert_says(&notes, &["1 in all, such as link.jpg"]);
    }
    let count = folder.path().join("index").read_dir().unwrap().count();
    assert_eq!((count, inodes()), (4, before));
}

#[test]
fn a_converted_folder_of_images_has_its_pixels_labels_and_file_names() {
    let data = Dataset::open(fixture("../converted-images-1")).unwrap();
    assert_eq!(data.column::<u8>("image").unwrap(), [255, 0, 0, 0, 0, 255]);
    assert_eq!(data.column::<i64>("label").unwrap(), [0, 1]);
    assert_eq!(data.vocabulary("label").unwrap(), ["cat", "dog"]);
    let names = data.file_names(0..2).unwrap();
    assert!(names[0].ends_with("cat/red.png") && names[1].ends_with("dog/blue.png"), "{names:?}");
}

#[test]
fn the_finished_part_of_another_rank_is_merged() {
    let folder = folder();
    for name in ["rows.npy", "values.npy"] {
        let name = format!("out.npy.parts/1-of-2.done72756e.0/{name}");
        write(folder.path(), &name, fs::read(fixture("../part-1").join(&name)).unwrap());
    }
    let path = folder.path().join("out.npy");
    let mut writer = Writer::builder(&path, 4).rank(0).world_size(2).run("run").build().unwrap();
    let values = gpufeed::Output::from_slice([2, 2], &[2_i32, 20, 0, 0]).unwrap();
    writer.write(values, &[2_u64, 0][..]).unwrap();
    assert!(writer.finish().unwrap());
    let merged = Dataset::open(path).unwrap().column::<i32>("out").unwrap();
    assert_eq!(merged, [0, 0, 1, 10, 2, 20, 3, 30]);
}
