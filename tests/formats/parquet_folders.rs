//! Folders of Parquet shards.

use std::path::Path;

use gpufeed::Dataset;
use tempfile::TempDir;

use crate::support::parquet::{numbered_parquet, small_pages};
use crate::support::*;
use crate::values::column;

/// Parquet files of one row each, which holds the file's place in `shards`, and other files.
fn tree(shards: &[&str], others: &[&str]) -> TempDir {
    let root = folder();
    let rows =
        (0..).map(|row| numbered_parquet(std::slice::from_ref(&(row..row + 1)), small_pages()));
    let others = others.iter().map(|name| (name, b"text".to_vec()));
    for (name, bytes) in shards.iter().zip(rows).chain(others) {
        std::fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        save(&root, name, bytes);
    }
    root
}

fn rows(path: impl AsRef<Path>) -> Vec<u64> {
    column(&Dataset::open(path).unwrap(), "y").unwrap()
}

#[test]
fn shards_come_in_natural_order_and_what_writers_leave_is_passed_over() {
    let litter = ["_SUCCESS", ".p.crc", "README.md", "LICENSE"];
    let hidden = ["_metadata", "_temporary/0/a.parquet", ".old/a.parquet"];
    for shards in [
        ["part-10.parquet", "part-2.snappy.parquet", "part-1.pq"],
        ["k=10/j=a/0.parquet", "k=2/j=b/0.parquet", "k=2/j=a/0.parquet"],
        ["_k=test/0.parquet", "_k=dev/1.parquet.gzip", "_k=dev/0.parquet"],
        ["data/train-10.parquet", "data/train-2.parquet", "data/train-1.parquet"],
        ["000002_0", "000001_0", "000000_0"],
    ] {
        let root = tree(&[shards, hidden].concat(), &litter);
        std::os::unix::fs::symlink(root.path(), root.path().join("loop")).unwrap();
        assert_eq!(rows(&root), [2, 1, 0], "{shards:?}");
    }
}

#[test]
fn several_folders_are_shards_and_other_data_is_noted() {
    let root = tree(&["a/0.parquet", "b/0.parquet"], &["b/more.csv"]);
    let data = Dataset::open(root.path().join("{b,a}")).unwrap();
    assert_eq!(column::<u64>(&data, "y").unwrap(), [1, 0]);
    assert_says(&Dataset::options().review(&data).unwrap().concat(), &["not Parquet", "more.csv"]);
}

#[test]
fn a_folder_of_several_splits_or_tables_gives_globs_that_open_each() {
    for (shards, globs, cause) in [
        (
            ["d/train-0.parquet", "d/test-0.parquet"],
            ["d/train*.parquet", "d/test*.parquet"],
            "splits",
        ),
        (["a_train.parquet", "a_val.parquet"], ["*train*.parquet", "*val*.parquet"], "splits"),
        (
            ["train/k=1/0.parquet", "val/0.parquet"],
            ["train/k=*/*.parquet", "val/*.parquet"],
            "splits",
        ),
        (
            ["split=train/0.pq", "split=test/0.pq"],
            ["split=train/*.pq", "split=test/*.pq"],
            "splits",
        ),
        (["split=a/0.pq", "split=b/0.pq"], ["split=a/*.pq", "split=b/*.pq"], "several splits"),
        (["users/0.parquet", "items/0.parquet"], ["users/*.parquet", "items/*.parquet"], "tables"),
    ] {
        let root = tree(&shards, &[]);
        for (glob, row) in globs.iter().zip(0..) {
            let glob = root.path().join(glob);
            assert_refused(Dataset::open(&root), &[cause, glob.to_str().unwrap()]);
            assert_eq!(rows(glob), [row]);
        }
    }
}

#[test]
fn a_table_whose_log_says_which_files_count_is_refused() {
    for (log, kind) in [
        ("_delta_log/0.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ] {
        assert_refused(Dataset::open(tree(&["data/0.parquet"], &[log])), &[kind, "deleted"]);
    }
}

#[test]
fn arrays_beside_parquet_are_still_the_folders_columns() {
    let root = tree(&["0.parquet"], &[]);
    save(&root, "y.npy", npy("<u8", &[1], &7_u64.to_le_bytes()));
    assert_eq!(rows(&root), [7]);
}
