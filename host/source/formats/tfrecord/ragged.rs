//! A feature whose values are a ragged row.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use smallvec::smallvec;

use super::example;
use super::feature::{Feature, Problem};
use super::frame::{self, bad_record};
use super::index::Index;
use crate::Result;
use crate::source::{Blobs, Extents, Items, Origin, Segment};
use crate::store::{Blob, Input};
use crate::system::with_scratch;

const UNKNOWN: u32 = u32::MAX;

/// The lists of one shard.
pub struct RecordLists {
    file: Arc<dyn Blob>,
    index: Arc<Index>,
    feature: Feature,
    /// The lengths that have been asked for, since finding one takes reading its record.
    lengths: OnceLock<Box<[AtomicU32]>>,
}

impl RecordLists {
    pub fn new(file: &Arc<dyn Blob>, index: &Arc<Index>, feature: &Feature) -> Self {
        let (file, index) = (Arc::clone(file), Arc::clone(index));
        Self { file, index, feature: feature.clone(), lengths: OnceLock::new() }
    }

    /// Verifies a record, and gives its feature to `work`.
    fn with_feature<T>(
        &self,
        row: u64,
        input: &mut Input,
        work: impl FnOnce(&[u8]) -> Result<T, Problem>,
    ) -> Result<T> {
        let at = self.index.record(row);
        let bad = |problem: &str| bad_record(&*self.file, at.start, problem);
        let example = frame::payload(input.get(&*self.file, at.clone())?).map_err(bad)?;
        let feature = example::feature(example, &self.feature.name).map_err(Problem::from);
        feature.and_then(work).map_err(|problem| bad(&problem.0))
    }
}

impl Segment for RecordLists {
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

    fn lengths(&self, rows: Range<u64>, out: &mut [u32], input: &mut Input) -> Result<()> {
        let known = self.lengths.get_or_init(|| (0..self.rows()).map(|_| UNKNOWN.into()).collect());
        let mut held_until = rows.start;
        for (row, out) in rows.clone().zip(out) {
            *out = known[row as usize].load(Relaxed);
            if *out != UNKNOWN {
                continue;
            } else if row >= held_until {
                // One read then serves the records that follow.
                let (span, until) = self.index.span_within(row..rows.end, input.room());
                held_until = input.get(&*self.file, span).map(|_| until)?;
            }
            // A record has at most 1 GiB, and a value takes a byte of it or more.
            *out = self.with_feature(row, input, |it| self.feature.items(it, &mut []))? as u32;
            known[row as usize].store(*out, Relaxed);
        }
        Ok(())
    }

    fn items(
        &self,
        row: u64,
        within: Range<u32>,
        input: &mut Input,
        each: &mut Items,
    ) -> Result<()> {
        let Feature { dtype, len, .. } = self.feature;
        self.with_feature(row, input, |feature| {
            let most = (feature.len() / len).min(within.end as usize);
            with_scratch(most * len * dtype.size(), |out| {
                let end = self.feature.items(feature, out)?.min(most);
                let at = |place: usize| place.min(end) * len * dtype.size();
                each(&out[at(within.start as usize)..at(end)]);
                Ok(())
            })
        })
    }

    fn origin(&self, row: u64, _: &mut Input) -> Result<Option<Origin>> {
        Ok(Some(frame::origin(&*self.file, row)))
    }
}
