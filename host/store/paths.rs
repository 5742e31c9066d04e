//! Paths as users give them, and as messages show them.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use crate::text::shell_word;
use crate::{Error, Result};

/// Says how to reach a bucket as files.
pub fn refuse_address(path: &Path) -> Result<()> {
    let text = path.to_string_lossy();
    let Some((scheme, rest)) = text.split_once("://").filter(|_| !path.exists()) else {
        return Ok(());
    };
    let (bucket, within) = rest.split_once('/').unwrap_or((rest, ""));
    let mount = match scheme {
        "gs" => "gcsfuse --implicit-dirs -o ro",
        "s3" | "s3a" => "mount-s3 --read-only",
        _ => {
            return Err(Error::file(
                path,
                "is an address, and only files are read; download or mount the data, and give its path",
            ));
        }
    };
    let point = format!("mnt/{bucket}");
    let (bucket, folder) = (quoted(Path::new(bucket)), quoted(Path::new(&point)));
    let local = quoted(&Path::new(&point).join(within));
    Err(Error::file(
        path,
        format!(
            "is in a bucket, and only files are read; mount it with `mkdir -p {folder} && {mount} {bucket} {folder}` and open {local}, or copy it to a local disk, which is faster"
        ),
    ))
}

/// A path as one word of a shell command, which no program takes for a flag.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shell_word(&if text.starts_with('-') { format!("./{text}") } else { text.into_owned() })
}

/// The visible entries of a folder whose names are wanted, with 2 before 10.
pub fn list(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir().map_err(Error::io(folder))? {
        let name = PathBuf::from(entry.map_err(Error::io(folder))?.file_name());
        if !is_hidden(&name) && is_wanted(&name) {
            paths.push(folder.join(name));
        }
    }
    Ok(naturally(paths))
}

/// Such as the `._x.npy` that macOS leaves beside `x.npy`.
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
