//! The ways to make a dataset.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Dataset;
use crate::source::formats::{self, Request};
use crate::source::{
    FlatLists, OpenOptions, Run, Source, Stored, Table, columns_of, folders, photos,
};
use crate::store::{self, Blob};
use crate::text::plain;
use crate::{Error, Field, Result, Scalar};

impl Dataset {
    /// Settings for opening files that need some, such as raw tokens or records with gaps.
    pub fn options() -> OpenOptions {
        OpenOptions::default()
    }

    /// Opens a file, a folder, or the shards that a glob or a range such as `{000..127}` stands for.
    /// A name that exists is never taken for a pattern. A file's first bytes decide its format. Its
    /// ending counts where `dtype` is given, and in a folder.
    ///
    /// With the feature `buckets`, a path may be an address that begins with `s3://`, `gs://`, `az://`,
    /// `http://` or `https://`. See [`OpenOptions::storage_options`].
    ///
    /// TFRecord, Arrow, safetensors, .npz and structured .npy files name their own columns. Any
    /// other file is one column, named as the file is without its ending, or `data` for a glob. A
    /// folder is one that Hugging Face saved, or has a column for each .npy file in it, or holds
    /// Parquet shards.
    ///
    /// A folder of images gives the column `image`, and `label` if it has a subfolder for each class.
    /// A WebDataset shard has a column for each ending of its members.
    ///
    /// A column that cannot be loaded is left out, and [`skipped`](Self::skipped) says why.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::options().open(path)
    }

    /// Opens named columns, each from a file or from the shards that a glob matches. A file with
    /// several columns gives the one of that name.
    ///
    /// Shards are taken in natural order: `part-2` comes before `part-10`.
    pub fn open_columns<N: AsRef<str>, P: AsRef<Path>>(
        columns: impl IntoIterator<Item = (N, P)>,
    ) -> Result<Self> {
        Self::options().open_columns(columns)
    }

    /// Opens one column from these shards, in the order given.
    pub fn open_shards(
        name: &str,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Self> {
        Self::options().open_shards(name, paths)
    }

    /// Makes one column of values in memory, whose rows have the shape `row_shape`.
    pub fn from_vec<T: Scalar>(name: &str, row_shape: &[usize], values: Vec<T>) -> Result<Self> {
        Self::from_blob(Field::new(name, T::DTYPE, row_shape), &store::of_values(values))
    }

    /// Makes one column of the rows that lie end to end in `bytes`, with no copy.
    pub fn from_bytes(
        field: Field,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::from_blob(field, &store::in_memory(bytes))
    }

    /// Makes one ragged column of values in memory, whose items have the shape `item_shape`.
    /// `offsets` has the item at which each row begins, and then the number of items.
    pub fn from_lists<T: Scalar>(
        name: &str,
        item_shape: &[usize],
        values: Vec<T>,
        offsets: Vec<u64>,
    ) -> Result<Self> {
        Self::from_flat(
            Field::ragged(name, T::DTYPE, item_shape),
            store::of_values(values),
            offsets,
        )
    }

    /// As [`from_lists`](Self::from_lists), with no copy of the items that lie end to end in `bytes`.
    /// `field` has the type and the shape of one item.
    pub fn from_list_bytes(
        field: Field,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        offsets: Vec<u64>,
    ) -> Result<Self> {
        let field = Field { is_ragged: false, ..field };
        refuse_irregular([&field])?;
        Self::from_flat(Field { is_ragged: true, ..field }, store::in_memory(bytes), offsets)
    }

    fn from_flat(field: Field, values: Arc<dyn Blob>, offsets: Vec<u64>) -> Result<Self> {
        let lists = FlatLists::new(&field, values, offsets)?;
        Self::new(vec![Stored::new(field, vec![Box::new(lists)])], Vec::new())
    }

    fn from_blob(field: Field, blob: &Arc<dyn Blob>) -> Result<Self> {
        refuse_irregular([&field])?;
        let (len, stride_bytes) = (blob.len(), field.row_bytes().max(1));
        if !len.is_multiple_of(stride_bytes) {
            return Err(Error::Data(format!(
                "{len} bytes are not a whole number of rows of {field}; check the shape"
            )));
        }
        let run = Run::dense(blob, 0, (len / stride_bytes) as u64, stride_bytes);
        Self::new(vec![Stored::new(field, vec![Box::new(run)])], Vec::new())
    }

    /// Streams from storage of your own.
    pub fn from_source(source: impl Source) -> Result<Self> {
        let columns = columns_of(source);
        refuse_irregular(columns.iter().map(|column| &column.field))?;
        Self::new(columns, Vec::new())
    }

    fn stored_columns(&self) -> Vec<&Stored> {
        self.columns.iter().filter_map(|column| column.stored()).collect()
    }
}

/// A field may have been copied from a dataset of images or lists, but these rows have one size.
fn refuse_irregular<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Result<()> {
    let Some(field) = fields.into_iter().find(|it| it.is_encoded || it.is_ragged) else {
        return Ok(());
    };
    let problem = match field.is_encoded {
        true => "encoded images, which only files can give; make its field with Field::new",
        false => {
            "ragged, but these rows have one length; make its field with Field::new, or give offsets to Dataset::from_lists"
        }
    };
    Err(Error::column(&field.name, format!("column {:?} is declared as {problem}", field.name)))
}

