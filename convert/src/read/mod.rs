//! From sources to values: a module for each format.

mod arrays;
mod arrow;
mod csv;
mod elements;
mod find;
mod images;
mod input;
mod library;
mod picture;
mod sniff;

use std::fs;
use std::path::PathBuf;

use encoding_rs::Encoding;
pub use find::{Shard, find};
use sniff::Format;

use crate::progress::Meter;
use crate::write::Table;
use crate::{Error, Result};

/// Adds the rows of each shard to the table.
pub fn shards(shards: &[Shard], table: &mut Table, meter: &mut Meter) -> Result<()> {
    // UTF-16 with no byte-order mark looks binary.
    let label = table.settings.encoding.as_deref().unwrap_or_default();
    let is_wide = Encoding::for_label(label.as_bytes()).is_some_and(|it| !it.is_ascii_compatible());
    let is_text =
        |shard: &Shard| shard.format == Format::Csv || shard.format == Format::Library && is_wide;
    if let Some(odd) = shards.iter().find(|shard| is_text(shard) != is_text(&shards[0])) {
        return Err(Error::file(
            &odd.path,
            format!(
                "is not in the format of {}, as one of them is text; convert them one at a time",
                shards[0].path.display()
            ),
        ));
    }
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
            Format::Parquet => arrow::parquet(&shard.path, &file, table, meter),
            Format::ArrowFile => arrow::ipc_file(&shard.path, &file, table, meter),
            Format::ArrowStream => arrow::ipc_stream(&shard.path, &file, table, meter),
            Format::Images(files) => images::read(&shard.path, files, table, meter),
            _ => library::read(&shard.path, &file, shards.len() > 1, table, meter),
        }?;
        if is_packed {
            fs::remove_dir_all(&unpacked).map_err(Error::io(&unpacked))?;
        }
    }
    Ok(())
}
