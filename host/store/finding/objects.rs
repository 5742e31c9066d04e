//! Finding objects in few requests.
//!
//! A listing tells of a thousand objects in the time that it takes to ask for one. So listings are
//! preferred where many are needed, and every answer is remembered until the dataset is open.

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::Path;

use parking_lot::Mutex;

use super::address::{is_web, redacted};
use super::listings::{Listings, Named, Names};
use super::paths::split_name;
use super::signatures::Signatures;
use super::stores::ObjectStores;
use crate::store::parallel::in_parallel;
use crate::store::requests::store::{ObjectVersion, Reach};
use crate::{Error, Result};

/// The entries that one request lists.
pub const PAGE: usize = 1000;
/// The objects that can be asked for one by one in the time of a page.
const WAVE: usize = 64;

pub struct ObjectFinder {
    pub signatures: Signatures,
    stores: ObjectStores,
    listings: Mutex<Listings>,
    asked: Mutex<HashMap<String, Option<ObjectVersion>>>,
}

/// Takes a denial for an absence. A user who may read objects but not list them is denied those that do
/// not exist.
pub fn unless_denied<T: Default>(outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::PermissionDenied => {
            Ok(T::default())
        }
        other => other,
    }
}

/// Whether a web address has braces to expand. A real one would have them escaped.
fn is_web_pattern(address: &str) -> bool {
    is_web(address) && address.contains('{') && address.contains('}')
}

impl ObjectFinder {
    pub fn new(options: &BTreeMap<String, String>) -> Self {
        let (signatures, listings, asked) = Default::default();
        Self { signatures, stores: ObjectStores::new(options), listings, asked }
    }

    fn recalled(&self, address: &str) -> Option<Option<ObjectVersion>> {
        if address.ends_with('/')
            || is_web_pattern(address)
            || !is_web(address) && split_name(address).is_none()
        {
            return Some(None);
        }
        let asked = self.asked.lock().get(address).cloned();
        asked.or_else(|| Some(self.listings.lock().named(address)?.object))
    }

    pub fn object(&self, address: &str) -> Result<Option<ObjectVersion>> {
        self.recalled(address).map_or_else(|| self.ask(address), Ok)
    }

    /// As `object`, but it asks the store even if there is an earlier answer.
    pub fn ask(&self, address: &str) -> Result<Option<ObjectVersion>> {
        let object = self.stores.of(address).find(&self.signatures.signed(address))?;
        self.asked.lock().insert(address.into(), object.clone());
        Ok(object)
    }

    pub fn named(&self, address: &str) -> Result<Named> {
        let (object, folder) = (self.object(address)?, address.trim_end_matches('/'));
        if is_web(address) {
            return Ok(Named {
                object,
                is_folder: address.ends_with('/') && !is_web_pattern(address),
            });
        }
        let listed = self.listings.lock().named(folder);
        let is_folder = match listed {
            Some(named) => named.is_folder,
            None if object.as_ref().is_some_and(|object| object.len > 0) => false,
            None => self.some_names(folder, "", PAGE)?.is_none_or(|names| !names.is_empty()),
        };
        Ok(Named { object, is_folder })
    }

    /// The folder's names that begin with `start`, and perhaps others.
    pub fn names(&self, folder: &str, start: &str) -> Result<Names> {
        Ok(self.some_names(folder, start, usize::MAX)?.unwrap_or_default())
    }

    /// As `names`, but it may give up and return `None` if there are over `most`.
    pub fn some_names(&self, folder: &str, start: &str, most: usize) -> Result<Option<Names>> {
        if is_web(folder) {
            return Err(Error::file(
                Path::new(folder),
                "is on a web server, which does not list its files, so no wildcard can be matched there; name them in a list, or with braces, as in part-{000..127}.parquet",
            ));
        }
        let folder = folder.trim_end_matches('/');
        if let Some(known) = self.listings.lock().names(folder, start) {
            return Ok(Some(known));
        }
        let prefix = format!("{folder}/{start}");
        let found = self.stores.of(&prefix).list_keys(&prefix, Reach::Folder(most))?;
        Ok(found.map(|found| self.listings.lock().add(folder, start, found)))
    }

    /// Lists all that lies within a folder. Pages follow one another, so each subfolder has its own.
    pub fn survey(&self, folder: &str) -> Result<()> {
        let names = self.names(folder, "")?;
        let inner = names.iter().filter(|(name, it)| it.is_folder && !name.starts_with('.'));
        let inner = inner.map(|(name, _)| format!("{}/{name}", folder.trim_end_matches('/')));
        let is_new = |inner: &String| self.listings.lock().names(inner, "").is_none();
        let list = |inner: &String| {
            let found = self.stores.of(folder).list_keys(&format!("{inner}/"), Reach::Tree)?;
            self.listings.lock().add(inner, "", found.unwrap_or_default());
            Ok(())
        };
        in_parallel(&Vec::from_iter(inner.filter(is_new)), list).map(drop)
    }

    /// Lists the folders that hold many of these addresses, where that is quicker than asking for each.
    pub fn foresee<'a>(&self, addresses: impl Iterator<Item = &'a str>) -> Result<()> {
        // The number of names in each folder, and the start that they share.
        let mut folders = HashMap::<&str, (usize, &str)>::new();
        let unknown = addresses.filter(|it| !is_web(it) && self.recalled(it).is_none());
        for (folder, name) in unknown.filter_map(split_name) {
            let (count, start) = folders.entry(folder).or_insert((0, name));
            let shared = start.chars().zip(name.chars()).take_while(|(a, b)| a == b);
            (*count, *start) = (*count + 1, &name[..shared.map(|(it, _)| it.len_utf8()).sum()]);
        }
        let crowded = Vec::from_iter(folders.into_iter().filter(|(_, (count, _))| *count > WAVE));
        let list = |&(folder, (count, start)): &(&str, (usize, &str))| {
            unless_denied(self.some_names(folder, start, count / WAVE * PAGE))
        };
        in_parallel(&crowded, list).map(drop)
    }

    pub fn put(&self, address: &str, bytes: Vec<u8>) -> Result<()> {
        self.stores.of(address).put(&self.signatures.signed(address), bytes)
    }

    /// The error for an address at which nothing was found.
    pub fn absence(&self, address: &str) -> Error {
        self.stores.of(address).absence(&redacted(address))
    }
}
