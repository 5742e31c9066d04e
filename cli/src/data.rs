//! DATA arguments: a path, a glob, or NAME=PATH.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpufeed::{Dataset, Error, Result};

#[derive(clap::Args)]
pub struct Data {
    /// A path, a quoted glob, or NAME=PATH
    #[arg(id = "data", value_name = "DATA")]
    arguments: Vec<PathBuf>,
}

impl Data {
    pub fn is_empty(&self) -> bool {
        self.arguments.is_empty()
    }

    /// Opens each argument, and puts their columns side by side.
    pub fn open(&self) -> Result<Dataset> {
        let mut datasets = self.arguments.iter().map(|argument| match named(argument) {
            Some((name, path)) => Dataset::open_columns([(name, path)]),
            None => Dataset::open(argument),
        });
        let first =
            datasets.next().unwrap_or_else(|| Err(Error::Data("no data was given".into())))?;
        datasets.try_fold(first, |all, next| all.join(next?))
    }
}

/// Splits NAME=PATH. A path such as `year=2024/x.npy` is left whole if its first part exists.
fn named(argument: &Path) -> Option<(&str, PathBuf)> {
    let bytes = argument.as_os_str().as_bytes();
    let (name, path) = bytes.split_at(bytes.iter().position(|&byte| byte == b'=')?);
    let name = str::from_utf8(name).ok().filter(|name| !name.is_empty() && !name.contains('/'))?;
    if Path::new(argument.components().next()?.as_os_str()).exists() {
        return None;
    }
    // Not every shell expands a tilde after `=`.
    let path = Path::new(OsStr::from_bytes(&path[1..]));
    let at_home =
        path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    Some((name, at_home.unwrap_or_else(|| path.to_owned())))
}
