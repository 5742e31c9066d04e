//! A conversion from start to finish.

use std::collections::HashSet;
use std::ops::ControlFlow;

use gpufeed::internal::{CONVERTED_VERSION, SUMMARY_FILE};
use indexmap::IndexMap;

use crate::progress::Meter;
use crate::read::{self, Shard};
use crate::write::{Draft, Table, write_json};
use crate::{Converter, Error, Progress, Result, Summary};

/// Sources by the name that they were given. The rows of each group are laid end to end.
type Groups<'a> = IndexMap<Option<&'a str>, Vec<Shard>>;

pub fn run(
    settings: &Converter,
    callback: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<Summary> {
    check(settings)?;
    let mut summary = Summary {
        version: CONVERTED_VERSION,
        rows: 0,
        bytes: 0,
        columns: Vec::new(),
        left_out: Vec::new(),
        sources: Vec::new(),
        notes: Vec::new(),
        file_names: None,
    };
    let groups = find(settings, &mut summary.notes)?;
    let total_bytes = groups.values().flatten().map(|shard| shard.bytes).sum();
    let mut meter = Meter::new(callback, total_bytes, settings.cancel_on_signals);
    let draft = Draft::begin(&settings.output, settings.overwrite)?;

    let mut tables = Vec::new();
    for (number, (&name, shards)) in groups.iter().enumerate() {
        let mut table = Table::new(settings, name, draft.scratch().join(number.to_string()))?;
        read::shards(shards, &mut table, &mut meter)?;
        tables.push(table);
    }
    for table in tables {
        table.finish(&draft.folder(), &mut summary)?;
    }
    write_json(&draft.folder().join(SUMMARY_FILE), &summary)?;
    meter.finish()?;
    draft.publish()?;
    Ok(summary)
}

fn find<'a>(settings: &'a Converter, notes: &mut Vec<String>) -> Result<Groups<'a>> {
    let mut groups = Groups::new();
    let mut seen = HashSet::new();
    for (name, path) in &settings.sources {
        for shard in read::find(path, notes)? {
            if !seen.insert((name, shard.path.canonicalize().map_err(Error::io(&shard.path))?)) {
                return Err(Error::file(
                    &shard.path,
                    "is given twice, so its rows would come twice; list it once",
                ));
            }
            groups.entry(name.as_deref()).or_default().push(shard);
        }
    }
    for shards in groups.values_mut() {
        let empty: Vec<_> = shards.extract_if(.., |shard| shard.is_empty()).collect();
        let Some(Shard { path, .. }) = empty.first() else { continue };
        if shards.is_empty() {
            return Err(Error::file(path, "is empty; check what wrote it"));
        }
        let (count, path) = (empty.len(), path.display());
        notes.push(format!("empty files were passed over: {count} in all, such as {path}"));
    }
    Ok(groups)
}

fn check(settings: &Converter) -> Result<()> {
    let unfit_delimiter = |c: char| !c.is_ascii() || "\"\r\n".contains(c);
    let unfit_size = |(height, width)| [height, width].iter().any(|n| !(1..=8192).contains(n));
    let not_a_number = |fill: &String| fill.parse::<f64>().is_err();
    let (name, problem) = if settings.sources.is_empty() {
        ("source", "none was given; name a file, a glob or a folder")
    } else if settings.columns.as_ref().is_some_and(Vec::is_empty) {
        ("columns", "is empty; name at least one, or leave the setting out")
    } else if settings.default_fill.as_ref().is_some_and(not_a_number) {
        ("fill", "must be a number to serve every column; give text as COLUMN=TEXT")
    } else if settings.pads.values().any(|length| !(1..=1 << 24).contains(length)) {
        ("pad", "must be from 1 to 16777216")
    } else if settings.delimiter.is_some_and(unfit_delimiter) {
        ("delimiter", "must be one ASCII character, and not a quote or a line break")
    } else if settings.decimal.is_some_and(|mark| mark != '.' && mark != ',') {
        ("decimal", "must be a point or a comma")
    } else if settings.size.is_some_and(unfit_size) {
        ("size", "must be from 1 to 8192 pixels each way")
    } else if settings.stretch && settings.size.is_none() {
        ("stretch", "needs a size to stretch to; give one")
    } else if settings.threads.is_some_and(|threads| !(1..=1024).contains(&threads)) {
        ("threads", "must be from 1 to 1024")
    } else {
        return Ok(());
    };
    Err(Error::setting(name, problem))
}
