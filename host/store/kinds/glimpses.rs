//! Remembering the short reads of objects while a dataset is opened.
//!
//! A header is sniffed, and then parsed in several small steps. Each of those would be a request.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::Result;
use crate::store::blob::{Blob, Handle, Identity, Medium};
use crate::store::requests::remote::Remote;
use crate::store::reserves::Reserves;

/// The least that is asked for, and the most that is remembered of one read.
const GLIMPSE_BYTES: Range<usize> = 4 << 10..8 << 10;
/// This many are remembered of one object. A scan makes many more short reads, and does not come back
/// to them.
const MOST_GLIMPSES: usize = 32;
const MOST_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Glimpses {
    /// For each object, its glimpses and where they begin.
    all: HashMap<Identity, Vec<(usize, Vec<u8>)>>,
    bytes: usize,
}

/// Wraps an object so that its short reads are remembered, for as long as `glimpses` lives.
pub fn glimpsed(object: Arc<dyn Blob>, glimpses: &Arc<Mutex<Glimpses>>) -> Arc<dyn Blob> {
    Arc::new(GlimpsedBlob { object, glimpses: Arc::downgrade(glimpses) })
}

#[derive(Clone)]
struct GlimpsedBlob {
    object: Arc<dyn Blob>,
    glimpses: Weak<Mutex<Glimpses>>,
}

impl Blob for GlimpsedBlob {
    fn path(&self) -> &Path {
        self.object.path()
    }

    fn len(&self) -> usize {
        self.object.len()
    }

    fn identity(&self) -> Identity {
        self.object.identity()
    }

    fn medium(&self) -> Medium {
        self.object.medium()
    }

    fn open(&self, direct: bool) -> Result<Box<dyn Handle>> {
        Ok(Box::new(GlimpsingHandle { blob: self.clone(), inner: self.object.open(direct)? }))
    }

    fn open_with(&self, reserves: &Arc<Reserves>, direct: bool) -> Result<Box<dyn Handle>> {
        let inner = self.object.open_with(reserves, direct)?;
        Ok(match self.glimpses.strong_count() {
            0 => inner,
            _ => Box::new(GlimpsingHandle { blob: self.clone(), inner }),
        })
    }

    fn remote(&self) -> Option<&Arc<dyn Remote>> {
        self.object.remote()
    }
}

struct GlimpsingHandle {
    blob: GlimpsedBlob,
    inner: Box<dyn Handle>,
}

impl Handle for GlimpsingHandle {
    fn read_at(&self, out: &mut [u8], offset: usize) -> io::Result<usize> {
        let GlimpsedBlob { object, glimpses } = &self.blob;
        let mut end = object.len().min(offset.saturating_add(out.len()));
        let Some(glimpses) = glimpses.upgrade().filter(|_| offset < end) else {
            return self.inner.read_at(out, offset);
        };
        let has_room = {
            let glimpses = glimpses.lock();
            let own = glimpses.all.get(&object.identity()).map_or(&[][..], |own| own);
            let spans = || own.iter().map(|(start, bytes)| (*start..start + bytes.len(), bytes));
            if let Some((span, bytes)) = spans().find(|(span, _)| span.contains(&offset)) {
                return io::Read::read(&mut &bytes[offset - span.start..], out);
            }
            // The end of a footer is read before the whole of it.
            let rest = spans().find(|(span, _)| span.contains(&(end - 1)));
            end = rest.map_or(end, |(span, _)| span.start);
            own.len() < MOST_GLIMPSES && glimpses.bytes < MOST_BYTES
        };
        if !has_room || end - offset > GLIMPSE_BYTES.end {
            return self.inner.read_at(&mut out[..end - offset], offset);
        }
        let start = offset.min(object.len().saturating_sub(GLIMPSE_BYTES.start));
        let len = end.max(start + GLIMPSE_BYTES.start).min(object.len()) - start;
        let mut bytes = vec![0; len];
        object.read(&*self.inner, start, &mut bytes, len).map_err(io::Error::other)?;
        let count = io::Read::read(&mut &bytes[offset - start..], out);
        let mut glimpses = glimpses.lock();
        glimpses.bytes += len;
        glimpses.all.entry(object.identity()).or_default().push((start, bytes));
        count
    }
}
