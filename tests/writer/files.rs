use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::time::{Duration, SystemTime};

use gpufeed::{DType, Output, Writer, bf16};
use proptest::prelude::*;
use tempfile::TempDir;

use crate::read;
use crate::support::*;

fn target() -> (TempDir, PathBuf) {
    let folder = folder();
    let path = folder.path().join("out.npy");
    (folder, path)
}

fn names(folder: &TempDir) -> Vec<String> {
    let entries = folder.path().read_dir().unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// A writer that has been given each of these rows' own number as its result.
fn given(path: &Path, total: u64, (rank, world_size): (u32, u32), rows: &[u64]) -> Writer {
    let mut writer =
        Writer::builder(path, total).rank(rank).world_size(world_size).build().unwrap();
    writer.write(rows, rows).unwrap();
    writer
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn ranks_that_finish_together_write_each_row_to_its_place(
        rows in 1..300_u64, world_size in 1..5_u32, batch_size in 1..40_usize, shuffle: bool,
    ) {
        let ((folder, path), data) = (target(), numbered(rows, 3));
        let together = Barrier::new(world_size as usize);
        let job = |rank| {
            let mut writer = Writer::builder(&path, rows).rank(rank).world_size(world_size).build().unwrap();
            let loader = on_cpu(&data, batch_size).rank(rank).world_size(world_size).even_steps(false);
            for batch in &mut loader.shuffle(shuffle).index("row").build().unwrap() {
                let mut batch = batch.unwrap();
                writer.write(batch.take("x").unwrap(), batch.take("row").unwrap()).unwrap();
            }
            assert!(!path.exists());
            together.wait();
            writer.finish().unwrap()
        };
        let named = std::thread::scope(|scope| {
            let ranks = Vec::from_iter((0..world_size).map(|rank| scope.spawn(move || job(rank))));
            ranks.into_iter().map(|rank| u32::from(rank.join().unwrap())).sum::<u32>()
        });
        prop_assert_eq!(named, 1);
        prop_assert_eq!(read::<u32>(&path), x_values(0..rows, 3));
        prop_assert_eq!(names(&folder), ["out.npy"]);
    }
}

#[test]
fn a_missing_row_keeps_the_earlier_file_and_the_rows_that_came() {
    let (folder, path) = target();
    assert!(given(&path, 1, (0, 1), &[0]).finish().unwrap());
    let outcome = given(&path, 5, (0, 1), &[4, 0, 1]).finish();
    assert_refused(outcome, &["out.npy", "2 of its 5 rows", "row 2", "out.npy.partial"]);
    assert_eq!(read::<u64>(&path), [0]);
    std::fs::rename(folder.path().join("out.npy.partial"), &path).unwrap();
    assert_eq!(read::<u64>(&path), [0, 1, 0, 0, 4]);
}

#[test]
fn a_dropped_writer_leaves_nothing() {
    let (folder, path) = target();
    drop(given(&path, 2, (0, 1), &[0, 1]));
    assert!(names(&folder).is_empty());
}

#[test]
fn rows_that_repeat_or_lie_outside_are_refused() {
    let (_folder, path) = target();
    assert_refused(given(&path, 3, (0, 1), &[0, 1, 1]).finish(), &["row 1", "twice"]);
    assert_refused(given(&path, 3, (0, 1), &[3]).finish(), &["row number 3", "3 rows"]);
    assert!(!given(&path, 2, (0, 2), &[0, 1]).finish().unwrap());
    assert_refused(given(&path, 2, (1, 2), &[1]).finish(), &["row 1", "twice"]);
    assert!(!path.exists());
}

#[test]
fn a_failure_reaches_a_later_write_and_stays() {
    let (_folder, path) = target();
    let mut writer = given(&path, 3, (0, 1), &[0]);
    let error = (0..100).find_map(|_| writer.write(&[0_u64][..], &[0_u64][..]).err()).unwrap();
    assert_says(&error.to_string(), &["twice"]);
    assert!(writer.wait(Duration::ZERO));
    assert_refused(writer.finish(), &["earlier error"]);
}

#[test]
fn a_batch_that_does_not_fit_is_refused_and_the_writer_goes_on() {
    let (_folder, path) = target();
    let mut writer = given(&path, 2, (0, 1), &[0]);
    let float = || Output::from_slice([1], &[1.0_f32]).unwrap();
    assert_refused(writer.write(float(), &[1_u64][..]), &["float32", "uint64"]);
    assert_refused(writer.write(&[1_u64][..], float()), &["row numbers", "float32"]);
    assert_refused(writer.write(&[1_u64][..], &[1_u64, 2][..]), &["1 row numbers", "2 rows"]);
    assert_refused(Output::from_bytes(DType::F32, [2, 2], vec![0; 15]), &["15 bytes"]);
    assert_refused(Output::from_slice([], &[1.0_f32]), &["single number"]);
    writer.write(&[1_u64][..], Output::from_slice([1], &[1_i32]).unwrap()).unwrap();
    assert!(writer.finish().unwrap());
    assert_eq!(read::<u64>(&path), [0, 1]);
}

#[test]
fn settings_that_cannot_work_are_refused_at_the_start() {
    let (folder, path) = target();
    assert_refused(Writer::builder(&path, 0).build(), &["rows", "is 0"]);
    assert_refused(Writer::builder(&path, 1).rank(2).world_size(2).build(), &["rank", "is 2"]);
    assert_refused(Writer::builder(folder.path(), 1).build(), &["is a folder"]);
    assert_refused(Writer::builder(path.join("x.npy"), 1).build(), &["x.npy", "check the path"]);
    assert_refused(Writer::builder(&path, 1).build().unwrap().finish(), &["no row arrived"]);
}

/// Finishes one rank's part of a file of two rows.
fn finish_part(path: &Path, run: &str, rank: u32, value: u64) -> bool {
    let mut writer = Writer::builder(path, 2).rank(rank).world_size(2).run(run).build().unwrap();
    writer.write(&[value][..], &[u64::from(rank)][..]).unwrap();
    writer.finish().unwrap()
}

#[test]
fn the_part_of_a_failed_attempt_is_not_merged() {
    let (folder, path) = target();
    assert!(!finish_part(&path, "first", 1, 7));
    assert!(!finish_part(&path, "second", 0, 8));
    // Rank 0 starts over in a new process, for which another spelling of the path stands in.
    std::os::unix::fs::symlink(".", folder.path().join("link")).unwrap();
    let respelt = folder.path().join("link").join(path.file_name().unwrap());
    assert!(!finish_part(&respelt, "second", 0, 9));
    assert!(finish_part(&path, "second", 1, 9));
    assert_eq!(read::<u64>(&path), [9, 9]);
}

#[test]
fn a_rank_may_be_rounds_ahead_of_another_on_one_path() {
    let (_folder, path) = target();
    assert!((0..3).all(|round| !finish_part(&path, "", 0, round)));
    for round in 0..3 {
        assert!(finish_part(&path, "", 1, round));
        assert_eq!(read::<u64>(&path), [round; 2]);
    }
}

#[test]
fn bfloat16_is_widened_exactly() {
    let (_folder, path) = target();
    let values = [1.5, -3e38, f32::INFINITY].map(bf16::from_f32);
    let mut writer = Writer::builder(&path, 3).build().unwrap();
    writer.write(Output::from_slice([3], &values).unwrap(), &[2_u64, 0, 1][..]).unwrap();
    writer.finish().unwrap();
    assert_eq!(read::<f32>(&path), [1, 2, 0].map(|at| values[at].to_f32()));
}

#[test]
fn a_second_writer_of_one_path_is_refused_and_spoils_nothing() {
    for world_size in [1, 2] {
        let (folder, path) = target();
        let first = given(&path, 2, (0, world_size), &[0, 1]);
        for (run, world_size) in [("", 1), ("", 2), ("other", world_size)] {
            let second = Writer::builder(&path, 2).run(run).world_size(world_size).build();
            assert_refused(second, &["out.npy", "another Writer"]);
        }
        assert!(first.finish().unwrap() || given(&path, 2, (1, 2), &[]).finish().unwrap());
        assert_eq!((read::<u64>(&path), names(&folder)), (vec![0, 1], vec!["out.npy".into()]));
    }
}

#[test]
fn a_part_from_before_the_attempt_is_not_merged() {
    let (folder, path) = target();
    assert!(!finish_part(&path, "", 1, 7));
    let part = folder.path().join("out.npy.parts").read_dir().unwrap().next().unwrap().unwrap();
    let (now, minute) = (SystemTime::now(), Duration::from_secs(60));
    File::open(part.path()).unwrap().set_modified(now - 2 * minute).unwrap();
    let mut writer = Writer::builder(&path, 2).world_size(2).started(now - minute).build().unwrap();
    writer.write(&[8_u64][..], &[0_u64][..]).unwrap();
    assert!(!writer.finish().unwrap() && !path.exists());
}

#[test]
fn the_name_of_another_format_is_refused() {
    let (folder, path) = target();
    for ending in ["parquet", "CSV", "npz", "pt", "npy.gz"] {
        assert_refused(Writer::builder(path.with_extension(ending), 1).build(), &["name it .npy"]);
    }
    assert!(names(&folder).is_empty());
    assert!(given(&path.with_extension("epoch3"), 1, (0, 1), &[0]).finish().unwrap());
}
