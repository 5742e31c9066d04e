//! WebDataset's tar shards, in which neighbouring members with one key are a sample.

mod catalog;
mod cells;
mod columns;
mod keys;
mod members;
mod samples;
mod scan;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use catalog::{Catalog, Series};
use columns::TarShard;
use keys::{image_rank, role_and_kind};
use samples::{SampleKeys, Samples};
use scan::{TarIndexer, UNPACK, check_endings};

use super::indexing::indexes;
use crate::source::{OpenOptions, Table};
use crate::store::Blob;
use crate::{Error, Result};

pub fn open(files: &[Arc<dyn Blob>], options: &OpenOptions) -> Result<Table> {
    let shard = |(file, Catalog { outline, starts }): (&Arc<dyn Blob>, _)| TarShard {
        samples: Arc::new(Samples { file: Arc::clone(file), starts }),
        outline,
    };
    let catalogs = indexes(&TarIndexer, files, options)?;
    let mut shards = Vec::from_iter(files.iter().zip(catalogs).map(shard));
    let mut table = Table { notes: notes(&shards), ..Table::default() };
    // A writer may leave a last shard with no samples.
    shards.retain(|shard| shard.outline.samples > 0);
    if shards.is_empty() {
        let problem =
            format!("is empty: it has 0 rows, as no member is named KEY.ENDING; {UNPACK}");
        return Err(Error::file(files[0].path(), problem));
    }
    let columns = columns(&shards, options)?;
    // With none of the wanted ones there, all are opened so that the error can list them.
    let has_wanted = columns.keys().any(|name| options.wants(name));
    for (name, endings) in columns.iter().filter(|(name, _)| options.wants(name) || !has_wanted) {
        columns::add(&mut table, &mut shards, name, endings, options)?;
    }
    let (first, is_plain) = (shards[0].path(), !options.has_chosen());
    if let Some(skipped) = table.skipped.first().filter(|_| is_plain && table.columns.is_empty()) {
        let problem = skipped.describe();
        let unpack = if problem.contains(UNPACK) { String::new() } else { format!("; {UNPACK}") };
        return Err(Error::file(&skipped.path, format!("has nothing to load: {problem}{unpack}")));
    }
    if is_plain
        && shards.iter().any(|shard| shard.outline.has_folders)
        && columns.keys().all(|name| image_rank(name).is_some())
    {
        table.notes.push(format!(
            "the folders within {} give no labels; if they are classes, unpack it with `tar -xf` and open the folder, and if not, name the images in `columns`",
            first.display()
        ));
    }
    let ends = shards.iter().scan(0, |end, shard| {
        *end += shard.outline.samples as u64;
        Some((Arc::clone(&shard.samples), *end))
    });
    let keys = Arc::new(SampleKeys(ends.collect()));
    for column in table.columns.iter_mut().filter(|column| !column.field.is_encoded) {
        column.file_names = Some(Arc::clone(&keys) as _);
    }
    Ok(table)
}

/// Each column's endings. Images that differ only in their format are one column, unless a sample
/// has two of them.
fn columns(shards: &[TarShard], options: &OpenOptions) -> Result<BTreeMap<String, Vec<String>>> {
    let mut endings = BTreeSet::new();
    for shard in shards {
        for Series { ending, .. } in &shard.outline.series {
            endings.insert(ending);
            check_endings(&*shard.samples.file, endings.len(), ending)?;
        }
    }
    let (mut columns, mut roles) = (BTreeMap::new(), BTreeMap::<_, Vec<String>>::new());
    for ending in endings {
        match image_rank(ending) {
            Some(_) => roles.entry(role_and_kind(ending).0).or_default().push(ending.clone()),
            None => drop(columns.insert(ending.clone(), vec![ending.clone()])),
        }
    }
    for (role, all) in roles {
        let is_in_all = |ending: &String| {
            shards.iter().all(|it| it.count(std::slice::from_ref(ending)) == it.outline.samples)
        };
        let is_only = all.len() == 1;
        let (mut apart, mut mixed): (Vec<_>, Vec<_>) =
            all.iter().cloned().partition(|ending| !is_only && is_in_all(ending));
        let has_two = |shard: &TarShard| {
            shard.marks(&mixed).iter().filter(|&&has| has).count() < shard.count(&mixed)
        };
        if shards.iter().any(has_two) {
            apart.append(&mut mixed);
        }
        mixed.sort_by_key(|ending| image_rank(ending));
        // The user's name holds whatever these shards have, so that all splits can have one.
        let is_alias = |name: &&String| {
            role_and_kind(name).0 == role && image_rank(name).is_some() && !apart.contains(name)
        };
        let asked = options.images.iter().find(is_alias);
        let chosen = || mixed.iter().find(|ending| options.is_chosen(ending)).or(mixed.first());
        if let Some(name) = asked.or_else(chosen).filter(|_| !mixed.is_empty()) {
            columns.insert(name.clone(), mixed.clone());
        }
        columns.extend(apart.into_iter().map(|ending| (ending.clone(), vec![ending])));
    }
    Ok(columns)
}

fn notes(shards: &[TarShard]) -> Vec<String> {
    let strays = || shards.iter().filter_map(|it| Some((it.path(), it.outline.strays.as_ref()?)));
    let strays = strays().next().map(|(path, (_, name))| {
        format!(
            "links, and members like those of no sample, are passed over: {} in all, such as {name} in {}",
            strays().map(|(_, (count, _))| count).sum::<usize>(),
            path.display()
        )
    });
    let repeated = shards.iter().find_map(|shard| {
        let (key, path) = (shard.outline.repeated_key.as_ref()?, shard.path().display());
        Some(format!("{path} has several samples with the key {key:?}, and each is a row"))
    });
    strays.into_iter().chain(repeated).collect()
}
