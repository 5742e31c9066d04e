//! From rows back to the files that they came from.

use std::path::PathBuf;

use super::Dataset;
use crate::store::Input;
use crate::{Error, Result};

impl Dataset {
    /// The file behind each of these rows, which are numbered as a loader of this dataset
    /// [numbers them](crate::LoaderBuilder::index).
    ///
    /// | data | a row's name |
    /// | --- | --- |
    /// | image files | the file's path, which begins with the folder as it was given |
    /// | tar shards | the shard's path, a slash and the member's name |
    /// | Hugging Face images | the stored path, if there is one |
    /// | other images in Arrow or TFRecord | such as `train.tfrecord, record 17` |
    /// | a folder converted from images | the name in its `files.json` |
    pub fn file_names(&self, rows: impl IntoIterator<Item = u64>) -> Result<Vec<PathBuf>> {
        let mut own = self.columns.iter().filter_map(|column| column.stored());
        let column = own.find(|it| it.field.is_encoded).or(self.named_by.as_deref());
        let column = column.ok_or_else(|| {
            let problem = "these rows have no file names, which only images, tar shards and folders converted from those have";
            Error::Data(problem.into())
        })?;
        let mut input = Input::opening(column.segments.blobs());
        let name = |row| {
            if row >= self.len() {
                let problem = format!("has {row}, but the dataset has {} rows", self.len());
                return Err(Error::setting("rows", problem));
            }
            column.file_name(self.subset.stored(row), &mut input)
        };
        rows.into_iter().map(name).collect()
    }
}
