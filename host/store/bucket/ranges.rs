//! Finding an object, and reading ranges of that very version of it.

use std::fmt;
use std::hash::Hasher;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta};

use super::effort::RequestEffort;
use super::fault::{Purpose, RequestFault};
use super::location::Location;
use super::runtime::{StoreAccess, spawn};
use super::transport::{ExactAddress, within};
use crate::Result;
use crate::store::blob::Identity;
use crate::store::finding::address::redacted;
use crate::store::requests::remote::{Arrival, InFlight, Remote, Traffic};
use crate::store::requests::store::FoundObject;

/// An object, as it was when it was found.
#[derive(Clone)]
pub struct ObjectInfo {
    /// Its address, with no secret in it.
    pub url: String,
    pub len: usize,
    /// The whole address, if that is more than `url`.
    private: Option<Box<str>>,
    /// The ETag is kept without its quotes, because Azure's listings lack them.
    etag: Option<Box<str>>,
    /// The time is in whole seconds, as a header gives it, or 0 if the server does not say.
    modified: i64,
}

impl fmt::Debug for ObjectInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ObjectInfo")
            .field("url", &self.url)
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}

fn etag(meta: &ObjectMeta) -> Option<Box<str>> {
    Some(meta.e_tag.as_ref()?.replace('"', "")).filter(|tag| !tag.is_empty()).map(Into::into)
}

impl ObjectInfo {
    pub(super) fn new(address: &str, meta: Option<&ObjectMeta>) -> Self {
        let url = redacted(address);
        Self {
            private: (url != address).then(|| address.into()),
            url,
            len: meta.map_or(0, |meta| meta.size as usize),
            etag: meta.and_then(etag),
            modified: meta.map_or(0, |meta| meta.last_modified.timestamp()),
        }
    }

    fn address(&self) -> &str {
        self.private.as_deref().unwrap_or(&self.url)
    }

    /// It is the same in every process and release, since stored indexes go by it.
    fn identity(&self) -> Identity {
        let mut hasher = fnv::FnvHasher::default();
        // A signature differs from day to day, but without an ETag only the query may tell objects apart.
        for part in [&self.url, self.etag.as_deref().unwrap_or(self.address())] {
            hasher.write(part.as_bytes());
            hasher.write(&[0]);
        }
        hasher.write(&(self.len as u64).to_le_bytes());
        Identity { volume: 0, number: hasher.finish(), modified: (self.modified, 0) }
    }

    /// Whether an answer is of the same version. This catches a change on servers that ignore If-Match,
    /// or have no ETag for it.
    fn is_still(&self, now: &ObjectMeta) -> bool {
        now.size == self.len as u64
            && match (&self.etag, etag(now), now.last_modified.timestamp()) {
                (Some(then), Some(now), _) => {
                    then.trim_start_matches("W/") == now.trim_start_matches("W/")
                }
                (_, _, modified) => {
                    modified == self.modified || modified == 0 || self.modified == 0
                }
            }
    }
}

fn ranged(location: &Location, bytes: Range<usize>) -> GetOptions {
    let mut options = GetOptions {
        range: Some((bytes.start as u64..bytes.end as u64).into()),
        ..GetOptions::default()
    };
    if let Some(url) = &location.exact {
        options.extensions.insert(ExactAddress(url.clone()));
    }
    options
}

/// Asks for the first byte. Unlike HEAD, that suits a signed address, shows whether ranges work, and
/// is refused with a reason.
pub async fn find(access: &StoreAccess, address: &str) -> Result<Option<ObjectInfo>> {
    let (location, traffic) = (&Location::parse(address)?, Traffic::default());
    if location.is_folder() {
        return Ok(None);
    }
    let key = &location.read_key()?;
    let mut effort = RequestEffort::new(access, location, Purpose::Find, &traffic)?;
    let found = effort.run(|link, patience| async move {
        match within(patience, link.store().get_opts(key, ranged(location, 0..1))).await {
            Ok(answer) => {
                let info = ObjectInfo::new(address, Some(&answer.meta));
                // A connection is used again only if its body was read.
                let _ = within(patience, answer.into_stream().try_next()).await;
                Ok(Some(info))
            }
            Err(fault) => match fault.status() {
                Some(404 | 410) if !fault.is_missing_bucket() => Ok(None),
                Some(416) => Ok(Some(ObjectInfo::new(address, None))),
                _ => Err(fault),
            },
        }
    });
    found.await
}

#[derive(Clone)]
pub struct RemoteObject {
    pub access: Arc<StoreAccess>,
    pub info: ObjectInfo,
}

impl FoundObject for RemoteObject {
    fn open(&self, address: &str) -> (Identity, Arc<dyn Remote>) {
        let mut object = self.clone();
        object.info.url = address.to_owned();
        (object.info.identity(), Arc::new(object))
    }
}

impl Remote for RemoteObject {
    fn request(&self, bytes: Range<usize>, traffic: &Arc<Traffic>, done: Arrival) -> InFlight {
        let (object, traffic) = (self.clone(), Arc::clone(traffic));
        Box::new(spawn(async move { object.read(bytes, &traffic).await }, done))
    }
}

impl RemoteObject {
    async fn read(&self, bytes: Range<usize>, traffic: &Traffic) -> Result<Bytes> {
        let location = Location::parse(self.info.address())?;
        let (key, mut body) = (location.read_key()?, Vec::new());
        let mut effort = RequestEffort::new(&self.access, &location, Purpose::Read, traffic)?;
        loop {
            effort.begin().await?;
            // What came before a cut is kept.
            let had = body.len();
            let options = ranged(&location, bytes.start + had..bytes.end);
            let outcome = self.receive(&effort, &key, options, &mut body, bytes.len()).await;
            traffic.bytes.fetch_add((body.len() - had) as u64, Relaxed);
            if body.len() > had {
                effort.progress();
            }
            match outcome {
                Ok(()) => return Ok(body.into()),
                Err(fault) => effort.recover(fault).await?,
            }
        }
    }

    /// One try at filling `body` to `len`.
    async fn receive(
        &self,
        effort: &RequestEffort<'_>,
        key: &Key,
        mut options: GetOptions,
        body: &mut Vec<u8>,
        len: usize,
    ) -> Result<(), RequestFault> {
        // A weak ETag never matches.
        let strong = self.info.etag.as_ref().filter(|tag| !tag.starts_with("W/"));
        options.if_match = strong.map(|tag| format!("\"{tag}\""));
        let answer = within(effort.patience(), effort.link.store().get_opts(key, options)).await?;
        if !self.info.is_still(&answer.meta) {
            return Err(RequestFault::Changed);
        }
        body.reserve_exact(len - body.len());
        let mut chunks = answer.into_stream();
        while body.len() < len {
            let chunk =
                within(effort.patience(), chunks.try_next()).await?.ok_or(RequestFault::Cut)?;
            if chunk.len() > len - body.len() {
                return Err(RequestFault::Other("it has more bytes than were asked for".into()));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(())
    }
}
