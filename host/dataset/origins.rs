//! From rows back to the stored rows and the files that they came from.

use std::path::PathBuf;

use super::Dataset;
use super::provenance::Provenance;
use crate::store::Input;
use crate::system::room_for;
use crate::{Error, Result};

impl Dataset {
    /// The number that each row has in the data as it was opened.
    ///
    /// Through a concat or a mix, the opened datasets are numbered one after another. Views of one
    /// opened dataset share its numbers, so the two sides of a split never have one in common.
    /// A window has the number of its first step.
    pub fn source_rows(&self) -> Result<Vec<u64>> {
        self.source_rows_of(0..self.distinct_rows())
    }

    /// As [`source_rows`](Self::source_rows) for only these rows, such as a batch's
    /// [index](crate::LoaderBuilder::index).
    pub fn source_rows_of(&self, rows: impl IntoIterator<Item = u64>) -> Result<Vec<u64>> {
        let given = rows.into_iter();
        let mut rows = room_for(given.size_hint().0)?;
        rows.extend(given);
        rows.iter().try_for_each(|&row| self.check_row(row))?;
        self.subset.to_stored(&mut rows);
        self.provenance.trace(&mut rows, &self.provenance.openings())?;
        Ok(rows)
    }

    /// This view of one opened dataset, as if it were what had been opened.
    #[doc(hidden)]
    pub fn as_opened(&self) -> Self {
        let chosen =
            Provenance::Chosen { subset: self.subset.clone(), numbers: Default::default() };
        Self { provenance: chosen.into(), ..self.clone() }
    }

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
        let columns = match own.find(|it| it.field.is_encoded) {
            Some(images) => vec![(0, images)],
            None => self.named_by.iter().map(|(start, column)| (*start, &**column)).collect(),
        };
        let nameless = |which: &str| {
            Error::Data(format!(
                "{which} no file names, which only images, tar shards and folders converted from those have"
            ))
        };
        if columns.is_empty() {
            return Err(nameless("these rows have"));
        }
        let mut input = Input::opening(columns.iter().flat_map(|(_, it)| it.segments.blobs()));
        let name = |row| {
            self.check_row(row)?;
            let stored = self.subset.stored(row);
            let last = columns[..columns.partition_point(|(start, _)| *start <= stored)].last();
            let (start, column) = last
                .filter(|(start, column)| stored - start < column.rows())
                .ok_or_else(|| nameless(&format!("row {row} is from a dataset that has")))?;
            column.file_name(stored - start, &mut input)
        };
        rows.into_iter().map(name).collect()
    }
}
