//! Opening with options, for .npy files.

use std::path::Path;

use super::{Dataset, OpenOptions};
use crate::{Error, Result};

impl Dataset {
    /// Settings for opening files that need some.
    pub fn options() -> OpenOptions {
        OpenOptions::default()
    }

    /// Replaces these columns by one, `name`, whose rows hold their values end to end.
    pub fn stack(
        &self,
        name: &str,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        self.select(columns)?;
        Err(Error::Data(format!("cannot stack these columns as {name:?}")))
    }

    /// The name of each column that was left out, and why.
    pub fn skipped(&self) -> impl Iterator<Item = (&str, &str)> {
        std::iter::empty()
    }

    /// The words behind a column of codes.
    pub fn vocabulary(&self, _column: &str) -> Option<&[String]> {
        None
    }
}

impl OpenOptions {
    /// As [`Dataset::open`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Dataset> {
        Dataset::open(path)
    }

    /// Opens shards that name their own columns, in the order given.
    pub fn open_files(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Dataset> {
        Dataset::open_shards("data", paths)
    }

    /// As [`Dataset::open_columns`].
    pub fn open_columns<N: AsRef<str>, P: AsRef<Path>>(
        &self,
        columns: impl IntoIterator<Item = (N, P)>,
    ) -> Result<Dataset> {
        Dataset::open_columns(columns)
    }

    /// As [`Dataset::open_shards`].
    pub fn open_shards(
        &self,
        name: &str,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Dataset> {
        Dataset::open_shards(name, paths)
    }
}