impl OpenOptions {
    /// As [`Dataset::open`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Dataset> {
        self.open_together([(None::<&str>, path)])
    }

    /// As [`Dataset::open_columns`].
    pub fn open_columns<N: AsRef<str>, P: AsRef<Path>>(
        &self,
        columns: impl IntoIterator<Item = (N, P)>,
    ) -> Result<Dataset> {
        self.open_together(columns.into_iter().map(|(name, path)| (Some(name), path)))
    }

    /// Puts columns side by side: from a path with a name as [`open_columns`](Self::open_columns)
    /// would, and from one with none as [`open`](Self::open) would.
    pub fn open_together<N: AsRef<str>, P: AsRef<Path>>(
        &self,
        paths: impl IntoIterator<Item = (Option<N>, P)>,
    ) -> Result<Dataset> {
        let (mut all, options) = (Table::default(), self.for_opening());
        for (name, path) in paths {
            let (name, path) = (name.as_ref().map(N::as_ref), path.as_ref());
            all.extend(options.table(name, &[path.to_owned()], true)?);
        }
        self.dataset(all)
    }

    /// Opens shards that name their own columns, in the order given. They may be folders.
    pub fn open_files(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Dataset> {
        self.open_list(None, paths.into_iter().map(|path| path.as_ref().to_owned()).collect())
    }

    /// As [`Dataset::open_shards`].
    pub fn open_shards(
        &self,
        name: &str,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Dataset> {
        self.open_list(Some(name), paths.into_iter().map(|path| path.as_ref().to_owned()).collect())
    }

    /// Opens the Arrow stream that these buffers make up, with no copy of them. Messages call it `name`,
    /// and `advice` says how to make categories of its strings. `left_out` has the columns that could not
    /// be put into it, each with the cause.
    #[cfg(feature = "arrow")]
    #[doc(hidden)]
    pub fn open_arrow(
        &self,
        name: &'static str,
        buffers: Vec<impl AsRef<[u8]> + Send + Sync + 'static>,
        advice: &str,
        left_out: &[(String, String)],
    ) -> Result<Dataset> {
        self.check_ragged()?;
        let (stream, path) = (store::stitched(name, buffers), Path::new(name));
        let mut table = formats::open_arrow(stream, &Request::with_advice(self, advice))?;
        for skipped in &mut table.skipped {
            skipped.problem = skipped.problem.replace(", and save it again", "");
        }
        left_out.iter().for_each(|(column, problem)| table.skip(column, path, problem));
        self.dataset(table.arranged(None, path, self)?)
    }

    fn open_list(&self, column: Option<&str>, files: Vec<PathBuf>) -> Result<Dataset> {
        if files.is_empty() {
            let name = column.unwrap_or("data");
            return Err(Error::Data(format!("column {name:?} has no files; give at least one")));
        }
        self.dataset(self.for_opening().table(column, &files, false)?)
    }

    /// Opens these paths or patterns as the shards of one table. If `is_alone`, a single file that
    /// does not name its column gives it the file's own name.
    fn table(&self, column: Option<&str>, typed: &[PathBuf], is_alone: bool) -> Result<Table> {
        self.check_ragged()?;
        let (places, options) = (&self.places, &*self.for_column(column));
        let typed = &typed.iter().map(|path| places.admit(path)).collect::<Result<Vec<_>>>()?;
        let is_remote = typed.iter().any(|path| places.is_remote(path));
        let paths = store::overlapped(is_remote, typed, |path| places.expand(path))?.concat();
        let are_folders = places.each(&paths, |path| match places.is_folder(path) {
            // A Megatron dataset is named by a prefix, which is no object. A bucket that may not be
            // listed says "denied" for that, and not "absent".
            Err(Error::Io { cause, .. })
                if cause.kind() == ErrorKind::PermissionDenied
                    && places.is_file(&path.with_added_extension("idx"))? =>
            {
                Ok(false)
            }
            other => other,
        })?;
        let first = |kind: bool| are_folders.iter().position(|&it| it == kind).map(|at| &paths[at]);
        let table = match (first(true), first(false)) {
            (_, None) => folders::open(&paths, column, options)?,
            (Some(folder), Some(file)) => {
                places.check(file)?;
                let problem = format!(
                    "is a folder, but {} is a file; shards must be all folders or all files",
                    file.display()
                );
                return Err(Error::file(folder, problem));
            }
            (None, Some(first)) if photos::begins_list(first, options)? => {
                photos::open_files(&paths, column, places)?
            }
            (None, Some(first)) => {
                let stem = first.file_stem().filter(|_| is_alone && paths == *typed);
                let stem = stem.map(|stem| stem.to_string_lossy());
                let name = column.or(stem.as_deref()).unwrap_or("data");
                formats::open(&paths, &Request::new(options, name, column.is_some(), typed))?
            }
        };
        table.arranged(column, &typed[0], self)
    }

    fn dataset(&self, table: Table) -> Result<Dataset> {
        let Table { columns, skipped, heeded, notes } = table.finish(self)?;
        let data = Dataset { heeded, notes: notes.into(), ..Dataset::new(columns, skipped)? };
        if !self.is_for_part {
            self.check_layout(heeded, &data.stored_columns())?;
        }
        Ok(data)
    }

    /// A note for each of these settings that did nothing to `data`, which was opened with them, or
    /// not what it seems to say, and for files that were passed over. It fails where opening would, for
    /// a `dtype` or a `shape`.
    pub fn review(&self, data: &Dataset) -> Result<Vec<String>> {
        let columns = data.stored_columns();
        self.check_layout(data.heeded, &columns)?;
        Ok(data.notes.iter().map(plain).chain(self.idle_settings(data.heeded, &columns)).collect())
    }
}
