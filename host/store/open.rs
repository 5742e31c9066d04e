//! The list of stores: files, and objects at addresses.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::{Blob, file};
use crate::Result;

/// The file at `path`, which is never empty.
pub fn open(path: &Path) -> Result<Arc<dyn Blob>> {
    Ok(Arc::new(file::FileBlob::open(path)?))
}

/// Objects, and the addresses of folders.
pub type Found = (Vec<Arc<dyn Blob>>, Vec<String>);

/// How much of what begins with a prefix is listed.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "buckets"), allow(dead_code))]
pub enum Reach {
    /// One folder, and nothing at all if it has over this many entries.
    Folder(usize),
    Tree,
}

/// The client for addresses, or in a build without one the error that says so.
pub struct ObjectStores(#[cfg(feature = "buckets")] super::BucketClient);

#[cfg(feature = "buckets")]
impl ObjectStores {
    pub fn new(options: &BTreeMap<String, String>) -> Self {
        Self(super::BucketClient::new(options.clone()))
    }

    pub fn stat(&self, address: &str) -> Result<Option<Arc<dyn Blob>>> {
        Ok(self.0.stat(address)?.map(|object| self.0.blob(&object)))
    }

    pub fn list(&self, prefix: &str, reach: Reach) -> Result<Option<Found>> {
        let listing = match reach {
            Reach::Folder(most) => self.0.list_some(prefix, most)?,
            Reach::Tree => Some(self.0.list(prefix, true)?),
        };
        let blob = |object| self.0.blob(&object);
        Ok(listing.map(|it| (it.objects.into_iter().map(blob).collect(), it.folders)))
    }

    pub fn put(&self, address: &str, bytes: Vec<u8>) -> Result<()> {
        self.0.put(address, bytes)
    }

    pub fn absence(address: &str) -> crate::Error {
        super::no_such_object(address)
    }
}

#[cfg(not(feature = "buckets"))]
impl ObjectStores {
    pub fn new(_: &BTreeMap<String, String>) -> Self {
        Self()
    }

    pub fn stat(&self, address: &str) -> Result<Option<Arc<dyn Blob>>> {
        Err(Self::absence(address))
    }

    pub fn list(&self, prefix: &str, _: Reach) -> Result<Option<Found>> {
        Err(Self::absence(prefix))
    }

    pub fn put(&self, address: &str, _: Vec<u8>) -> Result<()> {
        Err(Self::absence(address))
    }

    pub fn absence(address: &str) -> crate::Error {
        crate::Error::file(
            Path::new(&super::address::redacted(address)),
            "is an address, and this build reads only files; enable gpufeed's Cargo feature `buckets`",
        )
    }
}
