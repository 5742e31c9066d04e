//! Passes over a loader, as iterators.

use super::{Batch, Loader};
use crate::Result;

impl Loader {
    /// One pass. It is the next epoch, also if the last pass was left early; after an error,
    /// [`restore`](Self::restore) or [`skip`](Self::skip), it goes on from there.
    pub fn iter(&mut self) -> Batches<'_> {
        Batches { loader: self, repeat: false, begun: false, ended: false }
    }

    /// Epoch after epoch with no end, for training that counts steps.
    pub fn repeat(&mut self) -> Batches<'_> {
        Batches { repeat: true, ..self.iter() }
    }
}

/// A pass over a loader. It ends after an error.
#[derive(Debug)]
pub struct Batches<'a> {
    loader: &'a mut Loader,
    repeat: bool,
    begun: bool,
    ended: bool,
}

impl Batches<'_> {
    /// The loader, for a checkpoint or a report in the middle of the pass.
    pub fn loader(&self) -> &Loader {
        self.loader
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        if self.ended {
            return None;
        }
        if !std::mem::replace(&mut self.begun, true) {
            self.loader.end_pass();
        }
        let mut next = self.loader.next_batch().transpose();
        if self.repeat && next.is_none() {
            next = self.loader.next_batch().transpose();
        }
        self.ended = !matches!(next, Some(Ok(_)));
        next
    }
}

impl<'a> IntoIterator for &'a mut Loader {
    type Item = Result<Batch>;
    type IntoIter = Batches<'a>;

    fn into_iter(self) -> Batches<'a> {
        self.iter()
    }
}
