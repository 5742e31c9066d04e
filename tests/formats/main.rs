//! The file formats, on files that their own libraries wrote, and on damaged ones.

mod archive;
mod compressed;
mod damage;
mod embedded;
mod fixtures;
mod folders;
mod index;
mod large;
mod numbered;
mod parquet;
mod parquet_folders;
mod patterns;
mod photos;
mod pinned;
mod preview;
mod properties;
mod ragged;
mod records;
mod refusals;
mod settings;
mod shards;
mod stack;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod trials;
mod values;
#[cfg(feature = "buckets")]
mod web;
mod webdataset;
mod writer;

use std::path::{Path, PathBuf};

use gpufeed::{Dataset, OpenOptions};
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/formats").join(name)
}

/// Opens some of the files that shards.py wrote, whose column `v` has a different type in each.
fn arrow_shards(options: OpenOptions, names: &[&str]) -> gpufeed::Result<Dataset> {
    options.open_files(names.iter().map(|name| fixture(&format!("shards/{name}.arrow"))))
}

/// Options that keep indexes out of the user's cache.
fn options(folder: &TempDir) -> OpenOptions {
    Dataset::options().index_folder(folder.path().join("index"))
}
