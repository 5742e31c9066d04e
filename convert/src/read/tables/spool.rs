//! The images of a Parquet or Arrow table, brought to where the library can read them.

use std::fs::{self, File};
use std::path::Path;

use arrow_array::{BooleanArray, RecordBatch, RecordBatchReader};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use arrow_select::filter::filter_record_batch;
use gpufeed::Dataset;

use crate::error::decoding;
use crate::progress::Meter;
use crate::read::images::encoded::{self, Dropped};
use crate::write::Table;
use crate::{Error, Result};

/// A table's field that is read as images.
pub struct ImageField {
    pub root: usize,
    pub name: String,
    pub column: usize,
}

/// Writes the images of the shard at `path`, whose bytes are in `file`. Unless that is Arrow which the
/// library reads in place, the fields that `reader` gives are copied to such a file first.
pub fn write<R: RecordBatchReader>(
    (path, file): (&Path, &Path),
    format: &str,
    fields: &[ImageField],
    reader: impl FnOnce(Vec<usize>) -> Result<R>,
    table: &mut Table,
    meter: &mut Meter,
) -> Result<Dropped> {
    if fields.is_empty() {
        return Ok(Dropped::default());
    }
    let names = || fields.iter().map(|field| &field.name);
    let options = Dataset::options().images(names()).columns(names());
    let columns = Vec::from_iter(fields.iter().map(|field| (&*field.name, field.column)));
    if let Ok(data) = options.open(file) {
        return encoded::write((path, file), &data, &columns, table, meter);
    }
    let (copy, output) = (table.scratch().join("images.arrow"), &table.settings.output);
    let unwritten = |cause| match cause {
        ArrowError::IoError(_, cause) => Error::io(output)(cause),
        other => Error::damaged(path, format, other),
    };
    let (mut reader, mut rows) = (reader(fields.iter().map(|field| field.root).collect())?, 0);
    let target = File::create(&copy).map_err(Error::io(output))?;
    let mut writer = StreamWriter::try_new_buffered(target, &reader.schema()).map_err(unwritten)?;
    while let Some(batch) = decoding(path, format, || reader.next().transpose())? {
        writer.write(&batch).map_err(unwritten)?;
        rows += batch.num_rows();
        meter.reach(0, 1)?;
    }
    writer.finish().and_then(|()| writer.flush()).map_err(unwritten)?;
    let mut dropped = Dropped::default();
    if rows > 0 {
        let data = options.open(&copy).map_err(|error| match error {
            gpufeed::Error::Setting { name, problem, .. } => Error::setting(
                name,
                problem.replace(&*copy.to_string_lossy(), &path.to_string_lossy()),
            ),
            other => other.into(),
        })?;
        dropped = encoded::write((path, &copy), &data, &columns, table, meter)?;
    }
    fs::remove_file(&copy).map_err(Error::io(output))?;
    Ok(dropped)
}

/// A batch that begins at the shard's row `first`, without the rows that were left out.
pub fn kept(batch: &RecordBatch, first: u64, dropped: &Dropped) -> RecordBatch {
    let Some(mask) = dropped.mask(first..first + batch.num_rows() as u64) else {
        return batch.clone();
    };
    filter_record_batch(batch, &BooleanArray::from(mask)).expect("the mask has the batch's length")
}
