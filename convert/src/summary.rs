//! What a conversion made, as it is returned and as it is saved beside the columns.

use std::path::Path;

use gpufeed::DType;
use gpufeed::internal::{Places, SUMMARY_FILE, check_converted};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A converted folder. The folder holds this as `gpufeed.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The version of the folder's layout.
    pub version: u32,
    /// The rows of every column.
    pub rows: u64,
    /// The size of the .npy files together.
    pub bytes: u64,
    /// The columns, in the source's order. Each is the file `NAME.npy`.
    pub columns: Vec<ColumnSummary>,
    /// The columns and images that could not be used.
    pub left_out: Vec<LeftOut>,
    /// What was read, in the order of the rows.
    pub sources: Vec<SourceSummary>,
    /// What was decided on the way, such as that title rows were skipped.
    pub notes: Vec<String>,
    /// For images, the JSON file that lists each row's file name.
    pub file_names: Option<String>,
}

/// One converted column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// The name, made fit to be a file's.
    pub name: String,
    /// The name in the source.
    pub source_name: String,
    /// The type of the elements.
    pub dtype: DType,
    /// The shape of one row.
    pub shape: Vec<usize>,
    /// How many values the source lacked. The numbers that a fill supplies to TFRecord are not counted.
    pub missing: u64,
    /// What stands in their place. In a column of categories, `None` is the vocabulary's `null`.
    pub fill: Option<String>,
    /// For categories, how many there are.
    pub categories: Option<usize>,
    /// For categories, the JSON file that lists them by code.
    pub vocabulary: Option<String>,
    /// What the numbers stand for, where the source's type was not a plain number.
    pub meaning: Option<String>,
}

/// A column or an image that is not in the folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// The name in the source.
    pub name: String,
    /// Why, and how to keep it.
    pub reason: String,
}

/// A file or folder that was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceSummary {
    /// The path, as it was given.
    pub path: String,
    /// The rows that it gave.
    pub rows: u64,
}

impl Summary {
    /// Reads the summary of a converted folder.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self> {
        check_converted(folder.as_ref(), &Places::default())?;
        read_json(&folder.as_ref().join(SUMMARY_FILE))
    }

    /// The names of the files that the folder was given.
    pub(crate) fn files(&self) -> impl Iterator<Item = String> {
        let arrays = self.columns.iter().map(|column| format!("{}.npy", column.name));
        let vocabularies = self.columns.iter().filter_map(|column| column.vocabulary.clone());
        arrays.chain(vocabularies).chain(self.file_names.clone()).chain([SUMMARY_FILE.into()])
    }
}

impl ColumnSummary {
    /// Reads this column's categories, by code, from its folder. `None` is a missing value, and
    /// the list is empty for a column of numbers.
    pub fn read_vocabulary(&self, folder: impl AsRef<Path>) -> Result<Vec<Option<String>>> {
        self.vocabulary
            .as_ref()
            .map_or(Ok(Vec::new()), |file| read_json(&folder.as_ref().join(file)))
    }
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = std::fs::read(path).map_err(Error::io(path))?;
    serde_json::from_slice(&bytes).map_err(|cause| Error::damaged(path, "JSON", cause))
}
