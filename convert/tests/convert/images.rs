//! Folders of images.

use crate::{Bench, assert_left_out, assert_refused, column, fixture};

#[test]
fn every_kind_of_image_becomes_rgb_of_one_size_in_natural_order() {
    let bench = Bench::new();
    for threads in [1, 3] {
        let summary = bench.fixture("images").size(4, 6).threads(threads).run().unwrap();
        assert_eq!(column(&summary, "image").shape, [4, 6, 3]);
        assert_eq!(bench.values::<i64>("label"), [0, 0, 0, 0, 0, 1, 1, 1]);
        assert_eq!(bench.words("label")[4..6], ["cat", "dog"]);
        let names = std::fs::read(bench.path("out/files.json")).unwrap();
        let names: Vec<String> = serde_json::from_slice(&names).unwrap();
        assert_eq!(names[3..6], ["cat/4.png", "cat/10.jpg", "dog/1.jpg"]);
        for (image, name) in bench.values::<u8>("image").chunks(72).zip(names) {
            let colour = if name.starts_with("cat") { [200, 40, 10] } else { [90; 3] };
            let mut pairs = image.iter().zip(colour.iter().cycle());
            assert!(pairs.all(|(a, b)| a.abs_diff(*b) <= 2), "{name}: {image:?}");
        }
    }
}

#[test]
fn stretching_keeps_the_edges_and_gray_keeps_one_channel() {
    let bench = Bench::new();
    let summary = bench.fixture("images").size(1, 8).stretch(true).gray(true).run().unwrap();
    assert_eq!(column(&summary, "image").shape, [1, 8, 1]);
    let pixels = bench.values::<u8>("image");
    assert_eq!(pixels[3 * 8], 84);
    assert_eq!([pixels[7 * 8], pixels[7 * 8 + 4]], [0, 90]);
}

#[test]
fn different_sizes_need_a_size() {
    let bench = Bench::new();
    assert_refused(bench.fixture("images").run(), &["dog/1.jpg: is 9x9", "16x24", "--size"]);
    let summary = bench.fixture("images/cat").run().unwrap();
    assert_eq!(summary.columns.len(), 1);
    assert_eq!(summary.columns[0].shape, [16, 24, 3]);
}

#[test]
fn a_damaged_image_stops_the_work_unless_it_may_be_skipped() {
    let bench = Bench::new();
    let jpeg = std::fs::read(fixture("images/cat/1.jpg")).unwrap();
    bench.write("pets/a/cut.jpg", &jpeg[..jpeg.len() - 12]);
    let scan = jpeg.windows(2).position(|marker| marker == b"\xff\xda").unwrap();
    bench.write("pets/b/whole.jpg", [&jpeg[..scan], b"stray bytes", &jpeg[scan..]].concat());
    bench.write("pets/b/._whole.jpg", "from macOS");
    bench.write("pets/b/Thumbs.db", "from Windows");
    let converter = bench.converter().source(bench.path("pets"));
    assert_refused(converter.run(), &["cut.jpg", "--skip-damaged"]);
    let summary = converter.skip_damaged(true).run().unwrap();
    assert_left_out(&summary, "a/cut.jpg", "cannot be decoded");
    assert!(summary.notes[0].contains("Thumbs.db"));
    assert_eq!(bench.values::<i64>("label"), [1]);
}

#[test]
fn a_file_over_the_limit_is_refused_as_the_loader_refuses_it() {
    let bench = Bench::new();
    let path = bench.write("in/huge.jpg", std::fs::read(fixture("images/cat/1.jpg")).unwrap());
    std::fs::File::options().write(true).open(path).unwrap().set_len(2 << 30).unwrap();
    let outcome = bench.converter().source(bench.path("in")).run();
    assert_refused(outcome, &["huge.jpg", "it has 2.0 GiB, and the limit is 1.0 GiB"]);
}

#[test]
fn splits_are_not_taken_for_classes() {
    let bench = Bench::new();
    bench.write("pets/train/cat/1.png", "");
    bench.write("pets/val/cat/1.png", "");
    assert_refused(bench.converter().source(bench.path("pets")).run(), &["splits", "pets/train"]);
}

#[test]
fn classes_are_not_taken_for_shards() {
    assert_refused(Bench::new().fixture("images/*").size(4, 4).run(), &["images/cat", "labels"]);
}

