//! A column made of stretches, some of which need decoding.

use std::ops::Range;
use std::sync::Arc;

use super::{Decoder, Input};
use crate::source::{Backing, MappedFile, Run, Runs, Storage, Stored};
use crate::{Field, Result};

/// Decodes one stretch of one column.
pub trait Decode: Send + Sync {
    /// Fills `out` with the rows from `first` on.
    fn read(&self, first: u64, out: &mut [u8], input: &mut dyn Input) -> Result<()>;
}

/// A shard, or a record batch, of one column.
pub struct Part {
    /// With a decoder, this gives only the file, the rows, and the average bytes of a row.
    run: Run,
    decode: Option<Box<dyn Decode>>,
}

impl From<Run> for Part {
    fn from(run: Run) -> Self {
        Self { run, decode: None }
    }
}

impl Part {
    /// Rows that take `bytes` of `backing` in all.
    pub fn decoded(
        backing: &Backing,
        rows: u64,
        bytes: u64,
        decode: impl Decode + 'static,
    ) -> Self {
        let stride_bytes = bytes.div_ceil(rows.max(1)) as usize;
        let run = Run { backing: backing.clone(), offset_bytes: 0, rows, stride_bytes };
        Self { run, decode: Some(Box::new(decode)) }
    }
}

/// Lays parts end to end. The column is read as it lies unless one of them needs decoding.
pub fn storage(field: Field, parts: Vec<Part>) -> Stored {
    let (runs, decoders): (Vec<_>, Vec<_>) =
        parts.into_iter().map(|part| (part.run, part.decode)).unzip();
    let file_bytes = runs.iter().map(|run| run.rows.saturating_mul(run.stride_bytes as u64));
    let file_bytes = file_bytes.fold(0, u64::saturating_add);
    let runs = Runs::new(runs);
    let rows = runs.rows();
    if decoders.iter().all(Option::is_none) {
        return Stored::new(field, rows, Storage::Runs(runs));
    }
    let source = Arc::new(Parts { runs, decoders, row_bytes: field.row_bytes(), file_bytes });
    Stored::new(field, rows, Storage::Source { source, column: 0 })
}

struct Parts {
    runs: Runs,
    /// One for each run.
    decoders: Vec<Option<Box<dyn Decode>>>,
    row_bytes: usize,
    file_bytes: u64,
}

impl Decoder for Parts {
    fn read(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut dyn Input,
    ) -> Result<()> {
        for (_, out) in columns {
            let mut done = 0;
            for (run, first, count) in self.runs.parts(rows.clone()) {
                let out = &mut out[done * self.row_bytes..][..count as usize * self.row_bytes];
                match &self.decoders[self.runs.position(rows.start + done as u64)] {
                    Some(decode) => decode.read(first, out, input)?,
                    None => run.read(first, self.row_bytes, out, input)?,
                }
                done += count as usize;
            }
        }
        Ok(())
    }

    fn files(&self) -> &[Arc<MappedFile>] {
        self.runs.files()
    }

    fn file_bytes(&self) -> u64 {
        self.file_bytes
    }
}
