//! The folders that Hugging Face's `save_to_disk` writes.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::store::Places;
use crate::{Error, Result};

/// The files of a saved split, if the folder is one. Other .arrow files beside them are caches.
pub fn saved_files(folder: &Path, places: &Places) -> Result<Option<Vec<PathBuf>>> {
    #[derive(Deserialize)]
    struct State {
        #[serde(rename = "_data_files")]
        data_files: Vec<DataFile>,
    }
    #[derive(Deserialize)]
    struct DataFile {
        filename: PathBuf,
    }

    let path = folder.join("state.json");
    let Some(State { data_files }) = json(&path, places)? else { return Ok(None) };
    if data_files.is_empty() {
        return Err(Error::file(&path, "lists no data files; save the dataset again"));
    }
    if places.is_remote(folder) && data_files.iter().any(|file| file.filename.is_absolute()) {
        return Err(Error::file(&path, "lists a file on a disk; save the dataset again"));
    }
    Ok(Some(data_files.iter().map(|file| folder.join(&file.filename)).collect()))
}

/// The subfolders of a saved dictionary of splits, if the folder is one.
pub fn saved_splits(folder: &Path, places: &Places) -> Result<Option<Vec<PathBuf>>> {
    #[derive(Deserialize)]
    struct Dictionary {
        splits: Vec<PathBuf>,
    }

    let found = json(&folder.join("dataset_dict.json"), places)?;
    Ok(found.map(|Dictionary { splits }| splits.iter().map(|split| folder.join(split)).collect()))
}

fn json<T: DeserializeOwned>(path: &Path, places: &Places) -> Result<Option<T>> {
    let text = if places.is_file(path)? { places.read(path)? } else { None };
    let Some(text) = text else { return Ok(None) };
    serde_json::from_slice(&text).map(Some).map_err(|cause| {
        Error::file(path, format!("is not as save_to_disk writes it ({cause}); save the dataset again, or give the data files themselves"))
    })
}
