//! What the folders that `gpufeed convert` makes say of their columns.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::source::{Skipped, Table};
use crate::store::Places;
use crate::store::paths::natural_order;
use crate::{Error, Result};

/// What `gpufeed convert` says of a folder that it made.
pub const SUMMARY_FILE: &str = "gpufeed.json";
/// This rises whenever a reader of the last version would misread a converted folder.
pub const CONVERTED_VERSION: u32 = 1;

/// The text of a folder's summary, which is empty if it has none. Any folder of .npy files is a dataset.
fn summary(folder: &Path, places: &Places) -> Result<Vec<u8>> {
    match places.read(&folder.join(SUMMARY_FILE)) {
        Err(error) if places.is_remote(folder) => Err(error),
        other => Ok(other.ok().flatten().unwrap_or_default()),
    }
}

/// The .npy files that a folder's summary names, for a folder that cannot be listed.
pub fn converted_files(folder: &Path, places: &Places) -> Result<Vec<PathBuf>> {
    let Conversion { columns, .. } =
        serde_json::from_slice(&summary(folder, places)?).unwrap_or_default();
    let own = columns.iter().filter(|column| !column.name.contains('/'));
    let mut files = Vec::from_iter(own.map(|column| folder.join(format!("{}.npy", column.name))));
    files.sort_by(|a, b| natural_order(a, b));
    Ok(files)
}

/// Refuses a folder that a later gpufeed converted to a layout that this one does not know.
pub fn check_converted(folder: &Path, places: &Places) -> Result<()> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }

    let path = folder.join(SUMMARY_FILE);
    match serde_json::from_slice(&summary(folder, places)?) {
        Ok(Versioned { version }) if version > CONVERTED_VERSION => Err(Error::file(
            &path,
            format!(
                "is of version {version}, and this gpufeed reads up to version {CONVERTED_VERSION}; upgrade gpufeed"
            ),
        )),
        _ => Ok(()),
    }
}

/// The part of a summary that matters to a reader. Any other folder has an empty one.
#[derive(Default, Deserialize)]
struct Conversion {
    columns: Vec<ConvertedColumn>,
    left_out: Vec<Omission>,
}

#[derive(Deserialize)]
struct ConvertedColumn {
    name: String,
    /// What its numbers stand for, such as the unit of a time.
    meaning: Option<String>,
}

#[derive(Deserialize)]
struct Omission {
    name: String,
    reason: String,
}

/// Adds what the conversions left out, and refuses folders whose numbers mean different things.
pub fn add_summaries(table: &mut Table, folders: &[PathBuf], places: &Places) -> Result<()> {
    let opened: HashSet<_> = table.columns.iter().map(|column| &column.field.name).collect();
    let mut skipped: HashSet<_> = table.skipped.iter().map(|it| it.name.clone()).collect();
    let mut meanings = HashMap::new();
    for (folder, summary) in folders.iter().zip(places.each(folders, |it| summary(it, places))?) {
        let Conversion { columns, left_out } = serde_json::from_slice(&summary).unwrap_or_default();
        for ConvertedColumn { name, meaning } in columns {
            let Some((name, meaning)) = opened.get(&name).zip(meaning) else { continue };
            let (first, usual) = meanings.entry(name).or_insert_with(|| (folder, meaning.clone()));
            if *usual != meaning {
                let problem = format!(
                    "holds {meaning} in {name:?}, but {} holds {usual}; give their sources one type, and convert them again",
                    first.display()
                );
                return Err(Error::file(folder, problem));
            }
        }
        for Omission { name, reason } in left_out {
            if !opened.contains(&name) && skipped.insert(name.clone()) {
                let path = folder.clone();
                table.skipped.push(Skipped { name, path, problem: reason, is_unconverted: true });
            }
        }
    }
    Ok(())
}
