//! The settings of a conversion.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::wording::Wording;
use crate::{Progress, Result, Summary};

/// What to convert, where to, and how. The settings are named as the command's options are.
#[derive(Clone, Debug)]
#[must_use]
pub struct Converter {
    pub(crate) output: PathBuf,
    /// Paths or globs, each with the name of its column if it was given one.
    pub(crate) sources: Vec<(Option<String>, PathBuf)>,
    pub(crate) overwrite: bool,
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) default_fill: Option<String>,
    pub(crate) fills: BTreeMap<String, String>,
    pub(crate) pads: BTreeMap<String, usize>,
    pub(crate) max_categories: usize,
    pub(crate) vocabularies: Option<PathBuf>,
    pub(crate) delimiter: Option<char>,
    pub(crate) decimal: Option<char>,
    pub(crate) header: Option<bool>,
    pub(crate) header_rows: Option<u64>,
    pub(crate) quotes: Option<bool>,
    pub(crate) skip_lines: Option<u64>,
    pub(crate) encoding: Option<String>,
    pub(crate) missing: Vec<String>,
    pub(crate) categories: Vec<String>,
    pub(crate) images: Vec<String>,
    pub(crate) size: Option<(u32, u32)>,
    pub(crate) stretch: bool,
    pub(crate) gray: bool,
    pub(crate) upright: bool,
    pub(crate) skip_damaged: bool,
    pub(crate) threads: Option<usize>,
    pub(crate) cancel_on_signals: bool,
    pub(crate) wording: Wording,
}

fn strings(words: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    words.into_iter().map(Into::into).collect()
}

impl Converter {
    /// Starts a conversion into the folder `output`, which must be absent or empty.
    pub fn new(output: impl AsRef<Path>) -> Self {
        Self {
            output: output.as_ref().to_owned(),
            sources: Vec::new(),
            overwrite: false,
            columns: None,
            default_fill: None,
            fills: BTreeMap::new(),
            pads: BTreeMap::new(),
            max_categories: 100_000,
            vocabularies: None,
            delimiter: None,
            decimal: None,
            header: None,
            header_rows: None,
            quotes: None,
            skip_lines: None,
            encoding: None,
            missing: Vec::new(),
            categories: Vec::new(),
            images: Vec::new(),
            size: None,
            stretch: false,
            gray: false,
            upright: false,
            skip_damaged: false,
            threads: None,
            cancel_on_signals: false,
            wording: Wording::Command,
        }
    }

    /// Adds a file, a glob or a folder. Its rows follow those of the sources added before it.
    pub fn source(mut self, path: impl AsRef<Path>) -> Self {
        self.sources.push((None, path.as_ref().to_owned()));
        self
    }

    /// Adds a source of one column, which goes beside the others under this name. Sources given
    /// the same name are that column's shards.
    pub fn named_source(mut self, name: impl Into<String>, path: impl AsRef<Path>) -> Self {
        self.sources.push((Some(name.into()), path.as_ref().to_owned()));
        self
    }

