//! From what the user typed to a list of shards.

use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use gpufeed::internal::{
    Places, expand, is_split, is_visible, natural_order, saved_files, saved_splits,
};
use walkdir::WalkDir;

use super::input::Compression;
use super::sniff::{Format, ZARR, ZARR_MARKS, sniff};
use crate::{Converter, Error, Result};

const IMAGES: [&str; 5] = ["jpg", "jpeg", "jfif", "png", "webp"];
/// The endings of the files that lie beside the data in a folder of shards, and are passed over.
const PAPERS: [&str; 8] = ["md", "txt", "json", "yaml", "yml", "crc", "py", "pdf"];

/// A file, or a folder that is read as one.
pub struct Shard {
    pub path: PathBuf,
    pub bytes: u64,
    pub compression: Option<Compression>,
    /// The format of the contents, once they are decompressed.
    pub format: Format,
}

impl Shard {
    pub fn is_empty(&self) -> bool {
        self.format == Format::Empty
    }

    pub fn is_text(&self, settings: &Converter) -> bool {
        // UTF-16 with no byte-order mark looks binary.
        let label = settings.encoding.as_deref().unwrap_or_default();
        let is_wide =
            || Encoding::for_label(label.as_bytes()).is_some_and(|it| !it.is_ascii_compatible());
        self.format == Format::Csv || self.format == Format::Library && is_wide()
    }
}

pub fn find(path: &Path, notes: &mut Vec<String>) -> Result<Vec<Shard>> {
    let mut shards = Vec::new();
    let paths = expand(path)?;
    paths.first().and_then(|first| first.parent()).map_or(Ok(()), refuse_zarr)?;
    for path in paths {
        if path.is_dir() {
            shards.extend(folder(&path, notes)?);
        } else {
            shards.push(file(path)?);
        }
    }
    Ok(shards)
}

fn file(path: PathBuf) -> Result<Shard> {
    let found = path.metadata().map_err(|cause| {
        // A path may go on into a file, as `data.h5/images` does, and that file's kind is the cause.
        let outer = path.ancestors().skip(1).find(|outer| outer.is_file());
        outer.and_then(|outer| sniff(outer).err()).unwrap_or_else(|| Error::io(&path)(cause))
    })?;
    if !found.is_file() {
        return Err(Error::file(
            &path,
            "is a pipe or a device, and a source is read more than once; save it to a file first",
        ));
    }
    let (compression, format) = sniff(&path)?;
    Ok(Shard { path, bytes: found.len(), compression, format })
}

/// Zarr's chunks have no header, so they would be misjudged one by one.
fn refuse_zarr(folder: &Path) -> Result<()> {
    let is_store = ZARR_MARKS.iter().any(|mark| folder.join(mark).is_file());
    if is_store { Err(Error::file(folder, ZARR)) } else { Ok(()) }
}

fn ends_in(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|found| endings.iter().any(|e| found.eq_ignore_ascii_case(e)))
}

fn folder(path: &Path, notes: &mut Vec<String>) -> Result<Vec<Shard>> {
    // A list of splits that cannot be read still shows that there are splits.
    if !matches!(saved_splits(path, &Places::default()), Ok(None)) {
        return Err(Error::file(path, "holds splits; convert the subfolder of each by itself"));
    }
    // Other programs write a state.json too, and their folders are read as any other.
    if let Ok(Some(files)) = saved_files(path, &Places::default()) {
        return files.into_iter().map(file).collect();
    }
    let files = walk(path)?;
    let size = |files: &[PathBuf]| files.iter().flat_map(|f| f.metadata()).map(|m| m.len()).sum();
    let whole = |bytes, format| Shard { path: path.to_owned(), bytes, compression: None, format };
    let images = files.iter().filter(|file| ends_in(file, &IMAGES)).count();
    let papers = files.iter().filter(|file| ends_in(file, &PAPERS)).count();
    let are_images = images > 0 && 2 * images >= files.len() - papers;
    let (taken, passed): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| {
        if are_images {
            return ends_in(file, &IMAGES);
        }
        // Spark leaves files such as _SUCCESS and _metadata beside the data.
        let is_marker = file.file_name().is_some_and(|n| n.as_encoded_bytes().starts_with(b"_"));
        !(is_marker || ends_in(file, &IMAGES) || ends_in(file, &PAPERS))
    });
    if taken.is_empty() {
        return Err(Error::file(
            path,
            "is a folder with no data files and no JPEG, PNG or WebP images; give the files themselves",
        ));
    }
    if let Some(example) = passed.first() {
        let kind = if are_images { "JPEG, PNG or WebP images" } else { "data" };
        notes.push(format!(
            "files that are not {kind} were passed over: {} in all, such as {}",
            passed.len(),
            example.display()
        ));
    }
    let tops = || taken.iter().filter_map(|file| subfolder(path, file));
    let mut found = tops().filter(|top| is_split(top));
    if let Some(split) = found.next()
        && (found.any(|other| other != split) || are_images && tops().all(|top| top == split))
    {
        return Err(Error::file(
            path,
            format!(
                "holds splits, which would be mixed; convert each by itself, such as {}",
                path.join(split).display()
            ),
        ));
    }
    if are_images {
        return Ok(vec![whole(size(&taken), Format::Images(taken))]);
    }
    if taken.iter().all(|file| ends_in(file, &["npy"])) {
        if let Some(deeper) = taken.iter().find(|file| subfolder(path, file).is_some()) {
            notes.push(format!(
                "subfolders were passed over, with files such as {}",
                deeper.display()
            ));
        }
        return Ok(vec![whole(size(&taken), Format::Library)]);
    }
    if path.join("_delta_log").is_dir() {
        notes.push(format!(
            "{} is a Delta table, whose log is not read, so rows that were deleted or replaced may be among these; to be sure, write its current rows as Parquet",
            path.display()
        ));
    }
    taken.into_iter().map(file).collect()
}

/// The subfolder of `root` in which `file` lies, at any depth.
pub fn subfolder(root: &Path, file: &Path) -> Option<String> {
    let top = file.parent()?.strip_prefix(root).ok()?.iter().next()?;
    Some(top.to_string_lossy().into())
}

/// The visible files at any depth, with 2 before 10.
fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .sort_by(|a, b| natural_order(a.file_name().as_ref(), b.file_name().as_ref()))
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || is_visible(entry.file_name()));
    let mut files = Vec::new();
    for entry in entries {
        let entry = entry.map_err(|cause| Error::Io {
            path: cause.path().unwrap_or(folder).to_owned(),
            cause: cause.into(),
        })?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        } else if entry.file_type().is_dir() {
            refuse_zarr(entry.path())?;
        }
    }
    Ok(files)
}
