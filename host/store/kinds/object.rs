//! An object in a bucket, or at an address on the web.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::Result;
use crate::store::blob::{Blob, Handle, Identity, Medium};
use crate::store::finding::address::redacted;
use crate::store::requests::depot::Depot;
use crate::store::requests::download::Download;
use crate::store::requests::parcels::REQUEST_BYTES;
use crate::store::requests::remote::Remote;
use crate::store::requests::store::ObjectVersion;
use crate::store::reserves::Reserves;

struct ObjectBlob {
    /// Its address, with no secret in it.
    path: PathBuf,
    len: usize,
    identity: Identity,
    remote: Arc<dyn Remote>,
}

impl ObjectVersion {
    /// Makes a blob of the object, with no request. Blobs that share a `remote` share what a loader has
    /// fetched ahead.
    pub fn blob(&self, address: &Path, remote: Option<Arc<dyn Remote>>) -> Arc<dyn Blob> {
        let address = redacted(&address.to_string_lossy());
        let (identity, own) = self.found.open(&address);
        let remote = remote.unwrap_or(own);
        Arc::new(ObjectBlob { path: address.into(), len: self.len, identity, remote })
    }
}

impl Blob for ObjectBlob {
    fn path(&self) -> &Path {
        &self.path
    }

    fn len(&self) -> usize {
        self.len
    }

    fn identity(&self) -> Identity {
        self.identity
    }

    fn medium(&self) -> Medium {
        Medium::Bucket
    }

    fn open(&self, direct: bool) -> Result<Box<dyn Handle>> {
        self.open_with(&Reserves::shared(), direct)
    }

    fn open_with(&self, reserves: &Arc<Reserves>, _: bool) -> Result<Box<dyn Handle>> {
        let (remote, depot) = (Arc::clone(&self.remote), Arc::clone(&reserves.depot));
        let own = (depot.budget == 0).then(|| Download::new(&remote, &depot, self.len).into());
        Ok(Box::new(ObjectHandle { remote, depot, len: self.len, own }))
    }

    fn remote(&self) -> Option<&Arc<dyn Remote>> {
        Some(&self.remote)
    }
}

struct ObjectHandle {
    remote: Arc<dyn Remote>,
    depot: Arc<Depot>,
    len: usize,
    /// Outside a loader, a handle has one reader and reads ahead of it.
    own: Option<Mutex<Download>>,
}

impl Handle for ObjectHandle {
    fn read_at(&self, out: &mut [u8], offset: usize) -> io::Result<usize> {
        let bytes = offset..self.len.min(offset.saturating_add(out.len()));
        if bytes.is_empty() {
            return Ok(0);
        }
        let get = |download: &mut Download| download.get(bytes.clone(), bytes.len());
        let got = match self.own.as_ref().and_then(Mutex::try_lock) {
            Some(mut own) => get(&mut own),
            None => {
                let end = bytes.end.min(offset + REQUEST_BYTES);
                get(&mut Download::new(&self.remote, &self.depot, end))
            }
        };
        let got = got.map_err(io::Error::other)?;
        out[..got.len()].copy_from_slice(&got);
        Ok(got.len())
    }
}