    /// Replaces the output if an earlier conversion made it. No other folder is ever replaced.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// Converts only these columns, and fails if one cannot be used.
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns = Some(strings(names));
        self
    }

    /// Puts this number or category where a column lacks a value.
    pub fn fill(mut self, column: impl Into<String>, value: impl ToString) -> Self {
        self.fills.insert(column.into(), value.to_string());
        self
    }

    /// Puts this number where a column of numbers, with no fill of its own, lacks a value.
    pub fn default_fill(mut self, value: impl ToString) -> Self {
        self.default_fill = Some(value.to_string());
        self
    }

    /// Pads or cuts a column's lists to this length, with its fill or else 0. Adds the column
    /// `NAME_length`, which has each length before that.
    pub fn pad(mut self, column: impl Into<String>, length: usize) -> Self {
        self.pads.insert(column.into(), length);
        self
    }

    /// Leaves out a column of text with more distinct values than this. The default is 100,000.
    pub fn max_categories(mut self, count: usize) -> Self {
        self.max_categories = count;
        self
    }

    /// Keeps the codes of this converted folder, as a test set keeps a training set's.
    pub fn vocabularies(mut self, folder: impl AsRef<Path>) -> Self {
        self.vocabularies = Some(folder.as_ref().to_owned());
        self
    }

    /// CSV: the character between cells, instead of the one found.
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.delimiter = Some(delimiter);
        self
    }

    /// CSV: the decimal mark, `.` or `,`, instead of the one found.
    pub fn decimal(mut self, mark: char) -> Self {
        self.decimal = Some(mark);
        self
    }

    /// CSV: whether the table's first row names the columns.
    pub fn header(mut self, header: bool) -> Self {
        self.header = Some(header);
        self
    }

    /// CSV: how many rows the header has. The first names the columns, and the others, such as a
    /// row of units, are passed over.
    pub fn header_rows(mut self, rows: u64) -> Self {
        self.header_rows = Some(rows);
        self
    }

    /// CSV: whether a `"` at the start of a cell quotes it, or is text. Without this setting it
    /// quotes, but a quoted cell whose lines match the table's rows is refused.
    pub fn quotes(mut self, quotes: bool) -> Self {
        self.quotes = Some(quotes);
        self
    }

    /// CSV: how many lines come before the table.
    pub fn skip_lines(mut self, lines: u64) -> Self {
        self.skip_lines = Some(lines);
        self
    }

    /// CSV: the encoding, such as `windows-1252`, of a file that is not UTF-8.
    pub fn encoding(mut self, label: impl Into<String>) -> Self {
        self.encoding = Some(label.into());
        self
    }

    /// More words or numbers that stand for a missing value.
    pub fn missing(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.missing = strings(words);
        self
    }

    /// Columns to read as categories even where they hold numbers.
    pub fn categories(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.categories = strings(names);
        self
    }

    /// Images: scales each to cover this size, and keeps the centre. Without a size, all the
    /// images must have the same one.
    pub fn size(mut self, height: u32, width: u32) -> Self {
        self.size = Some((height, width));
        self
    }

    /// Images: stretches each to the size, so that nothing is cropped.
    pub fn stretch(mut self, stretch: bool) -> Self {
        self.stretch = stretch;
        self
    }

    /// Images: the columns of TFRecord, Arrow or Parquet that hold them encoded.
    pub fn images(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.images = strings(names);
        self
    }

    /// Images: keeps one channel of brightness instead of red, green and blue.
    pub fn gray(mut self, gray: bool) -> Self {
        self.gray = gray;
        self
    }

    /// Images: turns and mirrors each as its EXIF orientation says, instead of keeping it as stored.
    pub fn upright(mut self, upright: bool) -> Self {
        self.upright = upright;
        self
    }

    /// Images: leaves out and lists those that cannot be decoded, instead of failing.
    pub fn skip_damaged(mut self, skip: bool) -> Self {
        self.skip_damaged = skip;
        self
    }

    /// Images: how many threads decode. The default is one a core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Cancels on SIGINT and SIGTERM. The handlers stay for the life of the process, so this is
    /// only for the command.
    #[doc(hidden)]
    pub fn cancel_on_signals(mut self) -> Self {
        self.cancel_on_signals = true;
        self
    }

    /// Makes messages name the arguments of the Python package, instead of the command's flags.
    #[doc(hidden)]
    pub fn worded_for_python(mut self) -> Self {
        self.wording = Wording::Python;
        self
    }

    /// Each column that a setting names, after that setting.
    pub(crate) fn named_columns(&self) -> impl Iterator<Item = (&'static str, &String)> {
        (self.columns.iter().flatten().map(|name| ("columns", name)))
            .chain(self.fills.keys().map(|name| ("fill", name)))
            .chain(self.pads.keys().map(|name| ("pad", name)))
            .chain(self.images.iter().map(|name| ("images", name)))
            .chain(self.categories.iter().map(|name| ("categories", name)))
    }

    /// The padded column whose lengths have this name, if there is one.
    pub(crate) fn padded_by<'a>(&self, lengths: &'a str) -> Option<&'a str> {
        lengths.strip_suffix("_length").filter(|name| self.pads.contains_key(*name))
    }

    pub(crate) fn is_source_name(&self, name: &str) -> bool {
        self.sources.iter().any(|(given, _)| given.as_deref() == Some(name))
    }

    /// Converts. The output appears whole or not at all.
    pub fn run(&self) -> Result<Summary> {
        self.run_with(|_| ControlFlow::Continue(()))
    }

    /// Converts, and calls `progress` on this thread after each piece of work. If it breaks, the
    /// result is [`Error::Cancelled`](crate::Error::Cancelled).
    pub fn run_with(
        &self,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Summary> {
        crate::run::run(self, &mut progress)
    }
}
