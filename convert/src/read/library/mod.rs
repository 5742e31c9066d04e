//! Copying rows out of the formats that the library reads in place.

mod opening;

use std::path::Path;

use gpufeed::internal::OR_RAGGED;
use gpufeed::{DType, Dataset, Device, Io, Loader};

use self::opening::{is_rounded, is_rowless, is_valueless, open};
use super::images::encoded;
use super::{Format, Shard};
use crate::progress::Meter;
use crate::write::{Column, Fault, Holds, MAX_WORD_BYTES, Table};
use crate::{Converter, Error, Result};

const BATCH_BYTES: usize = 4 << 20;

/// Reads `file`, which is the shard or its decompressed copy.
pub fn read(
    shard: &Shard,
    file: &Path,
    is_one_of_many: bool,
    table: &mut Table,
    meter: &mut Meter,
) -> Result<()> {
    let (path, settings) = (&*shard.path, table.settings);
    let outcome = open(file, is_one_of_many, table, meter)
        .and_then(|data| copy(shard, file, &data, table, meter));
    // Such a shard has no say in the type either, since NumPy makes an empty list one of floats.
    if is_one_of_many && outcome.as_ref().is_err_and(is_rowless) {
        table.note(format!("{} has no rows, and was passed over", path.display()));
        return Ok(());
    }
    outcome.map_err(|error| match error {
        Error::Library(gpufeed::Error::File { path: named, problem, .. }) if named == file => {
            let after = if file == path { "" } else { "once decompressed, " };
            Error::file(path, format!("{after}{}", reworded(&problem, path, file, settings)))
        }
        Error::Library(gpufeed::Error::Data(problem)) => {
            Error::file(path, reworded(&problem, path, file, settings))
        }
        Error::Library(gpufeed::Error::Setting { name, problem, .. }) => {
            Error::setting(name, reworded(&problem, path, file, settings))
        }
        error => error,
    })
}

/// The library's message, with the user's path and the converter's settings.
fn reworded(problem: &str, path: &Path, file: &Path, settings: &Converter) -> String {
    let wording = settings.wording;
    let mut problem = problem.replace(&*file.to_string_lossy(), &path.to_string_lossy());
    problem = problem.replace(OR_RAGGED, "");
    if let Some((cause, _)) = problem.split_once("; give it a `vocabulary`") {
        return format!(
            "{cause}, which {}; raise {} if they are categories, give {} to have the bytes, or name it in {} if they are images",
            no_categories(settings),
            wording.name("max_categories"),
            wording.name("pad"),
            wording.name("images")
        );
    }
    if let Some(text) = settings.default_fill.as_ref().filter(|text| is_rounded(text))
        && problem.contains("`fill`")
    {
        problem += &format!(", as {text} would be rounded among floats");
    }
    for option in ["fill", "pad", "columns", "images"] {
        problem = problem.replace(&format!("`{option}`"), &wording.name(option));
    }
    let others = ["`schema`", "`dtype`", "`shape`", "`seq_len`", "`vocabulary`"];
    let named: Vec<_> = others.into_iter().filter(|other| problem.contains(other)).collect();
    if !named.is_empty() {
        let named = named.join(" or ");
        problem +=
            &format!(" (convert takes no {named}: open the uncompressed file in place instead)");
    }
    problem
}

/// Why a TFRecord feature's strings have no vocabulary.
fn no_categories(settings: &Converter) -> String {
    format!(
        "are not text, or pass the limit of {} categories of {MAX_WORD_BYTES} bytes each",
        settings.max_categories
    )
}

