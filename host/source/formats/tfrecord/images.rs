//! A feature whose one string is an encoded image.

use std::ops::Range;
use std::sync::Arc;

use smallvec::smallvec;

use super::example::{self, FeatureValues, Malformed, NOT_AN_EXAMPLE};
use super::frame::{self, bad_record};
use super::index::Index;
use crate::Result;
use crate::source::{Blobs, Encoded, Extents, Origin, Segment};
use crate::store::{Blob, Input};

/// The images of one shard.
pub struct RecordImages {
    pub file: Arc<dyn Blob>,
    pub index: Arc<Index>,
    pub key: Arc<str>,
}

impl RecordImages {
    /// The feature's only string, or why there is none.
    fn find<'a>(&self, example: &'a [u8]) -> Result<Result<&'a [u8], String>, Malformed> {
        let (mut image, mut count) = (None, 0);
        example::values::<Malformed>(example::feature(example, &self.key)?, |values| {
            if let FeatureValues::Bytes(bytes) = values {
                (image, count) = (Some(bytes), count + 1);
            }
            Ok(())
        })?;
        Ok(image.filter(|_| count == 1).ok_or_else(|| match count {
            0 => format!("the record has no bytes in {:?}", self.key),
            _ => format!("the record has {count} strings in {:?}, and not one", self.key),
        }))
    }
}

impl Segment for RecordImages {
    fn rows(&self) -> u64 {
        self.index.records()
    }

    fn blobs(&self) -> Blobs<'_> {
        smallvec![&self.file]
    }

    fn stored_bytes(&self) -> u64 {
        self.file.len() as u64
    }

    fn least_room(&self) -> usize {
        self.index.longest
    }

    fn locate(&self, rows: Range<u64>, _: &mut Input, each: &mut Extents) -> Result<()> {
        each(&self.file, self.index.span(rows));
        Ok(())
    }

    fn encoded(&self, row: u64, input: &mut Input) -> Result<Encoded<'_>> {
        let at = self.index.record(row);
        let bad = |problem| bad_record(&*self.file, at.start, problem);
        let record = input.get(&*self.file, at.clone())?;
        let found = self.find(frame::payload(record).map_err(bad)?);
        Ok(found.map_err(|_| bad(NOT_AN_EXAMPLE))?.map_or_else(Encoded::Missing, |image| {
            let start = at.start + (image.as_ptr().addr() - record.as_ptr().addr());
            Encoded::Within(&*self.file, start..start + image.len())
        }))
    }

    fn origin(&self, row: u64, _: &mut Input) -> Result<Option<Origin>> {
        Ok(Some(frame::origin(&*self.file, row)))
    }
}
