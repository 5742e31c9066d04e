//! Reading records as rows.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use super::example::{self, Numbering};
use super::feature::{Feature, Problem, Strings};
use super::frame::{self, bad_record};
use super::index::Index;
use crate::source::{Backing, CHUNK_BYTES, Decoder, Input, MappedFile, Run, Runs};
use crate::{DType, Error, Result};

/// What one feature adds to a row. It is small, so that hundreds stay in the fastest cache.
#[derive(Clone, Copy)]
struct Slot {
    /// The number of the feature's key.
    key: u32,
    /// Its place in `Records::features`.
    feature: u32,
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

#[derive(Clone)]
pub struct Records {
    /// A run for each shard, which says only how many rows it has.
    shards: Runs,
    indexes: Vec<Index>,
    file_bytes: u64,
    keys: Numbering,
    features: Vec<Feature>,
    columns: Vec<Vec<Slot>>,
}

impl Records {
    pub fn new(files: &[Arc<MappedFile>], indexes: Vec<Index>) -> Self {
        let run = |(file, index): (&Arc<MappedFile>, &Index)| Run {
            backing: Backing::File(Arc::clone(file)),
            offset_bytes: 0,
            rows: index.records(),
            stride_bytes: 0,
        };
        let shards = Runs::new(files.iter().zip(&indexes).map(run).collect());
        let file_bytes = files.iter().map(|file| file.bytes().len() as u64).sum();
        Self {
            shards,
            indexes,
            file_bytes,
            keys: Numbering::default(),
            features: Vec::new(),
            columns: Vec::new(),
        }
    }

    pub fn rows(&self) -> u64 {
        self.shards.rows()
    }

    /// Adds a column of a feature's values, or else of its lengths, and returns its number.
    pub fn add(&mut self, feature: Feature, lengths: bool) -> usize {
        let slot = self.slot(feature, lengths);
        self.columns.push(vec![slot]);
        self.columns.len() - 1
    }

    fn slot(&mut self, feature: Feature, lengths: bool) -> Slot {
        let is_number = feature.len == 1 && matches!(feature.strings, Strings::Refused);
        let (form, bytes) = match feature.dtype {
            _ if lengths => (Form::Length, 8),
            DType::F32 if is_number => (Form::Float32, 4),
            DType::I64 if is_number => (Form::Int64, 8),
            dtype => (Form::Values, feature.len.saturating_mul(dtype.size()) as u32),
        };
        let key = self.keys.add(feature.name.as_bytes()) as u32;
        self.features.push(feature);
        Slot { key, feature: self.features.len() as u32 - 1, bytes, form }
    }

    fn record(&self, shard: usize, number: u64) -> Result<Range<usize>> {
        let file = &self.files()[shard];
        self.indexes[shard].record(number, file.bytes().len()).ok_or_else(|| {
            Error::file(
                file.path(),
                "has a damaged index; empty the index folder, and open it again",
            )
        })
    }

    /// Writes row number `row` of each buffer. `found` has room for each key.
    fn decode(
        &self,
        example: &[u8],
        found: &mut [(u32, u32)],
        row: usize,
        columns: &mut [(usize, &mut [u8])],
        rows: usize,
    ) -> Result<(), Problem> {
        found.fill((0, 0));
        example::features(example, false, |key, feature| {
            if let Some(key) = self.keys.get(key) {
                let start = feature.as_ptr().addr() - example.as_ptr().addr();
                found[key] = (start as u32, feature.len() as u32);
            }
        })?;
        for (column, out) in columns {
            let slots = &self.columns[*column];
            let row_bytes =
                if let [only] = slots[..] { only.bytes as usize } else { out.len() / rows };
            let mut rest = &mut out[row * row_bytes..];
            for slot in slots {
                let (start, len) = found[slot.key as usize];
                let feature = &example[start as usize..][..len as usize];
                let out;
                (out, rest) = rest.split_at_mut(slot.bytes as usize);
                match (slot.form, feature) {
                    (Form::Float32, &[0x12, 6, 0x0a, 4, a, b, c, d]) => {
                        out.copy_from_slice(&[a, b, c, d])
                    }
                    (Form::Float32, &[0x1a, 3, 0x0a, 1, small @ ..0x80]) => {
                        out.copy_from_slice(&f32::from(small).to_le_bytes())
                    }
                    (Form::Int64, &[0x1a, 3, 0x0a, 1, small @ ..0x80]) => {
                        out.copy_from_slice(&i64::from(small).to_le_bytes())
                    }
                    (Form::Length, _) => out.copy_from_slice(
                        &self.features[slot.feature as usize].length(feature)?.to_le_bytes(),
                    ),
                    _ => self.features[slot.feature as usize].read(feature, out)?,
                }
            }
        }
        Ok(())
    }
}

impl Decoder for Records {
    fn read(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut dyn Input,
    ) -> Result<()> {
        // Where each key's feature lies in the record at hand.
        thread_local!(static FOUND: Cell<Vec<(u32, u32)>> = const { Cell::new(Vec::new()) });
        let mut found = FOUND.take();
        found.resize(self.keys.count(), (0, 0));
        let (all, mut row) = ((rows.end - rows.start) as usize, 0);
        for (run, mut next, count) in self.shards.parts(rows.clone()) {
            let (shard, end) = (self.shards.position(rows.start + row as u64), next + count);
            while next < end {
                // As many records as one read should bring.
                let (mut span, mut last) = (self.record(shard, next)?, next + 1);
                while last < end {
                    let more = self.record(shard, last)?;
                    if more.end - span.start > CHUNK_BYTES {
                        break;
                    }
                    (span.end, last) = (more.end, last + 1);
                }
                let bytes = input.get(&run.backing, span.clone())?;
                for number in next..last {
                    let at = self.record(shard, number)?;
                    let bad = |problem: &str| bad_record(&self.files()[shard], at.start, problem);
                    let example =
                        frame::payload(&bytes[at.start - span.start..][..at.len()]).map_err(bad)?;
                    self.decode(example, &mut found, row, columns, all)
                        .map_err(|problem| bad(&problem.0))?;
                    row += 1;
                }
                next = last;
            }
        }
        FOUND.set(found);
        Ok(())
    }

    fn files(&self) -> &[Arc<MappedFile>] {
        self.shards.files()
    }

    fn file_bytes(&self) -> u64 {
        self.file_bytes
    }

    fn extent(&self, row: u64) -> Option<(&MappedFile, Range<usize>)> {
        let (run, number) = self.shards.find(row);
        Some((run.backing.file()?, self.record(self.shards.position(row), number).ok()?))
    }

    fn stacked(&self, columns: &[usize], dtype: DType) -> Option<(Arc<dyn Decoder>, usize)> {
        let mut new = self.clone();
        let mut slots = Vec::new();
        for slot in columns.iter().flat_map(|&column| &self.columns[column]) {
            let (feature, lengths) =
                (&self.features[slot.feature as usize], slot.form == Form::Length);
            let own = if lengths { DType::I64 } else { feature.dtype };
            // Going straight to the new type must give what going through the old one would.
            let converts = !lengths
                && !matches!(feature.strings, Strings::Raw)
                && matches!(own, DType::I64 | DType::F32);
            slots.push(match own == dtype {
                true => *slot,
                false => converts.then(|| new.slot(Feature { dtype, ..feature.clone() }, false))?,
            });
        }
        new.columns.push(slots);
        Some((Arc::new(new), self.columns.len()))
    }
}
