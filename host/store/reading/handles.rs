//! The blobs that one loader has open.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::store::blob::{Blob, Handle};
use crate::store::reserves::Reserves;

/// The blobs with their handles, by their addresses in memory.
///
/// A handle stays open from its first use, as far as the limit on descriptors allows. None is closed
/// to make room: under a shuffle, one shard is as likely to be needed next as another.
pub struct Handles {
    blobs: HashMap<usize, (Arc<dyn Blob>, Both)>,
    pub reserves: Arc<Reserves>,
}

/// A handle for reads through the page cache, and one for direct reads.
type Both = [OnceLock<Box<dyn Handle>>; 2];

/// A handle that is kept, or one that is closed after this use.
pub enum HandleRef<'a> {
    Kept(&'a dyn Handle),
    Own(Box<dyn Handle>),
}

impl Handles {
    pub fn new<'a>(blobs: impl IntoIterator<Item = &'a Arc<dyn Blob>>) -> Self {
        Self::with(Reserves::shared(), blobs)
    }

    pub fn with<'a>(
        reserves: Arc<Reserves>,
        blobs: impl IntoIterator<Item = &'a Arc<dyn Blob>>,
    ) -> Self {
        let entry = |blob: &Arc<dyn Blob>| (blob.address(), (Arc::clone(blob), Both::default()));
        Self { blobs: blobs.into_iter().map(entry).collect(), reserves }
    }

    /// The one of its blobs that has this address.
    pub(super) fn blob(&self, address: usize) -> &dyn Blob {
        &*self.blobs[&address].0
    }

    pub fn get(&self, blob: &dyn Blob, direct: bool) -> Result<HandleRef<'_>> {
        let place = self.blobs.get(&blob.address()).map(|(_, both)| &both[usize::from(direct)]);
        if let Some(kept) = place.and_then(OnceLock::get) {
            return Ok(HandleRef::Kept(&**kept));
        }
        let opened = blob.open_with(&self.reserves, direct)?;
        Ok(match place.filter(|_| opened.may_stay_open()) {
            Some(place) => HandleRef::Kept(&**place.get_or_init(|| opened)),
            None => HandleRef::Own(opened),
        })
    }
}

impl<'a> Deref for HandleRef<'a> {
    type Target = dyn Handle + 'a;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Kept(handle) => *handle,
            Self::Own(handle) => &**handle,
        }
    }
}
