//! From sources to values: a module for each format.

mod agreement;
mod csv;
mod find;
mod images;
mod input;
mod library;
mod partitioned;
mod sniff;
mod tables;

use std::fs;
use std::path::PathBuf;

pub use find::{Shard, find};
pub use gpufeed::internal::training_split;
pub use sniff::Format;
use tables::{arrow, foresee, parquet};

use crate::progress::Meter;
use crate::write::Table;
use crate::{Error, Result};

/// Adds the rows of each shard to the table.
pub fn shards(shards: &[Shard], table: &mut Table, meter: &mut Meter) -> Result<()> {
    let settings = table.settings;
    let is_text = |shard: &Shard| shard.is_text(settings);
    if let Some(odd) = shards.iter().find(|shard| is_text(shard) != is_text(&shards[0])) {
        return Err(Error::file(
            &odd.path,
            format!(
                "is not in the format of {}, as one of them is text; convert them one at a time",
                shards[0].path.display()
            ),
        ));
    }
    partitioned::find(shards, table);
    if is_text(&shards[0]) {
        return csv::read(shards, table, meter);
    }
    let is_one_class = |shard: &&Shard| {
        let lies_flat = |file: &PathBuf| file.parent() == Some(&shard.path);
        matches!(&shard.format, Format::Images(files) if files.iter().all(lies_flat))
    };
    if let Some(class) = shards.iter().find(is_one_class).filter(|_| shards.len() > 1) {
        let problem = "looks like one class among several, whose labels would be lost; give the folder that holds them all";
        return Err(Error::file(&class.path, problem));
    }
    let is_one_of_many = shards.len() > 1;
    let is_records = |shard: &Shard| shard.format == Format::Records;
    table.is_sparse = is_one_of_many && table.name.is_none() && shards.iter().all(is_records);
    let far = is_one_of_many.then(|| foresee(shards, table, meter)).transpose()?;
    for shard in shards {
        let unpacked = table.scratch().join("unpacked");
        let is_packed = shard.compression.is_some() || shard.format == Format::Npz;
        let file = if is_packed {
            meter.step(shard.bytes / 2);
            let file = input::unpack(shard, &unpacked, table, meter)?;
            meter.step(shard.bytes - shard.bytes / 2);
            file
        } else {
            meter.step(shard.bytes);
            shard.path.clone()
        };
        match &shard.format {
            Format::Parquet => parquet::read(&shard.path, &file, far.as_ref(), table, meter),
            Format::ArrowFile => arrow::ipc_file(&shard.path, &file, table, meter),
            Format::ArrowStream => arrow::ipc_stream(&shard.path, &file, table, meter),
            Format::Images(files) => images::folder::read(&shard.path, files, table, meter),
            _ => library::read(shard, &file, is_one_of_many, table, meter),
        }?;
        if is_packed {
            fs::remove_dir_all(&unpacked).map_err(Error::io(&unpacked))?;
        }
    }
    match table.is_empty() {
        true => Err(Error::file(
            &shards[0].path,
            "has no rows, and nor has any other shard; check what wrote them",
        )),
        false => Ok(()),
    }
}
