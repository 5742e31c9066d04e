//! The files behind rows that hold no encoded images.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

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
    lists: Vec<(PathBuf, OnceLock<Vec<PathBuf>>)>,
}

impl NameLists {
    /// `None` unless some folder has a list.
    pub fn of(folders: &[PathBuf], ends: &[u64]) -> Option<Self> {
        let list = |folder: &PathBuf| {
            Some((std::path::absolute(folder.join(NAMES_FILE)).ok()?, OnceLock::new()))
        };
        let lists: Vec<_> = folders.iter().map(list).collect::<Option<_>>()?;
        lists.iter().any(|(path, _)| path.is_file()).then(|| Self { ends: ends.to_vec(), lists })
    }
}

fn read(path: &Path, rows: u64) -> Result<Vec<PathBuf>> {
    let names = serde_json::from_slice(&std::fs::read(path).map_err(Error::io(path))?);
    names.ok().filter(|names: &Vec<_>| names.len() as u64 == rows).ok_or_else(|| {
        Error::file(path, format!("is not a list of {rows} names; convert the folder again"))
    })
}

impl FileNames for NameLists {
    fn get(&self, row: u64) -> Result<PathBuf> {
        let folder = self.ends.partition_point(|&end| end <= row);
        let start = folder.checked_sub(1).map_or(0, |before| self.ends[before]);
        let (path, list) = &self.lists[folder];
        let names = match list.get() {
            Some(names) => names,
            None => {
                let names = read(path, self.ends[folder] - start)?;
                list.get_or_init(|| names)
            }
        };
        Ok(names[(row - start) as usize].clone())
    }
}
