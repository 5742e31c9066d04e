//! Copying rows out of the formats that the library reads in place.

use std::collections::HashSet;
use std::path::Path;
use std::sync::mpsc;
use std::{panic, thread};

use gpufeed::{DType, Dataset, Device, Io, Loader, OpenOptions};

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
    let outcome = open(file, is_one_of_many, table, meter)
        .and_then(|data| copy(path, file, &data, table, meter));
    outcome.map_err(|error| match error {
        Error::Library(gpufeed::Error::File { path: named, problem, .. }) if named == file => {
            let after = if file == path { "" } else { "once decompressed, " };
            Error::file(path, format!("{after}{}", reworded(&problem, path, file)))
        }
        Error::Library(gpufeed::Error::Data(problem)) => {
            Error::file(path, reworded(&problem, path, file))
        }
        Error::Library(gpufeed::Error::Setting { name, problem, .. }) => {
            Error::setting(name, problem)
        }
        error => error,
    })
}

/// The library's message, with the user's path and the command's options.
fn reworded(problem: &str, path: &Path, file: &Path) -> String {
    let mut problem = problem.replace(&*file.to_string_lossy(), &path.to_string_lossy());
    for option in ["fill", "pad", "columns"] {
        problem = problem.replace(&format!("`{option}`"), &format!("--{option}"));
    }
    if ["`schema`", "`dtype`", "`vocabulary`"].iter().any(|setting| problem.contains(setting)) {
        problem += " (a setting in backquotes is for opening the file in place, uncompressed)";
    }
    problem
}

/// Opening TFRecord reads all of it, so this thread stays free to hear of a cancellation.
fn cancellably(
    options: OpenOptions,
    meter: &mut Meter,
    open: impl FnOnce(OpenOptions) -> gpufeed::Result<Dataset> + Send,
) -> Result<gpufeed::Result<Dataset>> {
    let (beat, beats) = mpsc::sync_channel(0);
    let options = options.progress(move |_, _| beat.send(()).is_ok());
    thread::scope(|scope| {
        let opening = scope.spawn(|| open(options));
        beats.into_iter().try_for_each(|()| meter.reach(0, 1))?;
        Ok(opening.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}

fn open(file: &Path, is_one_of_many: bool, table: &Table, meter: &mut Meter) -> Result<Dataset> {
    let (settings, name) = (table.settings, table.name);
    let open = |options: OpenOptions| match name {
        Some(name) => options.open_shards(name, [file]),
        // A lone array is named after its file, and shards of one are all `data`.
        None if is_one_of_many => options.open_files([file]),
        None => options.open(file),
    };
    let is_own = |name: &str| match table.name {
        Some(own) => own == name,
        None => !settings.is_source_name(name),
    };
    // With this setting, the library keeps no index.
    let mut options = Dataset::options().learn_vocabularies(settings.max_categories);
    if let Some(chosen) = table.chosen() {
        options = options.columns(chosen);
    }
    for (name, &length) in settings.pads.iter().filter(|(name, _)| is_own(name)) {
        options = options.pad(name, length);
    }
    // A first look finds the columns of text, whose gaps must not take a fill meant for numbers.
    let look = cancellably(options.clone().default_fill(-1.0), meter, open)?;
    let mut texts = HashSet::new();
    if let Ok(data) = &look {
        let names = data.fields().map(|field| &field.name);
        texts.extend(names.filter(|name| data.vocabulary(name).is_some()));
    }
    if let Some(fill) = settings.default_fill.as_ref().and_then(|fill| fill.parse().ok()) {
        options = options.default_fill(fill);
    }
    for (name, fill) in settings.fills.iter().filter(|(name, _)| is_own(name)) {
        match fill.parse() {
            _ if texts.contains(name) => {}
            Ok(fill) => options = options.fill(name, fill),
            Err(_) if look.is_err() => {}
            Err(_) => {
                let problem = format!("there is no column of text {name:?} to take {fill:?}");
                return Err(Error::setting("fill", problem));
            }
        }
    }
    let options = texts.into_iter().fold(options, |options, name| options.fill(name, -1.0));
    Ok(cancellably(options, meter, open)??)
}

fn copy(
    path: &Path,
    file: &Path,
    data: &Dataset,
    table: &mut Table,
    meter: &mut Meter,
) -> Result<()> {
    let names = data.fields().map(|field| field.name.as_str());
    let names: Vec<_> = names.chain(data.skipped().map(|(name, _)| name)).map(Into::into).collect();
    let numbers = table.begin(path, &names)?;
    let (usable, skipped) = numbers.split_at(data.fields().len());
    for (&number, (_, reason)) in skipped.iter().zip(data.skipped()) {
        table.write(number, |_| Err(Fault::Unfit(reworded(reason, path, file))))?;
    }
    let vocabularies: Vec<_> = data.fields().map(|field| data.vocabulary(&field.name)).collect();
    for ((&number, field), words) in usable.iter().zip(data.fields()).zip(&vocabularies) {
        let holds = match field.dtype {
            _ if words.is_some() => Holds::Categories,
            DType::Bf16 => Holds::Measures(DType::F32, "bfloat16, which NumPy lacks".into()),
            dtype => Holds::Numbers(dtype),
        };
        table.write(number, |column| column.declare(holds, &field.shape))?;
    }

    let row_bytes: usize = data.fields().map(|field| field.row_bytes()).sum();
    let batch_rows = (BATCH_BYTES / row_bytes).clamp(1, data.len() as usize);
    let loader = Loader::builder(data, batch_rows).device(Device::Cpu).io(Io::Read);
    let mut loader = loader.block_rows(batch_rows as u64).prefetch(2).build()?;
    let mut rows = 0;
    for batch in &mut loader {
        let batch = batch?;
        for ((&number, values), words) in usable.iter().zip(batch.columns()).zip(&vocabularies) {
            let bytes = values.as_bytes()?;
            table.write(number, |column| match (words, values.dtype()) {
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
