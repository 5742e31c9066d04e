//! A conversion from start to finish.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, absolute};

use gpufeed::internal::{CONVERTED_VERSION, SUMMARY_FILE};
use indexmap::IndexMap;

use crate::progress::Meter;
use crate::read::{self, Format, Shard};
use crate::write::{Draft, Table, write_json};
use crate::{Converter, Error, Progress, Result, Summary, check};

/// Sources by the name that they were given. The rows of each group are laid end to end.
type Groups<'a> = IndexMap<Option<&'a str>, Vec<Shard>>;

pub fn run(
    settings: &Converter,
    callback: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<Summary> {
    check::values(settings)?;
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
    let shards: Vec<_> = groups.values().flatten().collect();
    check::formats(settings, &shards, &mut summary.notes);
    let total_bytes = shards.iter().map(|shard| shard.bytes).sum();
    let mut meter = Meter::new(callback, total_bytes, settings.cancel_on_signals);
    let draft = Draft::begin(settings)?;

    let mut tables = Vec::new();
    for (number, (&name, shards)) in groups.iter().enumerate() {
        let mut table = Table::new(settings, name, draft.scratch().join(number.to_string()))?;
        read::shards(shards, &mut table, &mut meter)?;
        tables.push(table);
    }
    let inherited = tables.iter().flat_map(|table| table.inherited.keys().cloned()).collect();
    for table in tables {
        table.finish(&draft.folder(), &mut summary)?;
    }
    note_own_codes(settings, &shards, &inherited, &mut summary)?;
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

/// Says which columns of categories may have other codes than in the training set.
fn note_own_codes(
    settings: &Converter,
    shards: &[&Shard],
    inherited: &HashSet<String>,
    summary: &mut Summary,
) -> Result<()> {
    let wording = settings.wording;
    let coded = summary.columns.iter().filter(|column| column.vocabulary.is_some());
    let mut coded = coded.filter(|column| !inherited.contains(&column.source_name));
    let note = if let Some(folder) = &settings.vocabularies {
        let earlier = Summary::read(folder)?.columns;
        let given: HashSet<_> =
            earlier.iter().filter(|it| it.vocabulary.is_some()).map(|it| &it.source_name).collect();
        coded.find(|column| !given.contains(&column.source_name)).map(|column| {
            let (folder, name) = (folder.display(), &column.source_name);
            format!(
                "{folder} has no vocabulary for {name:?}, so its codes are not those of that folder"
            )
        })
    } else {
        // Folders of images take their training set's classes by themselves.
        let table = shards.iter().find(|shard| !matches!(shard.format, Format::Images(_)));
        let training = |column| Some((column, read::training_split(&table?.path)?));
        let is_read = |training: &Path| {
            shards.iter().any(|it| absolute(&it.path).is_ok_and(|it| it.starts_with(training)))
        };
        coded.next().and_then(training).filter(|(_, it)| !is_read(it)).map(|(column, training)| {
            format!(
                "the codes of {:?} follow this split's own categories, so they may differ from those of {}; to keep them, convert that first and give its folder as {}",
                column.name,
                training.display(),
                wording.name("vocabularies")
            )
        })
    };
    summary.notes.extend(note);
    Ok(())
}
