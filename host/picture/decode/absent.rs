//! What stands in for the decoder in a build without the feature `images`.

#![allow(missing_docs, reason = "the real ones have them")]

use super::wanted::Wanted;
use crate::picture::Pixels;

/// There is never one.
pub enum NoHeader {}

impl NoHeader {
    pub fn read(_file: &[u8], _is_upright: bool) -> Result<Self, String> {
        Err("this build has no decoders; turn on gpufeed's Cargo feature `images`".into())
    }

    pub fn size(&self) -> [usize; 2] {
        match *self {}
    }

    pub fn memory(&self, _: &Wanted) -> usize {
        match *self {}
    }
}

#[derive(Default)]
pub struct NoDecoder {}

impl NoDecoder {
    pub fn decode(&mut self, _: &[u8], of: &NoHeader, _: &Wanted) -> Result<Pixels<'_>, String> {
        match *of {}
    }

    pub fn trim(&mut self, _bytes: usize) {}
}
