//! What formats say of data that they cannot load.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::store::paths::quoted;
use crate::store::{Blob, is_address};

/// The most columns that a file may have.
pub const MAX_COLUMNS: usize = 1 << 16;

/// The advice to decode these paths or globs once, with the encoded `images` among their columns.
pub fn convert_advice(sources: &[PathBuf], images: &[String]) -> String {
    let name = sources[0].file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split(['.', '*', '?', '[']).next().unwrap_or_default().trim_matches(['-', '_']);
    let folder = format!("{}-npy", if stem.is_empty() { "data" } else { stem });
    let word = |source: &PathBuf| match source.file_name().filter(|_| is_address(source)) {
        Some(name) => quoted(Path::new(name)),
        None => quoted(source),
    };
    let words: Vec<_> = sources.iter().map(word).collect();
    let copy = if sources.iter().any(|it| is_address(it)) { "copy it to a disk, " } else { "" };
    let flags = match images {
        [] => String::new(),
        _ => format!(" --images={} --size 224", quoted(Path::new(&images.join(",")))),
    };
    format!(
        "{copy}run `gpufeed convert {} -o {}{flags}` and open that folder",
        words.join(" "),
        quoted(Path::new(&folder))
    )
}

pub fn too_many_columns(file: &dyn Blob) -> Error {
    let problem = format!(
        "has over {MAX_COLUMNS} columns, which is the limit; save neighbouring values as one array"
    );
    Error::file(file.path(), problem)
}

#[cfg(any(feature = "arrow", feature = "safetensors"))]
pub fn long_metadata(file: &dyn Blob, bytes: usize, limit: usize) -> Error {
    let problem = format!(
        "has {bytes} bytes of metadata, over the limit of {limit}; unless it is damaged, save it as several smaller files"
    );
    Error::file(file.path(), problem)
}

/// The error for a file that contradicts its format.
pub fn damaged(file: &dyn Blob, what: impl std::fmt::Display) -> Error {
    Error::file(
        file.path(),
        format!("is damaged or truncated: {what}; write or copy the file again"),
    )
}

/// The error for a shard whose schema is not that of the others.
#[cfg(feature = "arrow")]
pub fn differs(shard: &Path, what: String) -> Error {
    let cure = "name the `columns` that all shards agree on, or write them with one schema";
    Error::file(shard, format!("{what}; {cure}"))
}

/// The cause and the cure for a column whose rows have from `least` to `most` values.
pub fn varying(least: u64, most: u64) -> String {
    format!(
        "has rows of {least} to {most} values; give it a `pad` length to pad or cut them to{OR_RAGGED}"
    )
}

/// This ends the advice for rows of varying length. The converter has no such setting, so it cuts these
/// words off.
pub const OR_RAGGED: &str = ", or name it in `ragged` to keep their lengths";

/// The cause and the cure for a column of strings that was asked for as ragged.
#[cfg(any(feature = "arrow", feature = "tfrecord"))]
pub const TEXT: &str = "holds text, and `ragged` is for lists of numbers; tokenise it first";

/// The cure for a column with gaps.
#[cfg(any(feature = "arrow", feature = "tfrecord", feature = "webdataset"))]
pub const FILL_ADVICE: &str = "give it a `fill` value to put in their place";

pub const HDF5: &str = "is an HDF5 file, which only Python opens, and only on a disk; install h5py \
    and give its path to gpufeed.open, or else save each array with np.save";

pub const ZARR: &str = "is a Zarr store, which only Python opens; install zarr and give \
    gpufeed.open its path, or an address with .zarr in it, or else save each array with np.save";
