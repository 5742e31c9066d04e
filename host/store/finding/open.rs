//! The list of stores: files, and objects at addresses.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::Result;
use crate::store::Blob;
use crate::store::kinds::file;
use crate::store::requests::remote::Remote;

/// The file at `path`, which is never empty.
pub fn open(path: &Path) -> Result<Arc<dyn Blob>> {
    Ok(Arc::new(file::FileBlob::open(path)?))
}

/// An object as it was found. It lacks its address, which those who keep millions know already.
#[derive(Clone)]
pub struct ObjectVersion {
    pub len: usize,
    #[cfg(feature = "buckets")]
    found: (crate::store::BucketClient, crate::store::ObjectInfo),
}

/// Objects with their addresses, and the addresses of folders.
pub type ListedKeys = (Vec<(String, ObjectVersion)>, Vec<String>);

/// How much of what begins with a prefix is listed.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "buckets"), allow(dead_code))]
pub enum Reach {
    /// One folder, and nothing at all if it has over this many entries.
    Folder(usize),
    Tree,
}

/// The client for addresses, or in a build without one the error that says so.
pub struct ObjectStores(#[cfg(feature = "buckets")] crate::store::BucketClient);

#[cfg(feature = "buckets")]
impl ObjectStores {
    pub fn new(options: &BTreeMap<String, String>) -> Self {
        Self(crate::store::BucketClient::new(options.clone()))
    }

    pub fn stat(&self, address: &str) -> Result<Option<ObjectVersion>> {
        Ok(self.0.stat(address)?.map(|info| self.version(info).1))
    }

    pub fn list(&self, prefix: &str, reach: Reach) -> Result<Option<ListedKeys>> {
        let listing = match reach {
            Reach::Folder(most) => self.0.list_some(prefix, most)?,
            Reach::Tree => Some(self.0.list(prefix, true)?),
        };
        let version = |info| self.version(info);
        Ok(listing.map(|it| (it.objects.into_iter().map(version).collect(), it.folders)))
    }

    fn version(&self, mut info: crate::store::ObjectInfo) -> (String, ObjectVersion) {
        (
            std::mem::take(&mut info.url),
            ObjectVersion { len: info.len, found: (self.0.clone(), info) },
        )
    }

    pub fn put(&self, address: &str, bytes: Vec<u8>) -> Result<()> {
        self.0.put(address, bytes)
    }

    pub fn absence(address: &str) -> crate::Error {
        crate::store::no_such_object(address)
    }
}

#[cfg(not(feature = "buckets"))]
impl ObjectStores {
    pub fn new(_: &BTreeMap<String, String>) -> Self {
        Self()
    }

    pub fn stat(&self, address: &str) -> Result<Option<ObjectVersion>> {
        Err(Self::absence(address))
    }

    pub fn list(&self, prefix: &str, _: Reach) -> Result<Option<ListedKeys>> {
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

impl ObjectVersion {
    /// Makes no request. Blobs that share a `remote` share what a loader has fetched ahead.
    #[cfg(feature = "buckets")]
    pub fn blob(&self, address: &Path, remote: Option<Arc<dyn Remote>>) -> Arc<dyn Blob> {
        let (client, mut info) = (&self.found.0, self.found.1.clone());
        info.url = super::address::redacted(&address.to_string_lossy());
        let blob = client.blob(&info);
        let Some(remote) = remote else { return blob };
        let (path, len, identity) = (info.url.into(), self.len, blob.identity());
        Arc::new(crate::store::kinds::object::ObjectBlob { path, len, identity, remote })
    }

    #[cfg(not(feature = "buckets"))]
    pub fn blob(&self, _: &Path, _: Option<Arc<dyn Remote>>) -> Arc<dyn Blob> {
        unreachable!("this build finds no objects")
    }
}
