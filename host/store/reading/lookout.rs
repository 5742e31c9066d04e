//! Finding out whether mapped files were whole when they were read.
//!
//! A file that is cut short loses the pages past its new end, and the rest of its new last page reads
//! as zeros, with no signal. Either way its [`Witness`] is gone, and one system call looks at the
//! witnesses of many files for the price of asking the length of one.

use std::sync::Arc;

use super::handles::Handles;
use crate::store::blob::{Blob, Medium, Witness};
use crate::store::kinds::mapping::{AT_ONCE, peek};
use crate::{Error, Result};

/// What a lookout needs to know of a mapped file.
#[derive(Clone, Copy)]
pub struct Mark {
    /// The blob's address.
    blob: usize,
    witness: Option<Witness>,
}

impl Mark {
    /// `None` for the process's own memory, which nobody can cut.
    pub fn of(blob: &dyn Blob) -> Option<Self> {
        let mark = || Self { blob: blob.address(), witness: blob.witness() };
        (blob.medium() != Medium::Process).then(mark)
    }

    /// What checking its file costs, where a look at a witness costs 1. A file with no witness has its
    /// length asked for, which takes a system call of its own.
    pub fn looks(self) -> usize {
        if self.witness.is_some() { 1 } else { 32 }
    }
}

/// One thread's list of the files that it has yet to vouch for.
pub struct Lookout {
    handles: Arc<Handles>,
    marks: Vec<Mark>,
    /// The addresses of some of their blobs, each at its `slot`.
    noted: [usize; AT_ONCE],
}

/// Two blobs that share a slot are only noted more often than they need be.
fn slot(address: usize) -> usize {
    (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % AT_ONCE
}

impl Lookout {
    /// It can watch only the blobs that `handles` has.
    pub fn new(handles: &Arc<Handles>) -> Self {
        Self {
            handles: Arc::clone(handles),
            marks: Vec::with_capacity(AT_ONCE),
            noted: [0; AT_ONCE],
        }
    }

    /// Adds a file to the list. If that is full, the files in it are verified first.
    pub fn note(&mut self, mark: Mark) -> Result<()> {
        if self.marks.len() == AT_ONCE {
            self.verify()?;
        }
        self.marks.push(mark);
        self.noted[slot(mark.blob)] = mark.blob;
        Ok(())
    }

    /// Whether the blob is known to be in the list. Shuffled rows come from many shards in turn, and
    /// each should be looked at once for a batch, and not once for a row.
    pub fn has_noted(&self, blob: &dyn Blob) -> bool {
        self.noted[slot(blob.address())] == blob.address()
    }

    /// Fails if a file in the list has lost bytes by now, and empties the list.
    pub fn verify(&mut self) -> Result<()> {
        if self.marks.is_empty() {
            return Ok(());
        }
        self.marks.iter().for_each(|mark| self.noted[slot(mark.blob)] = 0);
        let (handles, mut found) = (&self.handles, [0; AT_ONCE]);
        let addresses = self.marks.iter().filter_map(|mark| Some(mark.witness?.address));
        let mut found = peek(addresses, &mut found).map(<[u8]>::iter);
        self.marks.drain(..).try_for_each(|Mark { blob, witness }| {
            match witness.zip(found.as_mut()) {
                Some((witness, found)) => match found.next() == Some(&witness.value) {
                    true => Ok(()),
                    false => Err(changed(handles.blob(blob))),
                },
                None => handles.blob(blob).check_length(),
            }
        })
    }
}

fn changed(blob: &dyn Blob) -> Error {
    let problem = "was cut short or written over after it was opened, or its disk has failed; \
        restore it and open the dataset again";
    blob.check_length().err().unwrap_or_else(|| Error::file(blob.path(), problem))
}
