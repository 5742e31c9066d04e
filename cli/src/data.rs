//! DATA arguments (a path, a glob, or NAME=PATH), and the flags that say how to open them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::OnceLock;

use anyhow::Context;
use gpufeed::internal::{Number, plain};
use gpufeed::{DType, Dataset, Error, Field, OpenOptions, Result};
use indicatif::ProgressBar;

use crate::flags::with_flags;
use crate::output::progress;

/// How many of the columns that were left out are described.
const SHOWN: usize = 10;

#[derive(clap::Args)]
#[group(requires = "data")]
pub struct Data {
    /// A path or an address such as s3://bucket/key, a quoted glob or range such as 'x-{00..15}.npy', or NAME=PATH
    #[arg(id = "data", value_name = "DATA")]
    arguments: Vec<PathBuf>,
    /// The element type of files with no header, such as uint16 for nanoGPT's tokens
    #[arg(long, value_name = "TYPE", help_heading = "Files")]
    dtype: Option<DType>,
    /// The shape of a row in files with no header, such as 28,28
    #[arg(
        long,
        value_delimiter = ',',
        requires = "dtype",
        value_name = "AXES",
        help_heading = "Files"
    )]
    shape: Vec<usize>,
    /// Cut tokens into inputs and targets of this length
    #[arg(long, value_name = "TOKENS", help_heading = "Files")]
    seq_len: Option<usize>,
    /// Open only these columns
    #[arg(long, value_delimiter = ',', value_name = "NAMES", help_heading = "Files")]
    columns: Vec<String>,
    /// Declare a column, such as image=uint8[28,28]. Only declared columns are opened
    #[arg(long, value_parser = field, value_name = "NAME=TYPE[AXES]", help_heading = "Files")]
    schema: Vec<Field>,
    /// The value of what is missing or null, in one column or in all
    #[arg(long, value_parser = for_column::<Number>, allow_hyphen_values = true, value_name = "[NAME=]VALUE", help_heading = "Files")]
    fill: Vec<(Option<String>, Number)>,
    /// Pad or cut rows to a length, in one column or in all that vary
    #[arg(long, value_parser = for_column::<usize>, value_name = "[NAME=]LENGTH", help_heading = "Files")]
    pad: Vec<(Option<String>, usize)>,
    /// Read these Parquet, Arrow, TFRecord or Megatron columns as lists of any length
    #[arg(long, value_delimiter = ',', value_name = "NAMES", help_heading = "Files")]
    ragged: Vec<String>,
    /// Pack the documents of the first ragged column into rows of this length
    #[arg(long, requires = "ragged", value_name = "TOKENS", help_heading = "Files")]
    pack: Option<u32>,
    /// Read these Parquet, TFRecord or Arrow columns as encoded images
    #[arg(long, value_delimiter = ',', value_name = "NAMES", help_heading = "Files")]
    images: Vec<String>,
    /// Turn encoded images as their EXIF tags say
    #[arg(long, help_heading = "Files")]
    upright: bool,
    /// Read strings in Parquet or TFRecord, or a folder's classes, as their line numbers in a file, from 0
    #[arg(long, value_parser = pair, value_name = "NAME=FILE", help_heading = "Files")]
    vocabulary: Vec<(String, String)>,
    /// Make one column of several, whose names may have one *, such as 'x=age,feature_*'
    #[arg(long, value_parser = pair, value_name = "NAME=NAMES", help_heading = "Files")]
    stack: Vec<(String, String)>,
    /// Where indexes of TFRecord and tar files are kept [default: $GPUFEED_INDEX_DIR, or ~/.cache/gpufeed/index]
    #[arg(long, value_name = "FOLDER", help_heading = "Files")]
    index_folder: Option<PathBuf>,
    /// A setting for addresses, such as endpoint=URL or anon=true. Other users can see a command's words, so give keys in the usual variables
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Files")]
    storage_option: Vec<String>,
}

impl Data {
    pub fn is_empty(&self) -> bool {
        self.arguments.is_empty()
    }