/// A gray PNG of 2 x 3 pixels, numbered from 1, with this EXIF orientation.
fn numbered(orientation: u8) -> Vec<u8> {
    let mut info = png::Info::with_size(3, 2);
    let field = [1, 0x12, 0, 3, 0, 0, 0, 1, 0, orientation, 0, 0];
    info.exif_metadata = Some([&b"MM\0*\0\0\0\x08\0\x01"[..], &field, &[0; 4]].concat().into());
    let mut file = Vec::new();
    let mut writer = png::Encoder::with_info(&mut file, info).unwrap().write_header().unwrap();
    writer.write_image_data(&[1, 2, 3, 4, 5, 6]).unwrap();
    writer.finish().unwrap();
    file
}

#[test]
fn turned_photos_are_mentioned_or_set_upright() {
    let upright: [[u8; 6]; 8] = [
        [1, 2, 3, 4, 5, 6],
        [3, 2, 1, 6, 5, 4],
        [6, 5, 4, 3, 2, 1],
        [4, 5, 6, 1, 2, 3],
        [1, 4, 2, 5, 3, 6],
        [4, 1, 5, 2, 6, 3],
        [6, 3, 5, 2, 4, 1],
        [3, 6, 2, 5, 1, 4],
    ];
    let bench = Bench::new();
    for (orientation, pixels) in (1..).zip(upright) {
        bench.write("photos/0.png", numbered(orientation));
        let photos = bench.converter().source(bench.path("photos")).gray(true);
        assert_eq!(photos.run().unwrap().notes.concat().contains("EXIF"), orientation > 1);
        assert_eq!(bench.values::<u8>("image"), upright[0]);
        let summary = photos.clone().upright(true).run().unwrap();
        assert_eq!((bench.values::<u8>("image"), summary.notes.len()), (pixels.into(), 0));
        assert_eq!(summary.columns[0].shape[0], if orientation > 4 { 3 } else { 2 });
        assert_eq!(photos.upright(true).size(4, 2).run().unwrap().columns[0].shape, [4, 2, 1]);
    }
    assert!(bench.fixture("images").size(2, 2).run().unwrap().notes.concat().contains("16-bit"));
}

#[test]
fn a_class_has_one_code_in_every_split() {
    for (train, val) in [
        ("train", "val"),
        ("seg_train", "seg_test"),
        ("Train/all", "Dev/all"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("trainset", "testset"),
        ("trainImages", "testImages"),
        ("cifarTrain", "cifarTest"),
        ("train", "val2"),
        ("train2014", "test2015"),
        ("train", "holdout"),
        ("train/raw/all", "val/raw/all"),
    ] {
        let bench = Bench::new();
        let add = |split, class| bench.write(&format!("{split}/{class}/0.png"), numbered(1));
        let labels = |split| {
            let summary = bench.converter().source(bench.path(split)).run().unwrap();
            (bench.values::<i64>("label"), summary.notes.len())
        };
        ["ant", "bee", "cow"].into_iter().for_each(|class| drop(add(train, class)));
        ["ant", "cow"].into_iter().for_each(|class| drop(add(val, class)));
        assert_eq!(labels(val), (vec![0, 2], 1), "bee is absent");
        bench.write(&format!("{val}/bee/0.gif"), "");
        assert_eq!(labels(val).0, [0, 2], "bee has nothing that is read");
        add(val, "ape");
        assert_eq!(labels(val).0, [0, 3, 2], "ape is not in the training set");
        std::fs::remove_file(add(train, "ant")).unwrap();
        assert_eq!(labels(train), (vec![1, 2], 1), "ant is empty");
    }
}

#[test]
fn a_neighbour_with_other_classes_is_told_where_the_names_show_no_splits() {
    for (full, part) in [("a", "b"), ("a/all", "b/all"), ("a/a", "b/b"), ("train", "latest")] {
        let bench = Bench::new();
        let add = |split, class| bench.write(&format!("{split}/{class}/0.png"), numbered(1));
        let notes = || bench.converter().source(bench.path(part)).run().unwrap().notes.concat();
        ["ant", "cow"].into_iter().for_each(|class| drop(add(part, class)));
        add(full, "bee");
        assert_eq!(notes(), "", "no class is shared");
        ["ant", "cow"].into_iter().for_each(|class| drop(add(full, class)));
        assert!(notes().contains("differs in \"bee\"") && notes().contains("--vocabularies"));
        assert_eq!(bench.values::<i64>("label"), [0, 1]);
        add(part, "bee");
        assert_eq!(notes(), "", "the classes are the same");
    }
}
