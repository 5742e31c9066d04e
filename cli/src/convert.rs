//! `gpufeed convert`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use gpufeed::Field;
use gpufeed::internal::plain;
use gpufeed_convert::{ColumnSummary, Converter, Error, Summary};

use crate::data::named;
use crate::flags::given;
use crate::output::{Output, count, labelled, progress, size};

pub const EXAMPLES: &str = "\
Examples:
  gpufeed convert 'train-*.parquet' -o train
  gpufeed convert test.csv -o test --fill age=-1 --vocabularies train
  gpufeed convert x=images-idx3-ubyte.gz y=labels-idx1-ubyte.gz -o mnist
  gpufeed convert photos/train -o photos-train --size 224";

/// The text shows this many lines of each kind. The JSON has them all.
const SHOWN: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// Files, quoted globs or folders, whose rows follow one another; NAME=PATH puts a column beside them
    #[arg(required = true, value_name = "SRC")]
    sources: Vec<PathBuf>,
    /// The folder to make
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace DIR if an earlier conversion made it
    #[arg(long)]
    overwrite: bool,
    /// Convert only these columns, and fail if one cannot be used
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    columns: Option<Vec<String>>,
    /// What stands for a missing value, in one column or in all columns of numbers
    #[arg(long, value_name = "[COLUMN=]VALUE", allow_negative_numbers = true, value_parser = fill)]
    fill: Vec<(Option<String>, String)>,
    /// Pad or cut a column's lists to one length, and add the column COLUMN_length
    #[arg(long, value_name = "COLUMN=LENGTH", value_parser = pad)]
    pad: Vec<(String, usize)>,
    /// Another word or number that stands for a missing value
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Read these columns as categories, even where they hold numbers
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    categories: Vec<String>,
    /// Leave out text with more distinct values than this [default: 100000]
    #[arg(long, value_name = "COUNT")]
    max_categories: Option<usize>,
    /// Keep the codes of this converted folder, as a test set keeps a training set's
    #[arg(long, value_name = "DIR")]
    vocabularies: Option<PathBuf>,
    #[command(flatten)]
    csv: Csv,
    #[command(flatten)]
    images: Images,
}

#[derive(clap::Args)]
#[command(next_help_heading = "CSV")]
struct Csv {
    /// The character between cells, or `tab` [default: found in the file]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<char>,
    /// The decimal mark [default: found in the file]
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    decimal: Option<String>,
    /// Whether the table's first row names the columns [default: found in the file]
    #[arg(long, value_name = "BOOL")]
    header: Option<bool>,
    /// The rows of the header, of which all but the first, such as units, are passed over
    #[arg(long, value_name = "COUNT")]
    header_rows: Option<u64>,
    /// Whether a " at the start of a cell quotes it [default: yes, but stop where that seems to swallow rows]
    #[arg(long, value_name = "BOOL")]
    quotes: Option<bool>,
    /// The lines above the table [default: found in the file]
    #[arg(long, value_name = "COUNT")]
    skip_lines: Option<u64>,
    /// The encoding of a file that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Images")]
struct Images {
    /// The columns of TFRecord, Arrow or Parquet that hold encoded images
    #[arg(long = "images", value_delimiter = ',', value_name = "NAMES")]
    image_columns: Vec<String>,
    /// Scale each image to cover this size and keep the centre: 224, or HEIGHTxWIDTH
    #[arg(long, value_parser = image_size)]
    size: Option<(u32, u32)>,
    /// Stretch to the size instead of cropping
    #[arg(long, requires = "size")]
    stretch: bool,
    /// Keep one channel of brightness
    #[arg(long)]
    gray: bool,
    /// Turn each image as its EXIF orientation says
    #[arg(long)]
    upright: bool,
    /// Leave out and list the images that cannot be decoded
    #[arg(long)]
    skip_damaged: bool,
    /// Threads that decode [default: one a core]
    #[arg(long, value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Option<usize>,
}

fn fill(text: &str) -> Result<(Option<String>, String), &'static str> {
    match text.rsplit_once('=') {
        Some((column, value)) => Ok((Some(column.into()), value.into())),
        None if text.parse::<f64>().is_ok() => Ok((None, text.into())),
        None => Err("give a number, or COLUMN=VALUE"),
    }
}

fn pad(text: &str) -> Result<(String, usize), &'static str> {
    let parsed =
        text.rsplit_once('=').and_then(|(name, len)| Some((name.into(), len.parse().ok()?)));
    parsed.filter(|&(_, length)| length > 0).ok_or("give a column and a length, as tokens=512")
}

