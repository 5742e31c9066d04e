//! The ways to make a dataset.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::{Backing, Dataset, MappedFile, Run, Runs, Source, Storage, Stored, npy, paths};
use crate::{Error, Field, Result, Scalar};

impl Dataset {
    /// Opens data that names its own columns.
    ///
    /// A .npy file is one column, named as the file is without its ending. A folder has a column
    /// for each .npy file in it. The files that a glob matches are the shards of a column `data`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let own_column =
            |file: &Path| shards(&file.file_stem().unwrap_or_default().to_string_lossy(), [file]);
        if path.is_dir() {
            let mut files = paths::list(path)?;
            files.retain(|file| file.extension().is_some_and(|ending| ending == "npy"));
            if files.is_empty() {
                return Err(Error::file(
                    path,
                    "is a folder with no .npy file in it; give the files themselves",
                ));
            }
            return Self::new(files.iter().map(|file| own_column(file)).collect::<Result<_>>()?);
        }
        let files = paths::expand(path)?;
        Self::new(vec![if files == [path] { own_column(path)? } else { shards("data", files)? }])
    }

    /// Opens named columns, each from a file or from the shards that a glob matches.
    ///
    /// Shards are taken in natural order: `part-2` comes before `part-10`.
    pub fn open_columns<N: AsRef<str>, P: AsRef<Path>>(
        columns: impl IntoIterator<Item = (N, P)>,
    ) -> Result<Self> {
        let open = |(name, path): (N, P)| shards(name.as_ref(), paths::expand(path.as_ref())?);
        Self::new(columns.into_iter().map(open).collect::<Result<_>>()?)
    }

    /// Opens one column from these shards, in the order given.
    pub fn open_shards(
        name: &str,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Self> {
        Self::new(vec![shards(name, paths)?])
    }

    /// Makes one column of values in memory, whose rows have the shape `row_shape`.
    pub fn from_vec<T: Scalar>(name: &str, row_shape: &[usize], values: Vec<T>) -> Result<Self> {
        struct Values<T>(Vec<T>);

        impl<T: Scalar> AsRef<[u8]> for Values<T> {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }

        Self::from_bytes(Field::new(name, T::DTYPE, row_shape), Values(values))
    }

    /// Makes one column of the rows that lie end to end in `bytes`, with no copy.
    pub fn from_bytes(
        field: Field,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        let (len, stride_bytes) = (bytes.as_ref().len(), field.row_bytes().max(1));
        if !len.is_multiple_of(stride_bytes) {
            return Err(Error::Data(format!(
                "{len} bytes are not a whole number of rows of {field}; check the shape"
            )));
        }
        let rows = (len / stride_bytes) as u64;
        let run =
            Run { backing: Backing::Memory(Arc::new(bytes)), offset_bytes: 0, rows, stride_bytes };
        Self::new(vec![Stored { field, rows, storage: Storage::Runs(Runs::new(vec![run])) }])
    }

    /// Streams from storage of your own.
    pub fn from_source(source: impl Source) -> Result<Self> {
        let (rows, fields) = (source.rows(), source.fields());
        let source: Arc<dyn Source> = Arc::new(source);
        let stored = |(column, field)| Stored {
            field,
            rows,
            storage: Storage::Source { source: Arc::clone(&source), column },
        };
        Self::new(fields.into_iter().enumerate().map(stored).collect())
    }
}

fn shards(name: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Stored> {
    let mut first = None;
    let mut seen = HashMap::new();
    let mut runs = Vec::new();
    for path in paths {
        let path = path.as_ref();
        let file = MappedFile::open(path)?;
        if let Some(twin) = seen.insert(file.identity(), path.to_owned()) {
            return Err(Error::file(
                path,
                format!(
                    "is the same file as {}, so its rows would come twice; list it once",
                    twin.display()
                ),
            ));
        }
        let (field, run) = npy::column(name, file)?;
        let (first_path, expected) = first.get_or_insert_with(|| (path.to_owned(), field.clone()));
        if field != *expected {
            return Err(Error::file(
                path,
                format!(
                    "holds {field}, but {} holds {expected}; a column's shards must have one type and row shape",
                    first_path.display()
                ),
            ));
        }
        runs.push(run);
    }
    let (_, field) = first
        .ok_or_else(|| Error::Data(format!("column {name:?} has no files; give at least one")))?;
    let runs = Runs::new(runs);
    Ok(Stored { field, rows: runs.rows(), storage: Storage::Runs(runs) })
}
