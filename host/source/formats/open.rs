//! Opening files as the shards of one dataset, once they have been found to have one format.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::choose::{self, Recognised};
use super::format::Format;
use super::list::{PARQUET, TFRECORD};
use super::{Request, megatron};
use crate::source::Table;
use crate::store::{self, Blob};
use crate::{Error, Result};

/// Opens at least one file, as shards.
pub fn open(paths: &[PathBuf], request: &Request) -> Result<Table> {
    let (format, files) = open_files(paths, request)?;
    format.open(&files, request)
}

/// Opens an Arrow stream that is no file.
#[cfg(feature = "arrow")]
pub fn open_arrow(stream: Arc<dyn Blob>, request: &Request) -> Result<Table> {
    super::list::ARROW.open(&[stream], request)
}

/// A shard's format and bytes, or for an empty file the error that only some formats forgive.
type Sniffed = Result<Recognised>;

/// Opens one shard and finds its format. If `is_parquet`, the first shard is a remote Parquet file, and
/// the others that end in .parquet are taken to be Parquet too.
fn sniff(path: &Path, is_parquet: bool, request: &Request) -> Result<Sniffed> {
    let places = &request.options.places;
    let file = match places.open(path) {
        Err(error @ Error::File { .. }) if matches!(places.file_len(path), Ok(Some(0))) => {
            return Ok(Err(error));
        }
        // A path may go on into a file, to name an array of it.
        Err(Error::Io { cause, .. })
            if cause.kind() == io::ErrorKind::NotADirectory
                && let Some(outer) = path.ancestors().find(|outer| outer.is_file()) =>
        {
            choose::shard(&store::open(outer)?, request)?;
            return Err(Error::io(path)(cause));
        }
        other => other?,
    };
    // Its footer is about to be read, and shows the same without one more request.
    if is_parquet && has_parquet_ending(path) {
        return Ok(Ok((&PARQUET, file)));
    }
    choose::shard(&file, request).map(Ok)
}

fn has_parquet_ending(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "parquet")
}

/// Opens the files, and checks that they are different ones of one format.
fn open_files(
    paths: &[PathBuf],
    request: &Request,
) -> Result<(&'static Format, Vec<Arc<dyn Blob>>)> {
    let places = &request.options.places;
    let paths = megatron::indexes_for(paths, places)?;
    let is_parquet = places.is_remote(&paths[0])
        && has_parquet_ending(&paths[0])
        && sniff(&paths[0], false, request)?.is_ok_and(|(format, _)| *format == PARQUET);
    let (mut format, mut files) = (None, Vec::<Arc<dyn Blob>>::new());
    let (mut seen, mut empty) = (HashMap::new(), Vec::new());
    let all = places.each(&paths, |path| sniff(path, is_parquet, request))?;
    for (path, sniffed) in paths.iter().zip(all) {
        let Ok((own, file)) = sniffed.map_err(|error| empty.push(error)) else { continue };
        if let Some(twin) = seen.insert(file.stored().identity(), path) {
            let problem = format!(
                "is the same file as {}, so its rows would come twice; list it once",
                twin.display()
            );
            return Err(Error::file(path, problem));
        }
        let first = *format.get_or_insert(own);
        if own != first {
            let problem = format!(
                "is {}, but {} is {}; shards must have one format, so narrow the glob",
                own.name,
                files[0].path().display(),
                first.name
            );
            return Err(Error::file(path, problem));
        }
        files.push(file);
    }
    match format {
        // A TFRecord writer that is given no records leaves an empty file.
        Some(format) if *format == TFRECORD || empty.is_empty() => {
            empty.iter().for_each(|error| log::warn!("left out: {error}"));
            Ok((format, files))
        }
        _ => Err(empty.swap_remove(0)),
    }
}

#[cfg(all(test, feature = "arrow", feature = "tfrecord"))]
mod tests {
    use super::*;
    use crate::source::OpenOptions;
    use crate::store::{Input, Manner};

    #[test]
    fn a_part_of_a_ragged_row_is_that_part_of_the_whole_and_lies_where_it_was_located() {
        let folder = tempfile::tempdir().unwrap();
        for (file, name, is_in_place, origin) in [
            ("whole.arrow", "frames", true, "row 6"),
            ("whole.arrow", "odd", false, "row 6"),
            ("shard-0.tfrecord", "ids", false, "record 6"),
            ("documents.idx", "ids", true, "row 6"),
            ("sentences.idx", "ids", true, "row 6"),
        ] {
            let options = OpenOptions::default().ragged([name]).index_folder(folder.path());
            let paths =
                [format!("{}/tests/fixtures/formats/ragged/{file}", env!("CARGO_MANIFEST_DIR"))
                    .into()];
            let table = open(&paths, &Request::new(&options, name, true, &paths)).unwrap();
            let column = table.columns.iter().find(|it| it.field.name == name).unwrap();
            let ((segment, rows), size) = (column.segments.find(6), column.field.row_bytes());
            let (row, input) = (6 - rows.start, &mut Input::opening(column.segments.blobs()));
            assert_eq!(segment.origin(row, input).unwrap().unwrap().place.unwrap(), origin);
            let mut located = Vec::new();
            let mut note = |blob: &Arc<dyn Blob>, at: std::ops::Range<usize>| {
                located.push(blob.mapping().unwrap()[at].as_ptr_range())
            };
            segment.locate(row..row + 1, input, &mut note).unwrap();

            let mut read = |within, manner| {
                let mut calls = Vec::new();
                input.manner = manner;
                let each = &mut |bytes: &[u8]| calls.push((bytes.to_vec(), bytes.as_ptr_range()));
                segment.items(row, within, input, each).unwrap();
                assert_eq!(calls.len(), 1);
                calls.swap_remove(0)
            };
            let (whole, lent) = read(0..u32::MAX, Manner::BORROW);
            assert_eq!(whole.len(), 3 * size);
            assert_eq!(located.contains(&lent), is_in_place, "{file}");
            for (start, end) in (0..6).flat_map(|start| (start..6).map(move |end| (start, end))) {
                let part = &whole[start.min(3) * size..end.min(3) * size];
                for manner in [Manner::BORROW, Manner::CACHED] {
                    assert_eq!(read(start as u32..end as u32, manner).0, part, "{file}");
                }
            }
        }
    }
}
