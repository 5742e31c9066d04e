//! The loader on encoded images: orders, views, damage, memory and the report.

use std::time::Duration;

use gpufeed::{Dataset, LoaderBuilder, OnDamaged, Per, Shuffle, Stage, Transform as T};

use crate::cuts::boxed;
use crate::images::by_row;
use crate::support::photos::*;
use crate::support::*;

fn training(data: &Dataset, batch_size: usize) -> LoaderBuilder {
    on_cpu(data, batch_size).transform("image", [boxed(8), T::random_horizontal_flip(0.5)])
}

#[test]
fn a_rows_pixels_depend_on_the_seed_and_the_epoch_alone() {
    let (data, _folder) = album(varied(50));
    let expected = by_row(training(&data, 50).threads(1), "image", 1);
    assert_ne!(expected, by_row(training(&data, 50), "image", 0));
    assert_ne!(expected, by_row(training(&data, 50).seed(1), "image", 1));
    for (shuffle, threads, prefetch) in
        [(Shuffle::None, 5, 1), (Shuffle::Full, 2, 8), (Shuffle::Block, 7, 4)]
    {
        let builder = training(&data, 6).shuffle(shuffle).lanes(6).block_rows(4).even_steps(false);
        let builder = builder.threads(threads).prefetch(prefetch).world_size(3);
        assert_eq!(builder.plan().unwrap().threads, threads);
        let ranks = (0..3).flat_map(|rank| by_row(builder.clone().rank(rank), "image", 1));
        let mut found = Vec::from_iter(ranks);
        found.sort();
        assert!(found == Vec::from_iter(expected.clone()), "{shuffle}");
    }
}

#[test]
fn labels_and_pixels_stay_together_in_a_split_and_without_each_other() {
    let (data, _folder) = album((0..30).map(|row| png(&vec![vec![[row; 3]; 9 + row as usize]; 9])));
    let (_, held_out) = data.split(0.4, 3).unwrap();
    let mut loader = training(&held_out, 5).shuffle(true).index("row").build().unwrap();
    let mut seen = 0;
    for batch in &mut loader {
        let batch = batch.unwrap();
        let [rows, labels] = ["row", "label"].map(|name| batch[name].to_vec::<i64>().unwrap());
        let names = held_out.file_names(rows.iter().map(|&row| row as u64)).unwrap();
        for (at, image) in batch["image"].as_bytes().unwrap().chunks(8 * 8 * 3).enumerate() {
            assert!(names[at].ends_with(format!("{:03}.png", image[0])));
            assert_eq!(labels[at], i64::from(image[0] >= 15));
            seen += 1;
        }
    }
    assert_eq!(seen, 12);
    let alone = training(&data.select(["image"]).unwrap(), 4);
    assert_eq!(by_row(alone, "image", 0), by_row(training(&data, 4), "image", 0));
    assert_refused(data.stats("image", Per::Column), &["\"image\"", "no fixed shape"]);
}

#[test]
fn a_checkpoint_resumes_the_same_views_and_names_only_the_data() {
    let (data, _folder) = album(varied(30));
    let builder = training(&data, 4).shuffle(true).views("image", ["a", "b"]);
    let rest = |loader: &mut gpufeed::Loader| {
        Vec::from_iter(loader.iter().map(|batch| batch.unwrap()["b"].to_bytes().unwrap()))
    };
    let (mut first, mut second) = (builder.clone().build().unwrap(), builder.build().unwrap());
    first.skip(11);
    second.restore(&first.checkpoint()).unwrap();
    training(&data, 4).build().unwrap().restore(&first.checkpoint()).unwrap();
    let expected = rest(&mut first);
    assert!(expected.len() == 5 && rest(&mut second) == expected);
}

#[test]
fn views_differ_and_read_each_file_once() {
    let files = varied(20);
    let bytes = files.concat().len() as u64;
    let (data, _folder) = album(files);
    let small = [boxed(4), T::channels_first()];
    let builder = training(&data, 5).views("image", ["a", "b", "c"]).transform("c", small);
    let [a, b] = ["a", "b"].map(|view| by_row(builder.clone(), view, 0));
    assert_eq!(a, by_row(training(&data, 5), "image", 0));
    assert!(a.values().zip(b.values()).filter(|(a, b)| a == b).count() < 2);

    let mut loader = builder.batch_size(20).prefetch(1).build().unwrap();
    let fields = Vec::from_iter(loader.fields().map(ToString::to_string));
    assert_eq!(
        fields,
        ["a: uint8[8, 8, 3]", "b: uint8[8, 8, 3]", "c: uint8[3, 4, 4]", "label: int64"]
    );
    loader.next_batch().unwrap();
    // The next epoch may have been read ahead.
    assert!([bytes, 2 * bytes].contains(&loader.report().bytes_read));
}

