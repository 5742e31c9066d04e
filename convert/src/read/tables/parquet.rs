//! Reading a Parquet file a few columns at a time.

use std::fs::File;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::DataType;
use gpufeed::internal::{MAX_PARQUET_DEPTH, is_parquet_too_deep};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::FooterTail;
use parquet::file::reader::{ChunkReader, Length};

use super::int96::FarDates;
use super::leaf::Leaf;
use super::spool;
use crate::error::decoding;
use crate::progress::Meter;
use crate::write::Table;
use crate::{Error, Result};

/// How many values of a Parquet column are decoded at once.
const BATCH_VALUES: u64 = 1 << 19;
/// How many images are held at once.
const BATCH_IMAGES: usize = 32;
const FORMAT: &str = "Parquet";

/// The parquet crate follows a schema by recursion, so one that would overflow the stack is refused
/// first.
pub fn load(path: &Path, file: &File) -> Result<ArrowReaderMetadata> {
    if footer(file).is_some_and(|footer| is_parquet_too_deep(&footer)) {
        let problem = format!(
            "has a schema that is nested over {MAX_PARQUET_DEPTH} levels deep, which is the limit; unless it is damaged, flatten its structures"
        );
        return Err(Error::file(path, problem));
    }
    decoding(path, FORMAT, || ArrowReaderMetadata::load(file, Default::default()))
}

/// The footer's bytes. If they cannot be read, the parquet crate goes on to say why.
fn footer(file: &File) -> Option<impl Deref<Target = [u8]>> {
    let end = file.len().checked_sub(FOOTER_SIZE as u64)?;
    let tail = FooterTail::try_from(&file.get_bytes(end, FOOTER_SIZE).ok()?[..]).ok()?;
    let len = tail.metadata_length();
    file.get_bytes(end.checked_sub(len as u64)?, len).ok()
}

/// Reads one column after another, or a few short ones together, so that memory does not grow with
/// the table's width. `foreseen` has the far dates of the shards that are not compressed as a
/// whole, if they were scanned.
pub fn read(
    path: &Path,
    file: &Path,
    foreseen: Option<&FarDates>,
    table: &mut Table,
    meter: &mut Meter,
) -> Result<()> {
    let is_scanned = foreseen.is_some() && file == path;
    let paths = (path, file);
    let file = Arc::new(File::open(file).map_err(Error::io(path))?);
    let mut metadata = load(path, &file)?;
    let mut far = foreseen.cloned().unwrap_or_default();
    if !is_scanned {
        far.scan(path, &file, metadata.metadata(), table, meter)?;
    }
    let (retyped, changed) = far.retype(metadata.schema(), metadata.parquet_schema());
    if !changed.is_empty() {
        let options = ArrowReaderOptions::new().with_schema(retyped.into());
        let stored = metadata.metadata().clone();
        metadata = decoding(path, FORMAT, || ArrowReaderMetadata::try_new(stored, options))?;
    }
    for name in changed {
        table.note(format!(
            "column {name:?} has INT96 dates outside 1677 to 2262, which nanoseconds cannot hold, so it is in whole microseconds"
        ));
    }
    let (leaves, images) = Leaf::begin(path, metadata.schema(), table)?;
    let (schema, groups) = (metadata.parquet_schema(), metadata.metadata().row_groups());
    let rows = groups.iter().fold(0, |rows: u64, g| rows.saturating_add(g.num_rows() as u64));
    let reader = |roots: Vec<usize>, batch_rows| {
        let file = file.try_clone().map_err(Error::io(path))?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.clone())
            .with_projection(ProjectionMask::roots(schema, roots))
            .with_batch_size(batch_rows);
        decoding(path, FORMAT, || builder.build())
    };
    let dropped =
        spool::write(paths, FORMAT, &images, |it| reader(it, BATCH_IMAGES), table, meter)?;
    let mut weights = vec![0_u64; metadata.schema().fields().len()];
    for (leaf, chunk) in groups.iter().flat_map(|group| group.columns().iter().enumerate()) {
        // Long strings count as many values.
        let values = chunk.num_values().max(chunk.uncompressed_size() / 8) as u64;
        if let Some(weight) = weights.get_mut(schema.get_column_root_idx(leaf)) {
            *weight = weight.saturating_add(values).min(1 << 48);
        }
    }
    let total: u64 = weights.iter().fold(0, |total, &weight| total.saturating_add(weight));
    let mut before = 0_u64;
    for own in passes(&leaves, &weights, table) {
        let by_root = || own.chunk_by(|a, b| a.root == b.root);
        let roots = || by_root().map(|leaves| leaves[0].root);
        let weight: u64 = roots().map(|root| weights[root]).sum();
        let is_wanted = |table: &Table| own.iter().any(|leaf| table.wants(leaf.column));
        if is_wanted(table) {
            let batch_rows = (BATCH_VALUES / (weight / rows.max(1)).max(1)).clamp(1, 1 << 16);
            // A batch that spans row groups forgets the categories that none of its rows has.
            let has_dictionary = roots().any(|root| {
                matches!(metadata.schema().field(root).data_type(), DataType::Dictionary(..))
            });
            let group_rows = groups.first().map_or(0, |group| group.num_rows() as u64);
            let is_usual = group_rows > rows / (2 * groups.len() as u64).max(1);
            let batch_rows =
                batch_rows.min(if has_dictionary && is_usual { group_rows } else { u64::MAX });
            let mut reader = reader(roots().collect(), batch_rows as usize)?;
            let mut done = 0;
            while is_wanted(table)
                && let Some(batch) = decoding(path, FORMAT, || reader.next().transpose())?
            {
                for (leaves, array) in by_root().zip(spool::kept(&batch, done, &dropped).columns())
                {
                    leaves.iter().try_for_each(|leaf| leaf.write(array, done, &dropped, table))?;
                }
                done += batch.num_rows() as u64;
                let share = (weight as f64 * done as f64 / rows as f64) as u64;
                meter.reach(before.saturating_add(share), total)?;
            }
        }
        before = before.saturating_add(weight);
    }
    table.end(rows.saturating_sub(dropped.count()))
}

/// The leaves that are read together. Starting a pass takes time for every column of the file.
fn passes<'a>(leaves: &'a [Leaf], weights: &[u64], table: &Table) -> Vec<&'a [Leaf]> {
    const MOST_TOGETHER: u64 = 256;
    let (mut passes, mut rest) = (Vec::new(), leaves);
    while let Some(first) = rest.first() {
        let mut room = BATCH_VALUES;
        let fits = |own: &&[Leaf]| {
            // A column that is not wanted is never decoded, so it is a pass by itself.
            let is_wanted = own.iter().any(|leaf| table.wants(leaf.column));
            let weight = weights[own[0].root].max(BATCH_VALUES / MOST_TOGETHER);
            room = if is_wanted { room.saturating_sub(weight) } else { 0 };
            room > 0 || own[0].root == first.root
        };
        let len = rest.chunk_by(|a, b| a.root == b.root).take_while(fits).map(<[_]>::len).sum();
        passes.extend(rest.split_off(..len));
    }
    passes
}
