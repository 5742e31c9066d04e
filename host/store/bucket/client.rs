//! What the rest of the library asks of buckets.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{PutOptions, PutPayload};

use super::effort::RequestEffort;
use super::fault::Purpose;
use super::listing::{ObjectListing, list};
use super::location::Location;
use super::ranges::{ObjectInfo, RemoteObject, find};
use super::runtime::{StoreAccess, wait_for};
use super::transport::within;
use crate::Result;
use crate::store::blob::Blob;
use crate::store::kinds::object::ObjectBlob;
use crate::store::requests::remote::Traffic;

const FINDS_AT_ONCE: usize = 64;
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

    /// `None` if there is no such object.
    pub fn stat(&self, address: &str) -> Result<Option<ObjectInfo>> {
        Ok(self.stat_all(&[address.to_owned()])?.pop().flatten())
    }

    pub fn stat_all(&self, addresses: &[String]) -> Result<Vec<Option<ObjectInfo>>> {
        let (access, addresses) = (Arc::clone(&self.0), addresses.to_vec());
        let finds = addresses.into_iter().enumerate().map(move |(at, address)| {
            let access = Arc::clone(&access);
            async move { find(&access, &address).await.map(|found| (at, found)) }
        });
        // One request that is made again holds up no others.
        let mut found: Vec<_> =
            wait_for(stream::iter(finds).buffer_unordered(FINDS_AT_ONCE).try_collect())?;
        found.sort_unstable_by_key(|&(at, _)| at);
        Ok(found.into_iter().map(|(_, found)| found).collect())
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

    /// It makes no request.
    pub fn blob(&self, info: &ObjectInfo) -> Arc<dyn Blob> {
        let remote = Arc::new(RemoteObject { access: Arc::clone(&self.0), info: info.clone() });
        Arc::new(ObjectBlob {
            path: info.url.clone().into(),
            len: info.len,
            identity: info.identity(),
            remote,
        })
    }

    /// Makes or replaces an object, all at once.
    pub fn put(&self, address: &str, bytes: Vec<u8>) -> Result<()> {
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