fn delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | r"\t" => Ok('\t'),
        _ => text.parse().ok().filter(char::is_ascii).ok_or("give one ASCII character, or `tab`"),
    }
}

fn image_size(text: &str) -> Result<(u32, u32), &'static str> {
    let (height, width) = text.split_once('x').unwrap_or((text, text));
    let side = |side: &str| side.parse().ok().filter(|side| (1..=8192).contains(side));
    side(height).zip(side(width)).ok_or("give 1 to 8192 pixels, as 224 or 480x640")
}

impl Args {
    fn converter(&self) -> Converter {
        let Self { csv, images, .. } = self;
        let mut all = Converter::new(&self.output)
            .cancel_on_signals()
            .overwrite(self.overwrite)
            .missing(&self.missing)
            .categories(&self.categories)
            .images(&images.image_columns)
            .stretch(images.stretch)
            .gray(images.gray)
            .upright(images.upright)
            .skip_damaged(images.skip_damaged);
        let mut sources = self.sources.clone();
        // A shell expands a glob alphabetically, which puts part-10 before part-2.
        if sources.is_sorted() && sources.iter().all(|source| source.exists()) {
            sources.sort_by(|a, b| gpufeed::internal::natural_order(a, b));
        }
        all = given(all, &sources, |all, source| match named(source) {
            Some((name, path)) => all.named_source(name, path),
            None => all.source(source),
        });
        all = given(all, &self.fill, |all, (column, value)| match column {
            Some(column) => all.fill(column, value),
            None => all.default_fill(value),
        });
        all = given(all, &self.pad, |all, (column, length)| all.pad(column, *length));
        all = given(all, &self.columns, Converter::columns);
        all = given(all, self.max_categories, Converter::max_categories);
        all = given(all, &self.vocabularies, Converter::vocabularies);
        all = given(all, csv.delimiter, Converter::delimiter);
        all = given(all, csv.decimal.iter().flat_map(|mark| mark.chars()), Converter::decimal);
        all = given(all, csv.header, Converter::header);
        all = given(all, csv.header_rows, Converter::header_rows);
        all = given(all, csv.quotes, Converter::quotes);
        all = given(all, csv.skip_lines, Converter::skip_lines);
        all = given(all, &csv.encoding, Converter::encoding);
        all = given(all, images.size, |all, (height, width)| all.size(height, width));
        given(all, images.threads, Converter::threads)
    }
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    let bar = progress("Converting", 1);
    let summary = args.converter().run_with(|progress| {
        bar.set_length(progress.total_bytes);
        bar.set_position(progress.done_bytes);
        ControlFlow::Continue(())
    });
    drop(bar);
    let summary = summary.map_err(|mut error| {
        if let Error::Setting { name, .. } = &mut error {
            *name = format!("--{}", name.replace('_', "-")).leak();
        }
        error
    })?;
    output.result(&summary, || text(&args.output, &summary))?;
    let left_out = summary.left_out.iter().map(|left| format!("{:?} {}", left.name, left.reason));
    for (label, warning) in some("left out:", left_out) {
        eprintln!("{label} {warning}");
    }
    Ok(())
}

fn text(folder: &Path, summary: &Summary) -> String {
    let head = [
        ("folder", format!("{} ({})", plain(folder.display()), size(summary.bytes))),
        ("rows", count(summary.rows)),
    ];
    let columns = some("column", summary.columns.iter().map(describe));
    labelled(head.into_iter().chain(columns).chain(some("note", summary.notes.iter().cloned())))
}

/// The first of these lines, each with the label, and how many follow.
fn some(
    label: &str,
    lines: impl ExactSizeIterator<Item = String>,
) -> impl Iterator<Item = (&str, String)> {
    let more = lines.len().saturating_sub(SHOWN);
    let more = (more > 0).then(|| format!("and {more} more, which gpufeed.json lists"));
    lines.take(SHOWN).chain(more).map(move |line| (label, plain(line)))
}

fn describe(column: &ColumnSummary) -> String {
    let field = Field::new(&column.name, column.dtype, &column.shape[..]);
    let renamed = column.name != column.source_name;
    let fill = column.fill.as_deref().unwrap_or("a category of their own");
    let facts = [
        Some(field.to_string()),
        renamed.then(|| format!("from {:?}", column.source_name)),
        column.meaning.clone(),
        (column.categories.zip(column.vocabulary.as_ref()))
            .map(|(categories, file)| format!("codes for the {categories} categories in {file}")),
        (column.missing > 0).then(|| format!("{} missing, as {fill}", count(column.missing))),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
