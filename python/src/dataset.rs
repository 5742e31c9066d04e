//! Opening data, and views of it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use gpufeed::{PackOptions, Per, Windows};
use numpy::{PyArray1, PyReadonlyArray1};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::error::{Result, for_python};
use crate::memory::{Bytes, Reader};
use crate::open::options;
use crate::settings::{Described, Settings, apply, described, field};
use crate::signals::{interruptibly, tell};

#[pyclass(frozen, module = "gpufeed._native")]
pub struct Dataset(pub gpufeed::Dataset);

/// A path or a glob, or else a list of shards.
#[derive(FromPyObject)]
enum Paths {
    One(PathBuf),
    Shards(Vec<PathBuf>),
}

type Flat<'py, T> = Bound<'py, PyArray1<T>>;

/// The shape, then mean, standard deviation, minimum and maximum, then the NaN counts.
type Figures = (Vec<usize>, [Vec<f64>; 4], Vec<u64>);

#[pymethods]
impl Dataset {
    #[staticmethod]
    fn open(
        py: Python<'_>,
        name: Option<&str>,
        paths: Paths,
        settings: Settings<'_>,
        progress: Option<Py<PyAny>>,
    ) -> Result<Self> {
        let interruption = Arc::new(Mutex::new(None));
        let noted = Arc::clone(&interruption);
        let options = options(&settings)?.for_part().progress(move |done, total| {
            tell(progress.as_ref(), done, total)
                .map_err(|error| *noted.lock() = Some(error))
                .is_ok()
        });
        let opened = interruptibly(py, || match (name, paths) {
            (None, Paths::One(path)) => options.open(path),
            (None, Paths::Shards(paths)) => options.open_files(paths),
            (Some(name), Paths::One(path)) => options.open_columns([(name, path)]),
            (Some(name), Paths::Shards(paths)) => options.open_shards(name, paths),
        });
        let interruption = interruption.lock().take();
        interruption.map_or(Ok(()), Err)?;
        Ok(Self(opened?))
    }

