//! Giving a table its partitions, with the codes that they have in the training split.

use std::collections::BTreeSet;
use std::path::Path;

use gpufeed::internal::partition_number_type;

use super::Shard;
use super::agreement::training_categories;
use crate::partitions::{Partitions, listed};
use crate::write::Table;

pub fn find(shards: &[Shard], table: &mut Table) {
    let own = table.settings.sources.iter().filter(|(name, _)| name.as_deref() == table.name);
    let files = shards.iter().map(|shard| shard.path.as_path()).filter(|path| !path.is_dir());
    let partitions = Partitions::find(own.map(|(_, path)| path.as_path()), &Vec::from_iter(files));
    let Some(key) = partitions.names().next() else { return };
    if let Some(name) = table.name {
        return table.note(format!(
            "the partitions' {key:?} was left out, as the source {name:?} gives one column; to keep it, give the source no name"
        ));
    }
    for name in partitions.names() {
        let codes = partitions.root.as_ref().and_then(|root| codes(root, name, &partitions, table));
        table.inherited.extend(codes.map(|codes| (name.clone(), codes)));
    }
    table.partitions = partitions;
}

/// The vocabulary that a key has in the training split, if it is one of categories there.
fn codes(
    root: &Path,
    name: &str,
    partitions: &Partitions,
    table: &mut Table,
) -> Option<Vec<Option<String>>> {
    let settings = table.settings;
    // Fills and words for gaps change a vocabulary, so then the names of folders do not tell it.
    if table.given.contains_key(name)
        || table.chosen().is_some_and(|all| all.iter().all(|chosen| chosen != name))
        || settings.fills.contains_key(name)
        || !settings.missing.is_empty()
    {
        return None;
    }
    let is_forced = table.is_categories(name);
    // Numbers stand for themselves, so they have no codes to agree on.
    let list = |folder: &Path| {
        let words: BTreeSet<_> = listed(folder, name).into_iter().flatten().collect();
        let is_text = is_forced || partition_number_type(words.iter()).is_none();
        if is_text { words } else { BTreeSet::new() }
    };
    let (training, known) = training_categories(root, name, &partitions.values(name), list, table)?;
    let gap = listed(&training, name).contains(&None).then_some(None);
    Some(known.into_iter().map(Some).chain(gap).collect())
}
