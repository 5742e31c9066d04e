//! The list of formats.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::choose::{self, Format};
use super::{Request, arrays, idx, megatron, npy, shards, tokens};
use crate::source::{Heeded, Table};
use crate::store::{self, Blob, BlobReader};
use crate::{Error, Result};

/// Opens at least one file, as shards.
pub fn open(paths: &[PathBuf], request: &Request) -> Result<Table> {
    let (format, files) = open_files(paths, request)?;
    let each = |read: &dyn Fn(&BlobReader) -> Result<Vec<arrays::Array>>| {
        shards::table(&files, request, read)
    };
    let table = match format {
        Format::Npy => each(&|file| npy::arrays(file, 0..file.blob().len(), request.name, "")),
        Format::Idx => each(&|file| Ok(vec![idx::array(file, request.name)?])),
        Format::LlmC => each(&|file| Ok(vec![tokens::llm_c(file, request)?])),
        Format::Raw(dtype) => each(&|file| Ok(vec![tokens::raw(file, dtype, request)?])),
        Format::Megatron => megatron::open(&files, request),
        #[cfg(feature = "npz")]
        Format::Npz => each(&|file| super::npz::arrays(file, request)),
        #[cfg(feature = "safetensors")]
        Format::Safetensors => each(&super::safetensors::arrays),
        #[cfg(feature = "arrow")]
        Format::Arrow => super::arrow::open(&files, request),
        #[cfg(feature = "tfrecord")]
        Format::TfRecord => super::tfrecord::open(&files, request.options),
        #[cfg(feature = "webdataset")]
        Format::Tar => super::webdataset::open(&files, request.options),
        #[allow(unreachable_patterns)]
        left_out => Err(Error::file(
            files[0].path(),
            format!(
                "is {}, which this build leaves out; enable gpufeed's Cargo feature `formats`",
                left_out.name()
            ),
        )),
    };
    let heeded = Heeded {
        layout: matches!(format, Format::Raw(_)),
        gaps: matches!(format, Format::Arrow | Format::TfRecord | Format::Megatron | Format::Tar),
        words: format == Format::TfRecord,
    };
    Ok(Table { heeded, ..table? })
}

/// Opens the files, and checks that they are different ones of one format.
fn open_files(paths: &[PathBuf], request: &Request) -> Result<(Format, Vec<Arc<dyn Blob>>)> {
    let (mut format, mut files) = (None, Vec::<Arc<dyn Blob>>::new());
    let (mut seen, mut empty) = (HashMap::new(), Vec::new());
    for path in megatron::indexes_for(paths) {
        let file = match store::open(&path) {
            Err(error)
                if path.metadata().is_ok_and(|found| found.is_file() && found.len() == 0) =>
            {
                empty.push(error);
                continue;
            }
            // A path may go on into a file, to name an array of it.
            Err(Error::Io { cause, .. })
                if cause.kind() == io::ErrorKind::NotADirectory
                    && let Some(outer) = path.ancestors().find(|outer| outer.is_file()) =>
            {
                choose::format(&BlobReader::new(&store::open(outer)?)?, request)?;
                return Err(Error::io(&path)(cause));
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
        let own = choose::format(&BlobReader::new(&file)?, request)?;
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
        files.push(file);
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
