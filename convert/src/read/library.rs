//! Copying rows out of the formats that the library reads in place.

use std::path::Path;

use gpufeed::{DType, Dataset, Device, Io, Loader};

use crate::progress::Meter;
use crate::write::{Column, Fault, Holds, Table};
use crate::{Error, Result};

const BATCH_BYTES: usize = 4 << 20;

/// Reads `file`, which is `path` or its decompressed copy.
pub fn read(
    path: &Path,
    file: &Path,
    is_one_of_many: bool,
    table: &mut Table,
    meter: &mut Meter,
) -> Result<()> {
    copy(path, file, is_one_of_many, table, meter).map_err(|error| match error {
        Error::Library(gpufeed::Error::File { path: named, problem, .. }) if named == file => {
            let after = if file == path { "" } else { "once decompressed, " };
            let problem = problem.replace(&*file.to_string_lossy(), &path.to_string_lossy());
            Error::file(path, format!("{after}{problem}"))
        }
        Error::Library(gpufeed::Error::Data(problem)) => {
            Error::file(path, problem.replace(&*file.to_string_lossy(), &path.to_string_lossy()))
        }
        error => error,
    })
}

fn open(file: &Path, is_one_of_many: bool, table: &Table) -> Result<Dataset> {
    let settings = table.settings;
    let mut options = Dataset::options()
        .index_folder(table.scratch().join("index"))
        .learn_vocabularies(settings.max_categories);
    if let Some(chosen) = table.chosen() {
        options = options.columns(chosen);
    }
    if let Some(fill) = settings.fill_all.as_ref().and_then(|fill| fill.parse().ok()) {
        options = options.default_fill(fill);
    }
    for (name, fill) in &settings.fills {
        if let Ok(fill) = fill.parse() {
            options = options.fill(name, fill);
        }
    }
    for (name, &length) in &settings.pads {
        options = options.pad(name, length);
    }
    // A lone array is named after its file, and shards of one are all `data`.
    Ok(if is_one_of_many { options.open_files([file]) } else { options.open(file) }?)
}

fn copy(
    path: &Path,
    file: &Path,
    is_one_of_many: bool,
    table: &mut Table,
    meter: &mut Meter,
) -> Result<()> {
    let data = open(file, is_one_of_many, table)?;
    let names = data.fields().map(|field| field.name.as_str());
    let names: Vec<_> = names.chain(data.skipped().map(|(name, _)| name)).map(Into::into).collect();
    let numbers = table.begin(path, &names)?;
    let (usable, skipped) = numbers.split_at(data.fields().len());
    for (&number, (_, reason)) in skipped.iter().zip(data.skipped()) {
        table.write(number, |_| Err(Fault::Unfit(reason.into())))?;
    }
    for (&number, field) in usable.iter().zip(data.fields()) {
        let holds = match field.dtype {
            _ if data.vocabulary(&field.name).is_some() => Holds::Categories,
            DType::Bf16 => Holds::Measures(DType::F32, "bfloat16, which NumPy lacks".into()),
            dtype => Holds::Numbers(dtype),
        };
        table.write(number, |column| column.declare(holds, &field.shape))?;
    }

    let row_bytes: usize = data.fields().map(|field| field.row_bytes()).sum();
    let batch_rows = (BATCH_BYTES / row_bytes).clamp(1, data.len() as usize);
    let loader = Loader::builder(&data, batch_rows).device(Device::Cpu).io(Io::Read);
    let mut loader = loader.rank(0).world_size(1).prefetch(2).build()?;
    let mut rows = 0;
    for batch in &mut loader {
        let batch = batch?;
        for (&number, field) in usable.iter().zip(data.fields()) {
            let bytes = batch.column(&field.name)?.as_bytes()?;
            table.write(number, |column| match (data.vocabulary(&field.name), field.dtype) {
                (Some(words), _) => recode(bytes, words, column),
                (None, DType::Bf16) => {
                    let halves = bytes.as_chunks().0.iter();
                    column.append(&halves.flat_map(|&[a, b]| [0, 0, a, b]).collect::<Vec<_>>())
                }
                (None, _) => column.append(bytes),
            })?;
        }
        rows += batch.rows() as u64;
        meter.reach(rows, data.len())?;
    }
    table.end(rows)
}

/// From one shard's codes to the column's. A code outside the shard's words is a missing value.
fn recode(bytes: &[u8], words: &[String], column: &mut Column) -> Result<(), Fault> {
    for &code in bytes.as_chunks().0 {
        match words.get(usize::from_le_bytes(code)) {
            Some(word) => column.code(word).and_then(|code| column.append(&code))?,
            None => column.fill(1, String::new).and_then(|code| column.append(&code))?,
        }
    }
    Ok(())
}