    #[staticmethod]
    fn from_bytes(column: Described, array: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self(gpufeed::Dataset::from_bytes(field(column)?, Bytes::of(array)?)?))
    }

    #[staticmethod]
    fn from_reader(
        column: Described,
        rows: u64,
        read: Py<PyAny>,
        chunk_rows: Option<u64>,
    ) -> Result<Self> {
        let reader = Reader { field: field(column)?, rows, chunk_rows, read };
        Ok(Self(gpufeed::Dataset::from_source(reader)?))
    }

    #[staticmethod]
    fn joined(first: &Self, others: Vec<PyRef<'_, Self>>) -> Result<Self> {
        Ok(Self(others.iter().try_fold(first.0.clone(), |all, next| all.join(next.0.clone()))?))
    }

    #[staticmethod]
    fn concat(parts: Vec<PyRef<'_, Self>>) -> Result<Self> {
        Ok(Self(gpufeed::Dataset::concat(parts.iter().map(|part| &part.0))?))
    }

    fn review(&self, settings: Settings<'_>) -> Result<Vec<String>> {
        Ok(options(&settings)?.review(&self.0)?.iter().map(|note| for_python(note)).collect())
    }

    fn rows(&self) -> u64 {
        self.0.len()
    }

    fn distinct_rows(&self) -> u64 {
        self.0.distinct_rows()
    }

    fn fields(&self) -> Vec<Described> {
        self.0.fields().map(described).collect()
    }

    fn encoded(&self) -> Vec<&str> {
        self.0.fields().filter(|field| field.is_encoded).map(|field| &*field.name).collect()
    }

    fn ragged(&self) -> Vec<&str> {
        self.0.fields().filter(|field| field.is_ragged).map(|field| &*field.name).collect()
    }

    fn column<'py>(&self, py: Python<'py>, name: &str) -> Result<Flat<'py, u8>> {
        Ok(PyArray1::from_vec(py, interruptibly(py, || self.0.column_bytes(name))?))
    }

    fn lists<'py>(&self, py: Python<'py>, name: &str) -> Result<(Flat<'py, u8>, Flat<'py, u64>)> {
        let (values, offsets) = interruptibly(py, || self.0.lists_bytes(name))?;
        Ok((PyArray1::from_vec(py, values), PyArray1::from_vec(py, offsets)))
    }

    fn lengths<'py>(&self, py: Python<'py>, name: &str) -> Result<Flat<'py, u32>> {
        Ok(PyArray1::from_vec(py, interruptibly(py, || self.0.lengths(name))?))
    }

    fn source_rows<'py>(
        &self,
        py: Python<'py>,
        rows: Option<PyReadonlyArray1<'py, u64>>,
    ) -> Result<Flat<'py, u64>> {
        let rows = match rows {
            Some(rows) => self.0.source_rows_of(rows.as_array().iter().copied()),
            None => py.detach(|| self.0.source_rows()),
        };
        Ok(PyArray1::from_vec(py, rows?))
    }

    /// `bits` has the first of its `len` values in the lowest bit of its first byte.
    fn filter(&self, py: Python<'_>, bits: &[u8], len: usize) -> Result<Self> {
        let mask = bits.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
        Ok(Self(py.detach(|| self.0.filter(mask.take(len)))?))
    }

    fn take(&self, rows: PyReadonlyArray1<'_, u64>) -> Result<Self> {
        Ok(Self(self.0.take(rows.as_array().iter().copied())?))
    }

    fn as_opened(&self) -> Self {
        Self(self.0.as_opened())
    }

    fn file_names(&self, py: Python<'_>, rows: Vec<u64>) -> Result<Vec<OsString>> {
        let names = interruptibly(py, || self.0.file_names(rows))?;
        Ok(names.into_iter().map(PathBuf::into_os_string).collect())
    }

    fn skipped(&self) -> Vec<(&str, String)> {
        self.0.skipped().map(|(name, problem)| (name, for_python(problem))).collect()
    }

    fn vocabulary(&self, column: &str) -> Option<Vec<Option<&String>>> {
        let (words, missing) = (self.0.vocabulary(column)?, self.0.missing_code(column));
        Some(
            words
                .iter()
                .zip(0..)
                .map(|(word, code)| (Some(code) != missing).then_some(word))
                .collect(),
        )
    }

    fn select(&self, names: Vec<String>) -> Result<Self> {
        Ok(Self(self.0.select(names)?))
    }

    fn stack(&self, settings: Settings<'_>) -> Result<Self> {
        let (name, columns): (String, Vec<String>) =
            (settings.need("name")?, settings.need("columns")?);
        Ok(Self(self.0.stack(&name, columns)?))
    }

    fn slice(&self, settings: Settings<'_>) -> Result<Self> {
        Ok(Self(self.0.slice(settings.need::<u64>("start")?..settings.need("stop")?)?))
    }

    fn split(&self, settings: Settings<'_>, validation: bool) -> Result<Self> {
        let (fraction, seed) = (settings.need("fraction")?, settings.need("seed")?);
        let block_rows = settings.get("block_rows")?;
        let (training, held_out) = match settings.get("gap")? {
            Some(true) => self.0.split_apart(fraction, seed, block_rows)?,
            _ => self.0.split_blocks(fraction, seed, block_rows.unwrap_or(1))?,
        };
        Ok(Self(if validation { held_out } else { training }))
    }

    fn has_overlaps(&self) -> bool {
        self.0.has_overlaps()
    }

    fn apart_from(&self, py: Python<'_>, other: &Self) -> Result<Self> {
        Ok(Self(py.detach(|| self.0.apart_from(&other.0))?))
    }

    fn windows(
        &self,
        py: Python<'_>,
        columns: Vec<Settings<'_>>,
        settings: Settings<'_>,
    ) -> Result<Self> {
        let column = |it: &Settings<'_>| -> Result<(String, String, _)> {
            Ok((it.need("name")?, it.need("column")?, it.need("start")?..it.need("stop")?))
        };
        let mut windows = Windows::new(columns.iter().map(column).collect::<Result<Vec<_>>>()?);
        apply!(windows, settings.get: stride, groups as String);
        Ok(Self(interruptibly(py, || self.0.windows(&windows))?))
    }

    fn pack(&self, py: Python<'_>, column: &str, settings: Settings<'_>) -> Result<Self> {
        let mut options = PackOptions::new(settings.need("length")?);
        apply!(options, settings.get: pad, cu_seq_lens);
        apply!(options, settings.word: long);
        Ok(Self(interruptibly(py, || self.0.pack(column, options))?))
    }

    /// The counts as JSON.
    fn packing(&self) -> Option<String> {
        let counts = self.0.packing()?;
        let mut json = serde_json::json!(counts);
        json["fill"] = counts.fill().into();
        Some(json.to_string())
    }

    fn documents(&self, settings: Settings<'_>) -> Result<Vec<(u64, u32, u32)>> {
        let pieces = self.0.documents(settings.need("row")?)?.into_iter();
        Ok(pieces.map(|(row, tokens)| (row, tokens.start, tokens.end)).collect())
    }

    fn stats(&self, py: Python<'_>, column: &str, settings: Settings<'_>) -> Result<Figures> {
        let per = match settings.get("axis")? {
            Some(axis) => Per::Axis(axis),
            None if settings.need("pooled")? => Per::Column,
            None => Per::Feature,
        };
        let progress = settings.get::<Py<PyAny>>("progress")?;
        let report = |done| tell(progress.as_ref(), done, self.0.distinct_rows());
        let stats = py.detach(|| self.0.stats_with(&[(column, per)], report))?.swap_remove(0);
        Ok((stats.shape, [stats.mean, stats.std, stats.min, stats.max], stats.nan_count))
    }
}
