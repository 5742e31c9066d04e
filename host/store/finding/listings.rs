//! What listings have shown of the folders in buckets, so that nothing is asked twice.

use std::collections::HashMap;
use std::sync::Arc;

use super::paths::split_name;
use crate::store::requests::store::{ListedKeys, ObjectVersion};

/// What has one name in a folder. A bucket lets an object and a folder share it.
#[derive(Clone, Default)]
pub struct Named {
    pub object: Option<ObjectVersion>,
    pub is_folder: bool,
}

impl Named {
    pub fn exists(&self) -> bool {
        self.is_folder || self.object.is_some()
    }

    /// Some programs mark a folder with an empty object of its name.
    pub fn is_only_folder(&self) -> bool {
        self.is_folder && self.object.as_ref().is_none_or(|object| object.len == 0)
    }
}

/// The entries of a folder, in the order of their names' bytes.
pub type Names = Arc<[(Box<str>, Named)]>;

/// For each folder, with no slash at its end, the starts of names that were listed and what they gave.
#[derive(Default)]
pub struct Listings(HashMap<String, Vec<(String, Names)>>);

impl Listings {
    /// All of the folder's names that begin with `start`, and perhaps others.
    pub fn names(&self, folder: &str, start: &str) -> Option<Names> {
        let own = self.listed(folder, start).cloned();
        own.or_else(|| self.named(folder).filter(|it| !it.is_folder).map(|_| Names::default()))
    }

    fn listed(&self, folder: &str, start: &str) -> Option<&Names> {
        self.0.get(folder)?.iter().find(|(listed, _)| start.starts_with(listed)).map(|it| &it.1)
    }

    /// Returns what is at an address, or `None` if no listing so far would have shown it.
    pub fn named(&self, address: &str) -> Option<Named> {
        let (folder, name) = split_name(address)?;
        let Some(names) = self.listed(folder, name) else {
            return self.named(folder).filter(|it| !it.is_folder).map(|_| Named::default());
        };
        let found = names.binary_search_by(|(own, _)| (**own).cmp(name));
        Some(found.map_or_else(|_| Named::default(), |at| names[at].1.clone()))
    }

    /// Takes in what lies within `folder` and begins with `start`, at any depth.
    pub fn add(&mut self, folder: &str, start: &str, (objects, folders): ListedKeys) -> Names {
        // The client may spell the root otherwise, so keys are told by their depth.
        let depth = folder.matches('/').count() + 2;
        let within = |address: &str| Some(address.splitn(depth, '/').nth(depth - 1)?.to_owned());
        let objects = objects.into_iter().map(|(address, it)| (within(&address), Some(it)));
        let mut all = HashMap::<String, Vec<(Box<str>, Named)>>::new();
        for (key, mut object) in objects.chain(folders.iter().map(|it| (within(it), None))) {
            let Some(mut key) = key.as_deref().map(|key| key.trim_end_matches('/')) else {
                continue;
            };
            loop {
                let (parent, name) = key.rsplit_once('/').unwrap_or(("", key));
                let entry =
                    (name.into(), Named { is_folder: object.is_none(), object: object.take() });
                if let Some(known) = all.get_mut(parent) {
                    known.push(entry);
                    break;
                }
                all.insert(parent.into(), vec![entry]);
                if parent.is_empty() {
                    break;
                }
                key = parent;
            }
        }
        let own = sorted(all.remove("").unwrap_or_default());
        self.0.entry(folder.into()).or_default().push((start.into(), Arc::clone(&own)));
        for (inner, names) in all {
            self.0.insert(format!("{folder}/{inner}"), vec![(String::new(), sorted(names))]);
        }
        own
    }
}

fn sorted(mut names: Vec<(Box<str>, Named)>) -> Names {
    names.sort_by(|a, b| a.0.cmp(&b.0));
    names.dedup_by(|(name, named), (kept_name, kept)| {
        if name == kept_name {
            kept.is_folder |= named.is_folder;
            kept.object = kept.object.take().or(named.object.take());
        }
        name == kept_name
    });
    names.into()
}