fn copy(
    shard: &Shard,
    file: &Path,
    data: &Dataset,
    table: &mut Table,
    meter: &mut Meter,
) -> Result<()> {
    let (path, settings, is_sparse) = (&*shard.path, table.settings, table.is_sparse);
    // A converted folder also lists what its own conversion left out, which has no file.
    let is_stored = |name: &str| !path.is_dir() || path.join(format!("{name}.npy")).exists();
    let unusable = || {
        data.skipped().filter(|(name, why)| is_stored(name) && !(is_sparse && is_valueless(why)))
    };
    // A `ClassLabel` keeps its numbers, as it does in a table without images.
    let is_coded = matches!(shard.format, Format::Library | Format::Records);
    let words = |name: &str| words_of(data, name).filter(|_| is_coded);
    let vocabularies: Vec<_> = data.fields().map(|field| words(&field.name)).collect();
    if shard.format != Format::Records && table.is_empty() {
        // The codes of an earlier conversion stay as they are.
        for (field, words) in data.fields().zip(&vocabularies) {
            let Some(words) = words else { continue };
            table.given.entry(field.name.clone()).or_insert_with(|| words.clone());
        }
    }
    let names = data.fields().map(|field| field.name.as_str());
    let names: Vec<_> = names.chain(unusable().map(|(name, _)| name)).map(Into::into).collect();
    let numbers = table.begin(path, &names)?;
    let (usable, skipped) = numbers.split_at(data.fields().len());
    for (&number, (_, reason)) in skipped.iter().zip(unusable()) {
        table.write(number, |_| Err(Fault::Unfit(reworded(reason, path, file, settings))))?;
    }
    for note in Dataset::options().review(data)?.iter().filter(|_| shard.format == Format::Tar) {
        table.note(reworded(note, path, file, settings));
    }
    let all = usable.iter().zip(data.fields()).zip(&vocabularies);
    let (images, others): (Vec<_>, Vec<_>) = all.partition(|((_, field), _)| field.is_encoded);
    let images = images.iter().filter_map(|&((&number, field), _)| Some((&*field.name, number?)));
    let images = Vec::from_iter(images);
    if shard.format == Format::Tar {
        table.image_columns = images.iter().map(|&(name, _)| name.into()).collect();
    }
    let dropped = encoded::write((path, file), data, &images, table, meter)?;
    if others.is_empty() {
        return table.end(data.len() - dropped.count());
    }
    let data = &data.select(others.iter().map(|((_, field), _)| &field.name))?;
    for &((&number, field), words) in &others {
        let holds = match field.dtype {
            _ if words.is_some() => Holds::Categories,
            DType::Bf16 => Holds::Measures(DType::F32, "bfloat16, which NumPy lacks".into()),
            dtype => Holds::Numbers(dtype),
        };
        let is_strings = shard.format == Format::Records && field.dtype == DType::U8;
        let is_padded = settings.pads.contains_key(&field.name);
        table.write(number, |column| {
            if is_strings && column.is_categories() {
                let raise = settings.wording.name("max_categories");
                let why = no_categories(settings);
                return Err(Fault::Unfit(format!("has strings that {why}; raise {raise}")));
            }
            column.declare(holds, &field.shape)?;
            // The library would pad with zeros if the type cannot hold the fill.
            if is_padded && words.is_none() { column.padding().map(drop) } else { Ok(()) }
        })?;
    }

    let row_bytes: usize = data.fields().map(|field| field.row_bytes()).sum();
    let batch_rows = (BATCH_BYTES / row_bytes).clamp(1, data.len() as usize);
    let loader = Loader::builder(data, batch_rows).device(Device::Cpu).io(Io::Read);
    let mut loader = loader.block_rows(batch_rows as u64).prefetch(2).build()?;
    let mut rows = 0;
    for batch in &mut loader {
        let batch = batch?;
        let mask = dropped.mask(rows..rows + batch.rows() as u64);
        for (&((&number, field), words), values) in others.iter().zip(batch.columns()) {
            let (all, row_len) = (values.as_bytes()?, field.row_len());
            let kept = mask.as_ref().map(|mask| {
                let rows = all.chunks(field.row_bytes()).zip(mask);
                Vec::from_iter(
                    rows.filter(|&(_, &is_kept)| is_kept).flat_map(|(row, _)| row).copied(),
                )
            });
            let bytes = kept.as_deref().unwrap_or(all);
            let place = |index| format!("in row {}", dropped.row(rows, index / row_len));
            table.write(number, |column| {
                let widened;
                let bytes = match (words, values.dtype()) {
                    (Some(words), _) => return recode(bytes, words, column),
                    (None, DType::Bf16) => {
                        let halves = bytes.as_chunks().0.iter();
                        widened = Vec::from_iter(halves.flat_map(|&[a, b]| [0, 0, a, b]));
                        &widened
                    }
                    (None, DType::U8) if rows == 0 && shard.format == Format::Records => {
                        note_text(bytes, settings, column);
                        bytes
                    }
                    (None, _) => bytes,
                };
                let adopted = column.adopt(bytes, &|_| false, &place)?;
                column.append(adopted.as_deref().unwrap_or(bytes))
            })?;
        }
        rows += batch.rows() as u64;
        meter.reach(rows, data.len())?;
    }
    table.end(rows - dropped.count())
}

/// Strings of one length become bytes once they pass a limit, which the user should hear of.
fn note_text(bytes: &[u8], settings: &Converter, column: &mut Column) {
    if str::from_utf8(bytes).is_ok_and(|text| !text.contains(char::is_control))
        && !settings.pads.contains_key(&column.name)
    {
        column.remark(format!(
            "was kept as bytes, since its strings {}; if they are categories, raise {}",
            no_categories(settings),
            settings.wording.name("max_categories")
        ));
    }
}

/// A column's categories by code, with `None` for a missing value.
fn words_of(data: &Dataset, name: &str) -> Option<Vec<Option<String>>> {
    let word =
        |(code, word): (_, &String)| (data.missing_code(name) != Some(code)).then(|| word.clone());
    Some(data.vocabulary(name)?.iter().enumerate().map(word).collect())
}

/// From one shard's codes to the column's. A code outside the shard's words is a missing value.
fn recode(bytes: &[u8], words: &[Option<String>], column: &mut Column) -> Result<(), Fault> {
    for &code in bytes.as_chunks().0 {
        match words.get(usize::from_le_bytes(code)).and_then(Option::as_ref) {
            Some(word) => column.code(word).and_then(|code| column.append(&code))?,
            None => column.fill(1, String::new).and_then(|code| column.append(&code))?,
        }
    }
    Ok(())
}