    /// Opens each argument, and puts their columns side by side.
    pub fn open(&self) -> Result<Dataset> {
        let paths = self.arguments.iter().map(|argument| match named(argument) {
            Some((name, path)) => (Some(name), path),
            None => (None, argument.clone()),
        });
        let options = self.options()?;
        let mut data = options.open_together(paths)?;
        for note in options.review(&data)? {
            eprintln!("warning: {}", with_flags::<Self>(&note));
        }
        if let Some(length) = self.pack {
            data = data.pack(&self.ragged[0], length).map_err(|error| match error {
                Error::Setting { name: "length", problem, .. } => {
                    Error::Data(format!("--pack: {problem}"))
                }
                other => other,
            })?;
        }
        for (name, problem) in data.skipped().take(SHOWN) {
            let problem = with_flags::<Self>(&plain(problem));
            match problem.strip_prefix("was left out by --pack") {
                Some(cause) => eprintln!("note: --pack left out {name:?}{cause}"),
                None => eprintln!("note: left out {name:?}, which {problem}"),
            }
        }
        if let more @ 1.. = data.skipped().skip(SHOWN).count() {
            eprintln!("note: left out {more} more columns");
        }
        for (name, pattern) in &self.stack {
            let mut members = Vec::new();
            for pattern in pattern.split(',') {
                let Some((start, end)) = pattern.split_once('*') else {
                    members.push(pattern);
                    continue;
                };
                let fits =
                    |name: &&str| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end));
                // A column that was left out matches too, and so is an error and not a gap.
                let names = data.fields().map(|field| &*field.name);
                let matches: Vec<_> =
                    names.chain(data.skipped_here().map(|(name, _)| name)).filter(fits).collect();
                // What matches nothing is taken for a name, so that the error lists the columns.
                members.extend(if matches.is_empty() { vec![pattern] } else { matches });
            }
            data = data.stack(name, members)?;
        }
        Ok(data)
    }

    fn options(&self) -> Result<OpenOptions> {
        let bar = OnceLock::<ProgressBar>::new();
        let mut options = Dataset::options()
            .schema(self.schema.clone())
            .shape(&*self.shape)
            .ragged(&self.ragged)
            .images(&self.images)
            .upright(self.upright)
            .progress(move |done, total| {
                bar.get_or_init(|| progress("indexing", total)).set_position(done);
                true
            });
        options = self.dtype.into_iter().fold(options, OpenOptions::dtype);
        options = self.seq_len.into_iter().fold(options, OpenOptions::seq_len);
        options = self.index_folder.iter().fold(options, OpenOptions::index_folder);
        for setting in &self.storage_option {
            // clap would repeat a value that it refuses, and this one may be a secret.
            let refusal =
                || Error::Data("--storage-option takes KEY=VALUE, and one has no `=`".into());
            options = options.storage_options([setting.split_once('=').ok_or_else(refusal)?]);
        }
        if !self.columns.is_empty() {
            options = options.columns(&self.columns);
        }
        options = self
            .fill
            .iter()
            .cloned()
            .fold(options, |all, (name, value)| all.fill_number(name, value));
        options = self.pad.iter().fold(options, |options, (name, length)| match name {
            Some(name) => options.pad(name, *length),
            None => options.default_pad(*length),
        });
        self.vocabulary.iter().try_fold(options, |options, (name, path)| {
            let words = std::fs::read_to_string(path).map_err(|cause| {
                Error::Data(format!(
                    "{path}: {cause}; --vocabulary takes a UTF-8 file with a word on each line"
                ))
            })?;
            Ok(options.vocabulary(name, words.trim_start_matches('\u{feff}').lines()))
        })
    }
}

fn pair(text: &str) -> anyhow::Result<(String, String)> {
    let (name, value) = text.split_once('=').context("it must begin with a name and `=`")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn for_column<T: FromStr<Err: Into<anyhow::Error>>>(
    text: &str,
) -> anyhow::Result<(Option<String>, T)> {
    let (name, value) =
        text.rsplit_once('=').map_or((None, text), |(name, value)| (Some(name.to_owned()), value));
    Ok((name, value.parse().map_err(Into::into)?))
}

fn field(text: &str) -> anyhow::Result<Field> {
    let (name, kind) = pair(text)?;
    let (dtype, axes) = kind.trim_end_matches(']').split_once('[').unwrap_or((&kind, ""));
    let shape: Result<Vec<usize>, _> =
        axes.split_terminator(',').map(|axis| axis.trim().parse()).collect();
    Ok(Field::new(name, dtype.parse()?, shape?))
}

/// Splits NAME=PATH. A path such as `year=2024/x.npy` is left whole if its first part exists.
pub fn named(argument: &Path) -> Option<(&str, PathBuf)> {
    let bytes = argument.as_os_str().as_bytes();
    let (name, path) = bytes.split_at(bytes.iter().position(|&byte| byte == b'=')?);
    let name = str::from_utf8(name).ok().filter(|name| !name.is_empty() && !name.contains('/'))?;
    if Path::new(argument.components().next()?.as_os_str()).exists() {
        return None;
    }
    // Not every shell expands a tilde after `=`.
    let path = Path::new(OsStr::from_bytes(&path[1..]));
    let at_home =
        path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    Some((name, at_home.unwrap_or_else(|| path.to_owned())))
}
