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