#[test]
fn views_of_stored_images_differ_and_keep_masks_aligned() {
    let column =
        |name| Dataset::from_vec(name, &[6, 6], Vec::from_iter(0..36_u8).repeat(40)).unwrap();
    let chain = || [T::random_crop([3, 3], 1), T::random_horizontal_flip(0.5)];
    let builder = on_cpu(&column("x").join(column("mask")).unwrap(), 8).shuffle(true);
    let builder = builder.transform("x", chain()).transform("mask", chain());
    let viewed = builder.clone().views("x", ["x1", "x2"]).views("mask", ["m1", "m2"]);
    let [x1, x2, m1, m2] = ["x1", "x2", "m1", "m2"].map(|view| by_row(viewed.clone(), view, 0));
    assert!(x1 == m1 && x2 == m2 && x1 != x2 && x1 == by_row(builder.clone(), "x", 0));
    assert_refused(builder.clone().views("y", ["a"]).plan(), &["views", "no column \"y\""]);
    assert_refused(
        builder.clone().views("x", ["a", "mask"]).plan(),
        &["views", "another column's"],
    );
    assert_refused(builder.views("x", [""; 0]).plan(), &["views", "at least one name"]);
}

fn damaged() -> (Dataset, tempfile::TempDir) {
    let mut files = varied(24);
    files[9].truncate(200);
    files[10].clear();
    files[20] = b"<html>Not found</html>".to_vec();
    album(files)
}

#[test]
fn a_damaged_image_is_an_error_in_its_batchs_place_until_it_is_replaced() {
    let (data, folder) = damaged();
    for threads in [1, 6] {
        let mut loader = training(&data, 8).threads(threads).prefetch(1).build().unwrap();
        loader.next_batch().unwrap();
        for _ in 0..5 {
            assert_refused(loader.next_batch(), &["cat/009.png: cannot be decoded", "on_damaged"]);
        }
        if threads > 1 {
            save(&folder, "cat/009.png", &varied(1)[0]);
            assert_refused(loader.next_batch(), &["cat/010.png"]);
            save(&folder, "cat/010.png", &varied(1)[0]);
            assert_eq!(loader.next_batch().unwrap().unwrap().rows(), 8);
        }
    }
}

#[test]
fn black_images_stand_for_damaged_ones_and_are_listed_once() {
    let ((data, folder), (whole, _folder)) = (damaged(), album(varied(24)));
    let builder = training(&data, 5).on_damaged(OnDamaged::Zeros).shuffle(true);
    let mut expected = by_row(training(&whole, 5), "image", 0);
    expected.extend([9, 10, 20].map(|row| (row, vec![0; 8 * 8 * 3])));
    assert_eq!(by_row(builder.clone(), "image", 0), expected);

    let mut loader = builder.clone().build().unwrap();
    (0..2).for_each(|_| assert_eq!(loader.iter().filter(Result::is_ok).count(), 5));
    let report = loader.take_report();
    assert_eq!(Vec::from_iter(report.damaged.iter().map(|it| it.row)), [9, 10, 20]);
    assert!(report.damaged[2].file.ends_with("dog/020.png"));
    assert_says(&report.verdict, &["stood for 3", "cat/009.png"]);
    assert_eq!(loader.report().scalars()["damaged_count"], 3.0);

    // A disk that has gone away must not be trained on as darkness.
    std::fs::remove_file(folder.path().join("cat/000.png")).unwrap();
    assert_refused(
        builder.shuffle(false).build().unwrap().next_batch(),
        &["cat/000.png", "No such"],
    );
}

#[test]
fn large_images_take_turns_within_the_limit_or_are_refused() {
    let (data, _folder) = album(vec![png(&vec![vec![[7; 3]; 3000]; 3000]); 6]);
    let whole = on_cpu(&data, 3).transform("image", [T::resize([8, 8])]).threads(3);
    let tight = whole.clone().memory_limit(64 << 20);
    let plan = tight.plan().unwrap();
    assert!(plan.threads > 1 && plan.decode_bytes < 2 * (20 << 20), "{plan:?}");
    assert!(plan.host_bytes + plan.decode_bytes <= 64 << 20);
    let found = by_row(tight, "image", 0);
    assert!(found.len() == 6 && found.values().flatten().all(|&value| value == 7));
    let mut loader = whole.memory_limit(16 << 20).build().unwrap();
    assert_refused(loader.next_batch(), &["cat/000.png needs", "memory_limit is 16", "raise it"]);
}

#[test]
fn a_resident_loader_decodes_once_unless_its_crops_are_random() {
    let (data, folder) = album(varied(12));
    assert_refused(training(&data, 4).resident(true).plan(), &["resident", "\"image\"", "random"]);
    let chain = [T::resize_shorter(9), T::center_crop([8, 8]), T::random_horizontal_flip(0.5)];
    let builder = on_cpu(&data, 12).transform("image", chain);
    let expected = Vec::from_iter(by_row(builder.clone(), "image", 3).into_values()).concat();
    let mut loader = builder.resident(true).build().unwrap();
    loader.next_batch().unwrap();
    drop(folder);
    loader.set_epoch(3);
    assert_eq!(loader.next_batch().unwrap().unwrap()["image"].to_bytes().unwrap(), expected);
}

#[test]
fn the_report_counts_decoding_and_the_cores_that_would_keep_up() {
    let (data, _folder) = album(varied(8));
    let mut loader = training(&data, 4).build().unwrap();
    assert_eq!(loader.report().cores_needed, None);
    loader.iter().for_each(|_| std::thread::sleep(Duration::from_millis(200)));
    let report = loader.report();
    assert!(report.busy_seconds.all().any(|(stage, time)| stage == Stage::Decode && time > 0.0));
    assert_eq!(report.scalars()["decode_seconds"], report.busy_seconds.decode);
    assert_eq!(report.cores_needed, Some(1));
    assert_says(&report.verdict, &["One core would decode fast enough"]);
}
