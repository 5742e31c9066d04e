//! Reading records as rows.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use smallvec::smallvec;

use super::example::{self, Numbering};
use super::feature::{Feature, Problem, Strings};
use super::frame::{self, bad_record};
use super::index::Index;
use crate::source::{Blobs, Extents, Segment};
use crate::store::{Blob, Input};
use crate::{DType, Result};

/// How one column is made. It is small, so that hundreds stay in the fastest cache.
#[derive(Clone, Copy)]
struct Extraction {
    /// The number of the feature's key.
    key: u32,
    bytes: u32,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// A single number of this type, whose usual encodings are matched outright.
    Float32,
    Int64,
    Values,
    Length,
}

/// The columns that all shards share.
#[derive(Default)]
pub struct Features {
    keys: Numbering,
    /// These two are indexed by column.
    features: Vec<Feature>,
    extractions: Vec<Extraction>,
}

impl Features {
    /// Adds a column of a feature's values, or else of its lengths, and returns its number.
    pub fn add(&mut self, feature: Feature, lengths: bool) -> usize {
        let is_number = feature.len == 1 && matches!(feature.strings, Strings::Refused);
        let (form, bytes) = match feature.dtype {
            _ if lengths => (Form::Length, 8),
            DType::F32 if is_number => (Form::Float32, 4),
            DType::I64 if is_number => (Form::Int64, 8),
            dtype => (Form::Values, feature.len.saturating_mul(dtype.size()) as u32),
        };
        let key = self.keys.add(feature.name.as_bytes()) as u32;
        self.features.push(feature);
        self.extractions.push(Extraction { key, bytes, form });
        self.features.len() - 1
    }

    /// Writes row number `row` of each buffer. `found` has room for each key.
    fn decode(
        &self,
        example: &[u8],
        found: &mut [(u32, u32)],
        row: usize,
        columns: &mut [(usize, &mut [u8])],
    ) -> Result<(), Problem> {
        found.fill((0, 0));
        example::features(example, false, |key, feature| {
            if let Some(key) = self.keys.get(key) {
                let start = feature.as_ptr().addr() - example.as_ptr().addr();
                found[key] = (start as u32, feature.len() as u32);
            }
        })?;
        for (column, out) in columns {
            let Extraction { key, bytes, form } = self.extractions[*column];
            let (start, len) = found[key as usize];
            let feature = &example[start as usize..][..len as usize];
            let out = &mut out[row * bytes as usize..][..bytes as usize];
            match (form, feature) {
                (Form::Float32, &[0x12, 6, 0x0a, 4, a, b, c, d]) => {
                    out.copy_from_slice(&[a, b, c, d])
                }
                (Form::Float32, &[0x1a, 3, 0x0a, 1, small @ ..0x80]) => {
                    out.copy_from_slice(&f32::from(small).to_le_bytes())
                }
                (Form::Int64, &[0x1a, 3, 0x0a, 1, small @ ..0x80]) => {
                    out.copy_from_slice(&i64::from(small).to_le_bytes())
                }
                (Form::Length, _) => {
                    out.copy_from_slice(&self.features[*column].length(feature)?.to_le_bytes())
                }
                _ => self.features[*column].read(feature, out)?,
            }
        }
        Ok(())
    }
}

/// One shard.
pub struct Records {
    file: Arc<dyn Blob>,
    index: Arc<Index>,
    features: Arc<Features>,
}

impl Records {
    pub fn new(file: &Arc<dyn Blob>, index: Arc<Index>, features: &Arc<Features>) -> Self {
        Self { file: Arc::clone(file), index, features: Arc::clone(features) }
    }
}

impl Segment for Records {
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

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        // Where each key's feature lies in the record at hand.
        thread_local!(static FOUND: Cell<Vec<(u32, u32)>> = const { Cell::new(Vec::new()) });
        let mut found = FOUND.take();
        found.resize(self.features.keys.count(), (0, 0));
        let mut next = rows.start;
        while next < rows.end {
            let (span, last) = self.index.span_within(next..rows.end, input.room());
            let bytes = input.get(&*self.file, span.clone())?;
            for number in next..last {
                let at = self.index.record(number);
                let bad = |problem: &str| bad_record(&*self.file, at.start, problem);
                let example =
                    frame::payload(&bytes[at.start - span.start..][..at.len()]).map_err(bad)?;
                let row = (number - rows.start) as usize;
                let decoded = self.features.decode(example, &mut found, row, columns);
                decoded.map_err(|problem| bad(&problem.0))?;
            }
            next = last;
        }
        FOUND.set(found);
        Ok(())
    }

    fn locate(&self, rows: Range<u64>, _: &mut Input, each: &mut Extents) -> Result<()> {
        each(&self.file, self.index.span(rows));
        Ok(())
    }
}
