//! What the rest of the library asks of buckets.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use object_store::{PutOptions, PutPayload};

use super::effort::RequestEffort;
use super::fault::Purpose;
use super::listing::{ObjectListing, list};
use super::location::Location;
use super::ranges::{ObjectInfo, RemoteObject, find};
use super::runtime::{StoreAccess, wait_for};
use super::transport::within;
use crate::Result;
use crate::store::requests::remote::Traffic;
use crate::store::requests::store::{ListedKeys, ObjectVersion, Reach, StoreClient};

/// An upload shows no progress, so it gets the time that it takes at this many bytes a second.
const SLOW_UPLOAD: u64 = 256 << 10;

/// Any buckets and web servers, with one set of options. Its methods wait, and can be interrupted.
#[derive(Clone)]
pub struct BucketClient(Arc<StoreAccess>);

impl fmt::Debug for BucketClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BucketClient").field(&self.0.options.keys()).finish()
    }
}

impl BucketClient {
    /// The options are checked when a store is first used, since each has its own.
    pub fn new(options: BTreeMap<String, String>) -> Self {
        Self(Arc::new(StoreAccess::new(options)))
    }

    /// Returns `None` if there is no such object.
    pub fn stat(&self, address: &str) -> Result<Option<ObjectInfo>> {
        let (access, address) = (Arc::clone(&self.0), address.to_owned());
        wait_for(async move { find(&access, &address).await })
    }

    /// What begins with `prefix`, which may end within a name. A recursive listing has no folders.
    pub fn list(&self, prefix: &str, is_recursive: bool) -> Result<ObjectListing> {
        let (access, prefix) = (Arc::clone(&self.0), prefix.to_owned());
        let listing =
            wait_for(async move { list(&access, &prefix, is_recursive, usize::MAX).await })?;
        Ok(listing.unwrap_or_default())
    }

    /// One level, or `None` as soon as it has more than `most` entries with more to come.
    pub fn list_some(&self, prefix: &str, most: usize) -> Result<Option<ObjectListing>> {
        let (access, prefix) = (Arc::clone(&self.0), prefix.to_owned());
        wait_for(async move { list(&access, &prefix, false, most).await })
    }

    /// Takes the address out of what is known of an object, and makes a version of the rest.
    fn version(&self, mut info: ObjectInfo) -> (String, ObjectVersion) {
        let (address, len) = (std::mem::take(&mut info.url), info.len);
        let found = Arc::new(RemoteObject { access: Arc::clone(&self.0), info });
        (address, ObjectVersion { len, found })
    }
}

impl StoreClient for BucketClient {
    fn find(&self, address: &str) -> Result<Option<ObjectVersion>> {
        Ok(self.stat(address)?.map(|info| self.version(info).1))
    }

    fn list_keys(&self, prefix: &str, reach: Reach) -> Result<Option<ListedKeys>> {
        let listing = match reach {
            Reach::Folder(most) => self.list_some(prefix, most)?,
            Reach::Tree => Some(self.list(prefix, true)?),
        };
        let version = |info| self.version(info);
        Ok(listing.map(|it| (it.objects.into_iter().map(version).collect(), it.folders)))
    }

    fn put(&self, address: &str, bytes: Vec<u8>) -> Result<()> {
        let (access, location) = (Arc::clone(&self.0), Location::parse(address)?);
        let sending = Duration::from_secs(bytes.len() as u64 / SLOW_UPLOAD);
        wait_for(async move {
            let (key, payload, traffic) =
                (&location.checked(&location.key)?, &PutPayload::from(bytes), Traffic::default());
            let mut effort = RequestEffort::new(&access, &location, Purpose::Write, &traffic)?;
            let put = effort.run(|link, patience| async move {
                within(
                    patience + sending,
                    link.store().put_opts(key, payload.clone(), PutOptions::default()),
                )
                .await
            });
            put.await.map(drop)
        })
    }
}

#[cfg(test)]
impl BucketClient {
    pub fn blob(&self, info: &ObjectInfo) -> Arc<dyn crate::store::Blob> {
        self.version(info.clone()).1.blob(info.url.as_ref(), None)
    }
}
