//! What a file cannot say for itself.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::decode::Number;
use crate::store::Places;
use crate::{DType, Field};

/// Settings for opening files. Made by [`Dataset::options`](crate::Dataset::options).
///
/// ```no_run
/// use gpufeed::{DType, Dataset};
///
/// let tokens = Dataset::options().dtype(DType::U16).seq_len(1024).open("train.bin")?;
/// let records = Dataset::options()
///     .fill("age", f64::NAN)
///     .vocabulary("colour", ["red", "green", "blue"])
///     .pad("clicks", 50)
///     .open("train-*.tfrecord")?;
/// # Ok::<(), gpufeed::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct OpenOptions {
    // What grows with the columns is shared, because each column's file is opened with a copy.
    pub(super) dtype: Option<DType>,
    pub(super) shape: Option<Vec<usize>>,
    pub(super) seq_len: Option<usize>,
    pub(super) columns: Option<Arc<[String]>>,
    pub(super) schema: Arc<[Field]>,
    /// The names in `columns`, or else those in `schema`.
    pub(super) chosen_set: Option<Arc<HashSet<String>>>,
    pub(super) vocabularies: Arc<BTreeMap<String, Arc<[String]>>>,
    ragged: Arc<[String]>,
    /// Those, and the names of the ragged fields in `schema`.
    pub(super) ragged_set: Arc<BTreeSet<String>>,
    pub(super) images: Arc<[String]>,
    pub(super) is_upright: bool,
    pub(super) most_learned_words: Option<usize>,
    pub(super) fills: Arc<BTreeMap<String, Number>>,
    pub(super) default_fill: Option<Number>,
    pub(super) pads: Arc<BTreeMap<String, usize>>,
    pub(super) default_pad: Option<usize>,
    pub(super) index_folder: Option<PathBuf>,
    storage_options: Arc<BTreeMap<String, String>>,
    /// Knows addresses only in the copy that `for_opening` makes.
    pub(crate) places: Places,
    pub(super) progress: Option<Arc<Progress>>,
    pub(crate) is_for_part: bool,
}

pub(super) type Progress = dyn Fn(u64, u64) -> bool + Send + Sync;

impl OpenOptions {
    /// The element type of files that have no header: raw binary, and nanoGPT's tokens. It
    /// converts nothing: if all files have headers, one that states another type is an error.
    pub fn dtype(mut self, dtype: DType) -> Self {
        self.dtype = Some(dtype);
        self
    }

    /// The shape of one row of raw binary. The default is a single number.
    pub fn shape(mut self, shape: impl Into<Vec<usize>>) -> Self {
        self.shape = Some(shape.into());
        self
    }

    /// Cuts tokens into the columns `inputs` and `targets`, each of this many, with `targets` one
    /// token ahead. No row crosses from one shard to the next. A loader delivers both as `int64`,
    /// unless it is given other transforms for them.
    pub fn seq_len(mut self, tokens: usize) -> Self {
        self.seq_len = Some(tokens);
        self
    }

