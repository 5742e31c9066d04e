//! Folders that are datasets.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::advice::ZARR;
use super::converted::{add_summaries, check_converted};
use super::file_names::NameLists;
use super::formats::{self, Request};
use super::hugging_face::{saved_files, saved_splits};
use super::options::length_name;
use super::table::Table;
use super::{OpenOptions, photos};
use crate::store::paths::{self, quoted};
use crate::{Error, Result};

/// The files of one folder.
struct Holdings {
    files: Vec<PathBuf>,
    /// Whether they are the shards that Hugging Face saved, and not a .npy file for each column.
    are_shards: bool,
}

impl Holdings {
    /// `None` for any other folder, which may be one of images.
    fn of(folder: &Path) -> Result<Option<Self>> {
        let files = paths::list(folder, |name| name.extension() == Some(OsStr::new("npy")))?;
        check_converted(folder)?;
        if !files.is_empty() {
            return Ok(Some(Self { files, are_shards: false }));
        }
        match saved_files(folder)? {
            Some(files) => Ok(Some(Self { files, are_shards: true })),
            None => refuse_known(folder).map(|()| None),
        }
    }

    /// Keeps only the files of these columns and of their lengths, if each has one of its name.
    fn narrow(&mut self, columns: &[&str]) {
        let stems: HashSet<_> = self.files.iter().map(|file| stem(file)).collect();
        if !columns.is_empty() && columns.iter().all(|&column| stems.contains(column)) {
            let both = columns.iter().flat_map(|&column| [column.into(), length_name(column)]);
            let kept: HashSet<_> = both.collect();
            self.files.retain(|file| kept.contains(&stem(file)));
        }
    }
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Opens at least one folder, as shards. `column` is the only one that is needed, if it is given.
pub fn open(folders: &[PathBuf], column: Option<&str>, options: &OpenOptions) -> Result<Table> {
    let all = folders.iter().map(|folder| Holdings::of(folder)).collect::<Result<Vec<_>>>()?;
    if all.iter().all(Option::is_none) {
        return photos::open_folders(folders, column, options)?.or_else(refuse_other);
    }
    // A stray .npy file beside the classes hides the photos, unless they are asked for.
    let lacks_image =
        |own: &Holdings| !own.are_shards && own.files.iter().all(|it| stem(it) != "image");
    let wants_image = options.is_chosen("image") && all.iter().flatten().all(lacks_image);
    let held = open_holdings(folders, all, column, options);
    let has_image = |table: &Table| table.columns.iter().any(|it| it.field.name == "image");
    if wants_image && !held.as_ref().is_ok_and(has_image) {
        return photos::open_folders(folders, column, options)?.or(held);
    }
    held
}

/// `all` has an entry for each folder, and at least one of them holds files.
fn open_holdings(
    folders: &[PathBuf],
    all: Vec<Option<Holdings>>,
    column: Option<&str>,
    options: &OpenOptions,
) -> Result<Table> {
    if let Some(odd) = all.iter().position(Option::is_none) {
        let other = &folders[all.iter().position(Option::is_some).unwrap_or_default()];
        let problem = format!(
            "is a folder with no .npy file in it, and not saved by Hugging Face, so it cannot be a shard beside {}",
            other.display()
        );
        return Err(Error::file(&folders[odd], problem));
    }
    let mut all = Vec::from_iter(all.into_iter().flatten());
    if let Some(odd) = all.iter().position(|own| own.are_shards != all[0].are_shards) {
        let problem = format!(
            "and {} cannot be shards of one dataset, because only one of them has .npy files; convert the other",
            folders[0].display()
        );
        return Err(Error::file(&folders[odd], problem));
    }
    if all[0].are_shards {
        let files = Vec::from_iter(all.into_iter().flat_map(|own| own.files));
        let request = Request::new(options, column.unwrap_or("data"), column.is_some(), folders);
        return formats::open(&files, &request);
    }
    let needed = column.map(|column| vec![column]).or_else(|| options.chosen()).unwrap_or_default();
    all.iter_mut().for_each(|own| own.narrow(&needed));
    check_names(folders, &all)?;
    let mut table = Table::default();
    for first in &all[0].files {
        let name = first.file_name().unwrap_or_default();
        let files = Vec::from_iter(folders.iter().map(|folder| folder.join(name)));
        table.extend(formats::open(&files, &Request::new(options, &stem(first), false, &files))?);
    }
    add_summaries(&mut table, folders)?;
    if folders.len() > 1 {
        table.check_shard_ends()?;
    }
    let names = table.columns.first().and_then(|it| NameLists::of(folders, it.segments.ends()));
    let names = names.map(|names| Arc::new(names) as _);
    table.columns.iter_mut().for_each(|column| column.file_names.clone_from(&names));
    Ok(table)
}

fn check_names(folders: &[PathBuf], all: &[Holdings]) -> Result<()> {
    let names = |own: &Holdings| HashSet::<String>::from_iter(own.files.iter().map(|it| stem(it)));
    let (first, usual) = (&folders[0], names(&all[0]));
    for (folder, own) in folders.iter().zip(all).skip(1) {
        if let Some(name) = names(own).symmetric_difference(&usual).min() {
            let (lacks, has) = if usual.contains(name) { (folder, first) } else { (first, folder) };
            let problem = format!(
                "lacks the column {name:?}, which {} has; name the `columns` that all folders have",
                has.display()
            );
            return Err(Error::file(lacks, problem));
        }
    }
    Ok(())
}

/// Refuses the folders whose files say what they are.
fn refuse_known(folder: &Path) -> Result<()> {
    if let Some(splits) = saved_splits(folder)? {
        let splits: Vec<_> = splits.iter().map(|split| quoted(split)).collect();
        let problem = format!("is a folder of several splits; open one of {}", splits.join(", "));
        return Err(Error::file(folder, problem));
    }
    let is_zarr = [".zarray", ".zgroup", "zarr.json"].iter().any(|it| folder.join(it).is_file());
    if is_zarr { Err(Error::file(folder, ZARR)) } else { Ok(()) }
}

/// Says what to open instead. Its files are not taken for shards, because they may be several splits.
fn refuse_other(folder: &Path) -> Result<Table> {
    let size = |path: &&PathBuf| {
        path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len())
    };
    let entries = paths::list(folder, |_| true)?;
    let cure = match entries.iter().filter(|path| size(path).is_some()).max_by_key(size) {
        Some(largest) => format!(
            "give a file, such as {}, or a glob that matches the shards of one split",
            quoted(largest)
        ),
        None => "give the files themselves".to_owned(),
    };
    let problem = format!("is a folder with no .npy file in it, and not one of images; {cure}");
    Err(Error::file(folder, problem))
}
