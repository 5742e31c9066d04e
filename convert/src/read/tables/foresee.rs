//! A look at all the shards' schemas before any row is written.
//!
//! A column can be widened later, but by then a gap among integers would have cost the column,
//! although another shard makes it one of floats.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;

use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::SchemaRef;
use parquet::schema::types::SchemaDescPtr;

use super::arrow::check_footer;
use super::elements::holds;
use super::int96::FarDates;
use super::leaf::flatten;
use crate::error::decoding;
use crate::progress::Meter;
use crate::read::{Format, Shard};
use crate::write::{Holds, Table, distinct};
use crate::{Error, Result};

/// Tells the table the widest type of each column, and finds the far dates in all of the shards.
pub fn foresee(shards: &[Shard], table: &mut Table, meter: &mut Meter) -> Result<FarDates> {
    let mut far = FarDates::default();
    let mut schemas = Vec::<(SchemaRef, Option<SchemaDescPtr>)>::new();
    for Shard { path, format, .. } in shards.iter().filter(|shard| shard.compression.is_none()) {
        let open = || File::open(path).map_err(Error::io(path));
        // A shard whose schema cannot be read gets its error when its rows are.
        let found = match format {
            Format::Parquet => {
                let file = Arc::new(open()?);
                let metadata = super::parquet::load(path, &file)?;
                far.scan(path, &file, metadata.metadata(), table, meter)?;
                let stored = metadata.metadata().file_metadata().schema_descr_ptr();
                Ok((metadata.schema().clone(), Some(stored)))
            }
            Format::ArrowFile => {
                let file = open()?;
                decoding(path, "Arrow", || check_footer(&file))
                    .and_then(|()| decoding(path, "Arrow", || FileReader::try_new(file, None)))
                    .map(|reader| (reader.schema(), None))
            }
            Format::ArrowStream => {
                let file = open()?;
                decoding(path, "Arrow", || StreamReader::try_new(file, None))
                    .map(|reader| (reader.schema(), None))
            }
            _ => continue,
        };
        let is_new = |(schema, _): &(SchemaRef, _)| {
            schemas.iter().rev().take(8).all(|(known, _)| known.fields() != schema.fields())
        };
        schemas.extend(found.ok().filter(is_new));
        meter.reach(0, 1)?;
    }
    if schemas.len() < 2 {
        return Ok(far);
    }
    let mut seen = HashMap::<String, Vec<Holds>>::new();
    for (schema, stored) in schemas {
        let schema = stored.map_or(schema.clone(), |stored| far.retype(&schema, &stored).0.into());
        let leaves = flatten(&schema, table.name, &table.settings.images);
        for (name, (_, _, field)) in
            distinct(leaves.iter().map(|it| &it.0)).into_iter().zip(&leaves)
        {
            let own = holds(field.data_type()).ok().flatten().map(|(holds, _)| holds);
            table.foreseen_names.insert(name.clone());
            let all = seen.entry(name).or_default();
            all.extend(own.filter(|own| !all.contains(own)));
        }
    }
    let widest =
        |all: &[Holds]| all.iter().find(|it| all.iter().all(|other| it.takes(other))).cloned();
    table.foreseen =
        seen.into_iter().filter_map(|(name, all)| Some((name, widest(&all)?))).collect();
    Ok(far)
}
