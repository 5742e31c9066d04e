//! The names of the files that rows came from, where the rows hold no encoded images.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::store::{Blob, Places, read_whole};
use crate::{Error, Result};

/// Where `gpufeed convert` lists the file of each row.
pub const NAMES_FILE: &str = "files.json";

pub trait FileNames: Send + Sync {
    fn get(&self, row: u64) -> Result<PathBuf>;
}

/// The lists of converted folders, each of which is read when it is first needed.
pub struct NameLists {
    /// For each folder, the number of rows up to its end.
    ends: Vec<u64>,
    lists: Vec<NameList>,
}

struct NameList {
    path: PathBuf,
    /// This is set if the folder is at an address.
    object: Option<Arc<dyn Blob>>,
    names: OnceLock<Vec<PathBuf>>,
}

impl NameLists {
    /// Returns `None` unless some folder has a list.
    pub fn of(folders: &[PathBuf], ends: &[u64], places: &Places) -> Result<Option<Self>> {
        let paths = Vec::from_iter(folders.iter().map(|folder| folder.join(NAMES_FILE)));
        let lists = places.each(&paths, |path| {
            let whole = std::path::absolute(path).ok().filter(|_| !places.is_remote(path));
            let object = places.object(path)?;
            Ok(NameList { path: whole.unwrap_or(path.into()), object, names: OnceLock::new() })
        })?;
        let has_any = lists.iter().any(|list| list.object.is_some() || list.path.is_file());
        Ok(has_any.then(|| Self { ends: ends.to_vec(), lists }))
    }
}

fn read(NameList { path, object, .. }: &NameList, rows: u64) -> Result<Vec<PathBuf>> {
    let text =
        object.as_ref().map_or_else(|| std::fs::read(path).map_err(Error::io(path)), read_whole);
    let names = serde_json::from_slice(&text?);
    names.ok().filter(|names: &Vec<_>| names.len() as u64 == rows).ok_or_else(|| {
        Error::file(path, format!("is not a list of {rows} names; convert the folder again"))
    })
}

impl FileNames for NameLists {
    fn get(&self, row: u64) -> Result<PathBuf> {
        let folder = self.ends.partition_point(|&end| end <= row);
        let start = folder.checked_sub(1).map_or(0, |before| self.ends[before]);
        let list = &self.lists[folder];
        let names = match list.names.get() {
            Some(names) => names,
            None => {
                let names = read(list, self.ends[folder] - start)?;
                list.names.get_or_init(|| names)
            }
        };
        Ok(names[(row - start) as usize].clone())
    }
}
