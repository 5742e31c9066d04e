//! Paths as users give them, and as messages show them.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use super::address::redacted;
use crate::text::shell_word;
use crate::{Error, Result};

/// If a path is an address of any kind, what may be shown of it.
pub fn shown_address(path: &Path) -> Option<PathBuf> {
    let text = path.to_string_lossy();
    (text.contains("://") && !path.exists()).then(|| redacted(&text).into())
}

/// Refuses an address where only a file will do. `cure` says what to do instead.
pub fn refuse_address(path: &Path, cure: &str) -> Result<()> {
    let refuse = |shown: PathBuf| Err(Error::file(&shown, format!("is an address, and {cure}")));
    shown_address(path).map_or(Ok(()), refuse)
}

/// An address up to the end of its bucket or host, and the rest.
pub(super) fn split_root(address: &str) -> (&str, &str) {
    address.split_at(address.match_indices('/').nth(2).map_or(address.len(), |(at, _)| at))
}

/// The folder of an address, and its last name. A root has none.
pub(super) fn split_name(address: &str) -> Option<(&str, &str)> {
    address.rsplit_once('/').filter(|_| !split_root(address).1.is_empty())
}

/// A path as one word of a shell command, which no program takes for a flag.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shell_word(&if text.starts_with('-') { format!("./{text}") } else { text.into_owned() })
}

/// The visible entries of a folder whose names are wanted, with 2 before 10.
pub(super) fn list(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir().map_err(Error::io(folder))? {
        let name = PathBuf::from(entry.map_err(Error::io(folder))?.file_name());
        if !is_hidden(&name) && is_wanted(&name) {
            paths.push(folder.join(name));
        }
    }
    Ok(naturally(paths))
}

/// Whether the name begins with a dot, as does the `._x.npy` that macOS leaves beside `x.npy`.
pub(super) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The order of shards: `part-2` comes before `part-10`.
pub fn natural_order(a: &Path, b: &Path) -> Ordering {
    natord::compare(&a.to_string_lossy(), &b.to_string_lossy()).then_with(|| a.cmp(b))
}

pub(super) fn naturally(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort_by(|a, b| natural_order(a, b));
    paths
}
