//! Conversions, judged by what the loader reads from their folders.

#[allow(dead_code)]
#[path = "../../../tests/formats/archive.rs"]
mod archive;
mod csv;
mod damage;
mod encoded;
mod images;
mod kinds;
mod lines;
mod output;
mod packed;
#[path = "../../../tests/formats/writer.rs"]
mod records;
mod settings;
mod shards;
mod tables;

use std::path::{Path, PathBuf};

use arrow_array::{ArrayRef, RecordBatch};
use gpufeed::{Dataset, Device, Loader, Scalar};
use gpufeed_convert::{ColumnSummary, Converter, Result, Summary};
use parquet::arrow::ArrowWriter;
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn values<T: Scalar>(folder: &Path, name: &str) -> Vec<T> {
    let data = Dataset::open(folder).unwrap();
    let mut loader = Loader::builder(&data, 4096).device(Device::Cpu).build().unwrap();
    (&mut loader).into_iter().flat_map(|batch| batch.unwrap()[name].to_vec().unwrap()).collect()
}

/// A folder for sources, and for the output `out`.
struct Bench(TempDir);

impl Bench {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    fn parquet<const N: usize>(&self, name: &str, columns: [(&str, ArrayRef); N]) -> PathBuf {
        let batch = RecordBatch::try_from_iter_with_nullable(
            columns.map(|(name, array)| (name, array, true)),
        )
        .unwrap();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        self.write(name, writer.into_inner().unwrap())
    }

    fn converter(&self) -> Converter {
        Converter::new(self.path("out")).overwrite(true)
    }

    fn fixture(&self, name: &str) -> Converter {
        self.converter().source(fixture(name))
    }

    fn csv(&self, text: impl AsRef<[u8]>) -> Converter {
        self.converter().source(self.write("table.csv", text))
    }

    fn values<T: Scalar>(&self, name: &str) -> Vec<T> {
        values(&self.path("out"), name)
    }

    /// A column of float64 as text, in which NaN equals NaN.
    fn text(&self, name: &str) -> String {
        format!("{:?}", self.values::<f64>(name))
    }

    /// A column of categories, decoded. A missing value is `-`.
    fn words(&self, name: &str) -> Vec<String> {
        let summary = Summary::read(self.path("out")).unwrap();
        let words = column(&summary, name).read_vocabulary(self.path("out")).unwrap();
        let word = |code: i64| words[code as usize].clone().unwrap_or("-".into());
        self.values(name).into_iter().map(word).collect()
    }

    fn entries(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Checks the columns that most fixtures share.
    #[track_caller]
    fn assert_plain(&self) {
        assert_eq!(self.values::<i64>("n"), [0, 1, 2, 3, 4, 5]);
        assert_eq!(self.values::<i64>("colour"), [2, 1, 0, 2, 1, 0]);
        assert_eq!(self.words("colour")[..3], ["red", "green", "blue"]);
    }
}

fn column<'a>(summary: &'a Summary, name: &str) -> &'a ColumnSummary {
    let found = summary.columns.iter().find(|column| column.name == name);
    found.unwrap_or_else(|| panic!("no {name} in {summary:?}"))
}

#[track_caller]
fn assert_left_out(summary: &Summary, name: &str, words: &str) {
    let mut left_out = summary.left_out.iter();
    assert!(left_out.any(|left| left.name == name && left.reason.contains(words)), "{summary:?}");
}

#[track_caller]
fn assert_refused(outcome: Result<Summary>, words: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}
