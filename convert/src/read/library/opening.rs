//! Opening one shard with the library, with those of the settings that concern it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::mpsc;
use std::{panic, thread};

use gpufeed::internal::Number;
use gpufeed::{DType, Dataset, OpenOptions};
use indexmap::IndexSet;

use crate::progress::Meter;
use crate::write::{Table, element};
use crate::{Error, Result};

/// Whether the library skipped a feature because no record of the shard has a value for it.
pub fn is_valueless(reason: &str) -> bool {
    reason.contains("never has a value")
}

/// Whether the library refused a file because its arrays have no rows.
pub fn is_rowless(error: &Error) -> bool {
    matches!(error, Error::Library(cause) if cause.to_string().contains("is empty: it has 0 rows"))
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

pub fn open(
    file: &Path,
    is_one_of_many: bool,
    table: &Table,
    meter: &mut Meter,
) -> Result<Dataset> {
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
    // With this setting, the library keeps no index of records.
    let plain = Dataset::options().learn_vocabularies(settings.max_categories).for_part();
    let images = settings.images.iter().filter(|name| is_own(name)).chain(&table.image_columns);
    let plain = plain.index_folder(table.scratch()).images(IndexSet::<_>::from_iter(images));
    let asking = |has: &dyn Fn(&str) -> bool| {
        let is_here = |name: &str| is_own(name) && has(settings.padded_by(name).unwrap_or(name));
        let is_stored = |name: &&String| is_here(name) && !table.partitions.has(name);
        let chosen: Vec<_> = table.chosen().into_iter().flatten().filter(is_stored).collect();
        let options = if chosen.is_empty() { plain.clone() } else { plain.clone().columns(chosen) };
        let pads = settings.pads.iter().filter(|(name, _)| is_here(name));
        pads.fold(options, |options, (name, &length)| options.pad(name, length))
    };

    // A first look finds the features that this shard has, and those of text, whose gaps must not
    // take a fill meant for numbers.
    let mut looking = |options: OpenOptions| cancellably(options.default_fill(-1.0), meter, open);
    let mut look = table.is_sparse.then(|| looking(plain.clone().default_pad(1))).transpose()?;
    // Padding every list fails where a feature has the name of another's lengths.
    if !matches!(look, Some(Ok(_))) {
        look = Some(looking(asking(&|_| true))?);
    }
    let look = look.and_then(Result::ok);
    let fields = || look.iter().flat_map(Dataset::fields);
    let is_text = |name: &str| look.as_ref().is_some_and(|it| it.vocabulary(name).is_some());
    let skipped = look.iter().flat_map(Dataset::skipped).filter(|it| !is_valueless(it.1));
    let found: HashSet<_> = fields().map(|it| &*it.name).chain(skipped.map(|it| it.0)).collect();
    let has = |name: &str| !table.is_sparse || look.is_none() || found.contains(name);

    let mut options = asking(&has);
    if let Some((text, fill)) =
        settings.default_fill.as_ref().and_then(|it| Some((it, number(it)?)))
    {
        // The library would round a large integer for floats, so then only integers are given it.
        if is_rounded(text) {
            let is_lengths =
                |name: &str| name.strip_suffix("_length").is_some_and(|it| found.contains(it));
            let whole = fields().filter(|it| it.dtype == DType::I64 && !is_lengths(&it.name));
            options = whole.fold(options, |all, it| all.fill_number(Some(it.name.clone()), fill));
        } else {
            options = options.fill_number(None, fill);
        }
    }
    let fills = settings.fills.iter().filter(|(name, _)| is_own(name) && has(name));
    for (name, text) in fills.filter(|(name, _)| !is_text(name) && !table.partitions.has(name)) {
        let dtype = fields().find(|field| field.name == *name).map(|field| field.dtype);
        match (number(text), dtype) {
            // The column's own categories take the fill, for the values that mark a gap.
            (None, _) if table.is_categories(name) => {}
            (_, Some(dtype)) if element(dtype, text).is_none() => {
                let problem = format!(
                    "column {name:?} is {dtype}, which cannot hold {text:?}; give a value that it can"
                );
                return Err(Error::setting("fill", problem));
            }
            (Some(fill), _) => options = options.fill_number(Some(name.clone()), fill),
            (None, _) => {}
        }
    }
    let texts = fields().filter(|field| is_text(&field.name));
    let options = texts.fold(options, |options, field| options.fill(&field.name, -1.0));
    Ok(cancellably(options, meter, open)??)
}

/// A fill as the library takes it, with all the digits of an integer.
fn number(text: &str) -> Option<Number> {
    let read = |dtype| element(dtype, text).map(|bytes| Number::read(dtype, &bytes));
    [DType::I64, DType::U64, DType::F64].into_iter().find_map(read)
}

/// Whether a fill is an integer that TFRecord's floats lack.
pub fn is_rounded(text: &str) -> bool {
    matches!(number(text), Some(Number::Integer(_))) && element(DType::F32, text).is_none()
}
