//! Data whose rows identify themselves, and ways to drain a loader.

// Each test program uses a part of this.
#![allow(dead_code)]

pub mod augmented;
pub mod lists;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "images")]
pub mod photos;
pub mod pinned;
pub mod ptx;
pub mod samples;

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use gpufeed::{Batch, Dataset, Device, Loader, LoaderBuilder};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

/// A folder on a real disk, which /tmp may not be.
pub fn folder() -> TempDir {
    let beside_the_build = Path::new(env!("CARGO_TARGET_TMPDIR"));
    if beside_the_build.is_dir() { TempDir::new_in(beside_the_build) } else { TempDir::new() }
        .unwrap()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn npy_with_header(header: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{header:<117}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

pub fn npy(descr: &str, shape: &[u64], data: &[u8]) -> Vec<u8> {
    let shape: String = shape.iter().map(|axis| format!("{axis},")).collect();
    npy_with_header(
        &format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape}), }}"),
        data,
    )
}

pub fn save(folder: &TempDir, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Element `i` of row `row` in the column `x`.
pub fn value(row: u64, i: u64) -> u32 {
    (row * 1009 + i) as u32
}

pub fn x_values(rows: std::ops::Range<u64>, width: u64) -> Vec<u32> {
    rows.flat_map(|row| (0..width).map(move |i| value(row, i))).collect()
}

/// In memory: `x` holds `value`s, and `y` the row's number.
pub fn numbered(rows: u64, width: u64) -> Dataset {
    let x = Dataset::from_vec("x", &[width as usize], x_values(0..rows, width)).unwrap();
    x.join(Dataset::from_vec("y", &[], (0..rows).collect()).unwrap()).unwrap()
}

/// The same in files, with `x` in shards of these lengths.
pub fn numbered_files(shards: &[u64], width: u64) -> (Dataset, TempDir) {
    let folder = folder();
    let mut rows = 0;
    for (index, &len) in shards.iter().enumerate() {
        let values = x_values(rows..rows + len, width);
        save(
            &folder,
            &format!("x-{index}.npy"),
            npy("<u4", &[len, width], bytemuck::cast_slice(&values)),
        );
        rows += len;
    }
    let y =
        save(&folder, "y.npy", npy("<u8", &[rows], bytemuck::cast_slice(&Vec::from_iter(0..rows))));
    (Dataset::open_columns([("x", folder.path().join("x-*.npy")), ("y", y)]).unwrap(), folder)
}

pub fn on_cpu(data: &Dataset, batch_size: usize) -> LoaderBuilder {
    Loader::builder(data, batch_size).device(Device::Cpu)
}

/// A numbered batch's rows, after checking that every element belongs to its row.
pub fn rows_of(batch: &Batch) -> Vec<u64> {
    let (x, y) = (batch["x"].to_vec::<u32>().unwrap(), batch["y"].to_vec::<u64>().unwrap());
    assert_eq!((batch["x"].shape()[0], y.len()), (batch.rows(), batch.rows()));
    for (x, &row) in x.chunks(batch["x"].shape()[1]).zip(&y) {
        assert!(x.iter().zip(0..).all(|(&x, i)| x == value(row, i)), "row {row} is wrong");
    }
    y
}

pub fn batches(loader: &mut Loader) -> Vec<Vec<u64>> {
    loader.iter().map(|batch| rows_of(&batch.unwrap())).collect()
}

pub fn epoch(loader: &mut Loader) -> Vec<u64> {
    batches(loader).concat()
}

pub fn sorted(mut rows: Vec<u64>) -> Vec<u64> {
    rows.sort_unstable();
    rows
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is missing from: {message}");
    }
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: gpufeed::Result<T>, parts: &[&str]) {
    assert_says(&result.unwrap_err().to_string(), parts);
}
