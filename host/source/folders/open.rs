//! Folders that are datasets.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::converted::{SUMMARY_FILE, add_summaries, check_converted, converted_files};
use super::file_names::NameLists;
use super::hugging_face::{saved_files, saved_splits};
use super::parquet;
use crate::source::advice::ZARR;
use crate::source::columns::table::Table;
use crate::source::formats::{self, Request};
use crate::source::options::length_name;
use crate::source::{OpenOptions, photos};
use crate::store::paths::quoted;
use crate::store::{Places, overlapped};
use crate::{Error, Result};

/// The files of one folder.
struct Holdings {
    files: Vec<PathBuf>,
    /// Whether they are the shards that Hugging Face saved, and not a file for each column.
    are_shards: bool,
}

impl Holdings {
    /// Returns `None` for a folder that has no columns' files and was not saved by Hugging Face. It may
    /// still be one of images or of Parquet.
    fn of(folder: &Path, places: &Places) -> Result<Option<Self>> {
        let files = match places.can_list(folder) {
            true => places.list(folder, formats::is_column_file)?,
            false => converted_files(folder, places)?,
        };
        check_converted(folder, places)?;
        if !files.is_empty() {
            return Ok(Some(Self { files, are_shards: false }));
        }
        match saved_files(folder, places)? {
            Some(files) => Ok(Some(Self { files, are_shards: true })),
            None => refuse_known(folder, places).map(|()| None),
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
    let places = &options.places;
    let all = places.each(folders, |folder| Holdings::of(folder, places))?;
    if all.iter().all(Option::is_none) {
        return photos::open_folders(folders, column, options)?.or_else(|odd| {
            let shards = parquet::open(folders, column, options)?;
            shards.map_or_else(|| refuse_other(odd, places), Ok)
        });
    }
    // A stray .npy file beside the classes hides the photos, unless they are asked for.
    let lacks_image =
        |own: &Holdings| !own.are_shards && own.files.iter().all(|it| stem(it) != "image");
    let wants_image = options.is_chosen("image") && all.iter().flatten().all(lacks_image);
    let held = open_holdings(folders, all, column, options);
    let has_image = |table: &Table| table.columns.iter().any(|it| it.field.name == "image");
    if wants_image && places.can_list(&folders[0]) && !held.as_ref().is_ok_and(has_image) {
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
    let (mut table, places) = (Table::default(), &options.places);
    let open_column = |first: &PathBuf| {
        let name = first.file_name().unwrap_or_default();
        let files = Vec::from_iter(folders.iter().map(|folder| folder.join(name)));
        formats::open(&files, &Request::new(options, &stem(first), false, &files))
    };
    let columns = overlapped(places.is_remote(&folders[0]), &all[0].files, open_column)?;
    columns.into_iter().for_each(|column| table.extend(column));
    add_summaries(&mut table, folders, places)?;
    if folders.len() > 1 {
        table.check_shard_ends()?;
    }
    let names = table.columns.first().map(|it| NameLists::of(folders, it.segments.ends(), places));
    let names = names.transpose()?.flatten().map(|names| Arc::new(names) as _);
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
fn refuse_known(folder: &Path, places: &Places) -> Result<()> {
    if let Some(splits) = saved_splits(folder, places)? {
        let splits: Vec<_> = splits.iter().map(|split| quoted(split)).collect();
        let problem = format!("is a folder of several splits; open one of {}", splits.join(", "));
        return Err(Error::file(folder, problem));
    }
    for mark in [".zarray", ".zgroup", "zarr.json"] {
        if places.is_file(&folder.join(mark))? {
            return Err(Error::file(folder, ZARR));
        }
    }
    if places.can_list(folder) {
        return Ok(());
    }
    // If the server denies the request, that is the error to show.
    places.is_folder(&folder.join(SUMMARY_FILE))?;
    Err(Error::file(
        folder,
        "is on a web server, which does not list its files, and was neither converted nor saved by Hugging Face; name the files in a list, or with braces, as in part-{000..127}.parquet",
    ))
}

/// Says what to open instead. Its files are not taken for shards, because they may be several splits.
fn refuse_other(folder: &Path, places: &Places) -> Result<Table> {
    let size = |path: &&PathBuf| places.file_len(path).ok().flatten();
    let entries = places.list(folder, |_| true)?;
    let cure = match entries.iter().filter(|path| size(path).is_some()).max_by_key(size) {
        Some(largest) => format!(
            "give a file, such as {}, or a glob that matches the shards of one split",
            quoted(largest)
        ),
        None => "give the files themselves".to_owned(),
    };
    let problem =
        format!("is a folder with no .npy file in it, and not one of images or of Parquet; {cure}");
    Err(Error::file(folder, problem))
}
