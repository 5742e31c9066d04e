//! The file formats that are read in place.

mod arrays;
#[cfg(feature = "arrow")]
mod arrow;
mod idx;
mod megatron;
mod npy;
#[cfg(feature = "npz")]
mod npz;
#[cfg(feature = "safetensors")]
mod safetensors;
mod sniff;
#[cfg(feature = "tfrecord")]
mod tfrecord;
pub mod tokens;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use sniff::Format;

use super::paths::convert_advice;
use super::table::Table;
use super::{MappedFile, OpenOptions};
use crate::{Error, Result};

/// The most columns that a file may have.
const MAX_COLUMNS: usize = 1 << 16;

pub struct Request<'a> {
    pub options: &'a OpenOptions,
    /// For the column of a file that names none.
    pub name: &'a str,
    /// Whether the user asked for a column of that name.
    pub is_named: bool,
    /// The paths or the glob, as the user gave them.
    pub typed: &'a [PathBuf],
    advice: OnceCell<String>,
}

impl<'a> Request<'a> {
    pub fn new(
        options: &'a OpenOptions,
        name: &'a str,
        is_named: bool,
        typed: &'a [PathBuf],
    ) -> Self {
        Self { options, name, is_named, typed, advice: OnceCell::new() }
    }

    fn convert_advice(&self) -> &str {
        self.advice.get_or_init(|| convert_advice(self.typed))
    }
}

/// Opens at least one file, as shards.
pub fn open(paths: &[PathBuf], request: &Request) -> Result<Table> {
    let (format, files) = shards(paths, request)?;
    let each = |read: &dyn Fn(&Arc<MappedFile>) -> Result<Vec<arrays::Array>>| {
        arrays::table(&files, request, read)
    };
    match format {
        Format::Npy => each(&|file| npy::arrays(file, 0..file.bytes().len(), request.name, "")),
        Format::Idx => each(&|file| Ok(vec![idx::array(file, request.name)?])),
        Format::LlmC => each(&|file| Ok(vec![tokens::llm_c(file, request)?])),
        Format::Raw(dtype) => each(&|file| Ok(vec![tokens::raw(file, dtype, request)?])),
        Format::Megatron => megatron::open(&files, request),
        #[cfg(feature = "npz")]
        Format::Npz => each(&|file| npz::arrays(file, request)),
        #[cfg(feature = "safetensors")]
        Format::Safetensors => each(&safetensors::arrays),
        #[cfg(feature = "arrow")]
        Format::Arrow => arrow::open(&files, request),
        #[cfg(feature = "tfrecord")]
        Format::TfRecord => tfrecord::open(&files, request.options),
        #[allow(unreachable_patterns)]
        left_out => Err(Error::file(
            files[0].path(),
            format!(
                "is {}, which this build leaves out; enable gpufeed's Cargo feature `formats`",
                left_out.name()
            ),
        )),
    }
}

/// Maps the files, and checks that they are different ones of one format.
fn shards(paths: &[PathBuf], request: &Request) -> Result<(Format, Vec<Arc<MappedFile>>)> {
    let (mut format, mut files) = (None, Vec::<Arc<MappedFile>>::new());
    let (mut seen, mut empty) = (HashMap::new(), Vec::new());
    for path in megatron::indexes_for(paths) {
        let file = match MappedFile::open(&path) {
            Err(error)
                if path.metadata().is_ok_and(|found| found.is_file() && found.len() == 0) =>
            {
                empty.push(error);
                continue;
            }
            other => other?,
        };
        if let Some(twin) = seen.insert(file.identity(), path.clone()) {
            let problem = format!(
                "is the same file as {}, so its rows would come twice; list it once",
                twin.display()
            );
            return Err(Error::file(&path, problem));
        }
        let own = sniff::format(&file, request)?;
        file.release_all();
        let first = *format.get_or_insert(own);
        if own != first {
            let problem = format!(
                "is {}, but {} is {}; shards must have one format, so narrow the glob",
                own.name(),
                files[0].path().display(),
                first.name()
            );
            return Err(Error::file(&path, problem));
        }
        files.push(Arc::new(file));
    }
    match format {
        // A TFRecord writer that is given no records leaves an empty file.
        Some(format) if format == Format::TfRecord || empty.is_empty() => {
            empty.iter().for_each(|error| log::warn!("left out: {error}"));
            Ok((format, files))
        }
        _ => Err(empty.swap_remove(0)),
    }
}

fn too_many_columns(file: &MappedFile) -> Error {
    let problem = format!(
        "has over {MAX_COLUMNS} columns, which is the limit; save neighbouring values as one array"
    );
    Error::file(file.path(), problem)
}

/// The error for a file that contradicts its format.
fn damaged(file: &MappedFile, what: impl std::fmt::Display) -> Error {
    Error::file(
        file.path(),
        format!("is damaged or truncated: {what}; write or copy the file again"),
    )
}

/// The cause and the cure for a column whose rows have from `least` to `most` values.
fn varying(least: u64, most: u64) -> String {
    format!("has rows of {least} to {most} values; give it a `pad` length to pad or cut them to")
}

/// The cure for a column with gaps.
#[cfg(any(feature = "arrow", feature = "tfrecord"))]
const FILL_ADVICE: &str = "give it a `fill` value to put in their place";