    /// Opens only these columns. Unlike [`select`](crate::Dataset::select), it can choose among
    /// arrays with different numbers of rows, and ignores shards that disagree about the others.
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns = Some(names.into_iter().map(Into::into).collect());
        self.with_chosen_set()
    }

    /// Opens only these columns, with these types and shapes.
    ///
    /// In TFRecord, numbers are converted to the declared type, and bytes are read as its
    /// little-endian values. In other formats only the shape may differ from what is stored.
    pub fn schema(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.schema = fields.into_iter().collect();
        self.with_ragged_set().with_chosen_set()
    }

    /// Reads these columns as lists of any length: lists in Arrow or Parquet, TFRecord features, or
    /// Megatron's documents. A row that is null or missing is empty. They are opened beside those of a
    /// [`schema`](Self::schema), in which the shape of such a column is that of one item.
    pub fn ragged(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.ragged = columns.into_iter().map(Into::into).collect();
        self.with_ragged_set().with_chosen_set()
    }

    /// Reads these columns as encoded images: TFRecord features of bytes, binary columns of
    /// Arrow or Parquet, Hugging Face's `Image`, or the members of tar shards whatever their ending. They are opened
    /// beside those of a [`schema`](Self::schema).
    pub fn images(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.images = columns.into_iter().map(Into::into).collect();
        self.with_chosen_set()
    }

    /// Whether encoded images are turned as their EXIF tags say. By default they are not, as in Pillow.
    pub fn upright(mut self, is_upright: bool) -> Self {
        self.is_upright = is_upright;
        self
    }

    /// Reads strings in Parquet or TFRecord as `int64` positions in `words`. Any other string is an
    /// error, unless the column has a [`fill`](Self::fill) of its own.
    ///
    /// For `label` in a folder of images, it gives the classes their codes, such as the training set's.
    pub fn vocabulary(
        mut self,
        column: impl Into<String>,
        words: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let words = words.into_iter().map(Into::into).collect();
        Arc::make_mut(&mut self.vocabularies).insert(column.into(), words);
        self
    }

    /// Reads TFRecord's records or Parquet's strings while opening, and gives a sorted vocabulary to
    /// each column of text that has none and at most `most_words` different strings.
    /// [`Dataset::vocabulary`](crate::Dataset::vocabulary) returns it.
    pub fn learn_vocabularies(mut self, most_words: usize) -> Self {
        self.most_learned_words = Some(most_words);
        self
    }

    /// The value of this column where one is missing or null, and of its padding. In Parquet, NaN
    /// makes a column of integers `float64`.
    pub fn fill(self, column: impl Into<String>, value: f64) -> Self {
        self.fill_number(Some(column.into()), Number::Float(value))
    }

    /// As [`fill`](Self::fill), for an integer that `f64` would round, such as `i64::MAX`.
    pub fn fill_integer(self, column: impl Into<String>, value: impl Into<i128>) -> Self {
        self.fill_number(Some(column.into()), Number::Integer(value.into()))
    }

    /// The fill of each column that has none of its own, and whose type can hold this value. It
    /// never stands for a word of a vocabulary.
    pub fn default_fill(self, value: f64) -> Self {
        self.fill_number(None, Number::Float(value))
    }

    /// As [`default_fill`](Self::default_fill), for an integer that `f64` would round.
    pub fn default_fill_integer(self, value: impl Into<i128>) -> Self {
        self.fill_number(None, Number::Integer(value.into()))
    }

    /// Pads or cuts this column's rows to `length`, with its fill or else 0. Adds an `int64` column
    /// `COLUMN_length`, which has each row's length before that.
    pub fn pad(mut self, column: impl Into<String>, length: usize) -> Self {
        Arc::make_mut(&mut self.pads).insert(column.into(), length);
        self
    }

    /// As [`pad`](Self::pad), for each other column whose rows vary in length, TFRecord's bytes aside.
    pub fn default_pad(mut self, length: usize) -> Self {
        self.default_pad = Some(length);
        self
    }

    /// Where the indexes of TFRecord files and tar shards are kept. The default is `$GPUFEED_INDEX_DIR`, or else
    /// `gpufeed/index` in the user's cache folder. Machines can share a folder in a bucket.
    pub fn index_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.index_folder = Some(folder.into());
        self
    }

    /// Settings for addresses such as `s3://bucket/key`, by the names that `object_store` or fsspec
    /// has for them, such as `endpoint` and `region`. They go before the environment's variables.
    pub fn storage_options(
        mut self,
        pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let pairs = pairs.into_iter().map(|(key, value)| (key.into(), value.into()));
        Arc::make_mut(&mut self.storage_options).extend(pairs);
        self
    }

    /// Is called with the bytes done and the bytes in all, about ten times a second while files are
    /// indexed, on the thread that opens them. Returning `false` stops the opening with an error.
    /// While a folder of images is listed, the numbers count its classes.
    pub fn progress(mut self, report: impl Fn(u64, u64) -> bool + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(report));
        self
    }
}

impl OpenOptions {
    /// The fill of one column, or else the default.
    #[doc(hidden)]
    pub fn fill_number(mut self, column: Option<String>, value: Number) -> Self {
        match column {
            Some(column) => drop(Arc::make_mut(&mut self.fills).insert(column, value)),
            None => self.default_fill = Some(value),
        }
        self
    }

    /// For files that will be joined with others, after which `review` judges the whole.
    #[doc(hidden)]
    pub fn for_part(mut self) -> Self {
        self.is_for_part = true;
        self
    }

    /// A copy for one opening, which remembers what stores answer.
    pub(crate) fn for_opening(&self) -> Self {
        Self { places: Places::new(&self.storage_options), ..self.clone() }
    }

    /// The columns that were asked for by name, if any were.
    pub(super) fn chosen(&self) -> Option<Vec<&str>> {
        let declared = || {
            let beside = self.images.iter().chain(&*self.ragged);
            let beside = beside.filter(|name| self.declared(name).is_none());
            self.schema.iter().map(|field| &field.name).chain(beside).map(|it| &**it).collect()
        };
        let listed = self.columns.as_ref().map(|names| names.iter().map(|name| &**name).collect());
        listed.or_else(|| (!self.schema.is_empty()).then(declared))
    }

    fn declared(&self, column: &str) -> Option<&Field> {
        self.schema.iter().find(|field| field.name == column)
    }

    fn with_ragged_set(self) -> Self {
        let declared = self.schema.iter().filter(|field| field.is_ragged).map(|field| &field.name);
        Self { ragged_set: Arc::new(self.ragged.iter().chain(declared).cloned().collect()), ..self }
    }

    fn with_chosen_set(self) -> Self {
        let set = |names: Vec<&str>| Arc::new(names.into_iter().map(str::to_owned).collect());
        Self { chosen_set: self.chosen().map(set), ..self }
    }
}

/// The name of the column that has a padded column's true lengths.
pub(super) fn length_name(column: &str) -> String {
    format!("{column}_length")
}

impl fmt::Debug for OpenOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenOptions")
            .field("dtype", &self.dtype)
            .field("shape", &self.shape)
            .field("seq_len", &self.seq_len)
            .field("columns", &self.columns)
            .field("schema", &self.schema)
            .finish_non_exhaustive()
    }
}
