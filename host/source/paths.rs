//! From what the user typed to a list of files.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The file at `path`, or else the files that it matches as a glob, with 2 before 10.
pub fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    let pattern = match path.to_str() {
        Some(pattern) if pattern.contains(['*', '?', '[']) && !path.exists() => pattern,
        _ => return Ok(vec![path.to_owned()]),
    };
    let matches = glob::glob(pattern).map_err(|cause| {
        Error::file(path, format!("is neither a file nor a valid pattern: {cause}"))
    })?;
    let mut paths = Vec::new();
    for found in matches {
        let found = found
            .map_err(|cause| Error::Io { path: cause.path().to_owned(), cause: cause.into() })?;
        if !is_hidden(&found) || is_hidden(path) {
            paths.push(found);
        }
    }
    if paths.is_empty() {
        return Err(Error::Io {
            path: path.to_owned(),
            cause: std::io::Error::new(
                std::io::ErrorKind::NotFound,
                "no file matches this pattern",
            ),
        });
    }
    Ok(naturally(paths))
}

/// The visible entries of a folder, with 2 before 10.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(Error::io(folder))?;
    paths.retain(|path| !is_hidden(path));
    Ok(naturally(paths))
}

/// Such as the `._x.npy` that macOS leaves beside `x.npy`.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn naturally(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort_by(|a, b| {
        natord::compare(&a.to_string_lossy(), &b.to_string_lossy()).then_with(|| a.cmp(b))
    });
    paths
}
