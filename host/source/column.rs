//! Where a column's rows lie.

use std::ops::Range;
use std::sync::Arc;

use super::{MappedFile, Source};
use crate::Field;

/// One column of a dataset.
pub struct Stored {
    pub field: Field,
    pub rows: u64,
    pub storage: Storage,
}

pub enum Storage {
    /// Rows that can be used as they lie.
    Runs(Runs),
    /// Column number `column` of a source.
    Source { source: Arc<dyn Source>, column: usize },
}

impl Stored {
    pub fn runs(&self) -> Option<&Runs> {
        match &self.storage {
            Storage::Runs(runs) => Some(runs),
            Storage::Source { .. } => None,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &MappedFile> {
        self.runs().into_iter().flat_map(|runs| &runs.runs).filter_map(|run| run.backing.file())
    }

    /// The column's name and where it comes from, for messages.
    pub fn describe(&self) -> String {
        let name = &self.field.name;
        match (self.files().next(), self.files().count()) {
            (Some(file), 1) => format!("{name:?} ({})", file.path().display()),
            (Some(file), count) => {
                format!("{name:?} ({} and {} more)", file.path().display(), count - 1)
            }
            (None, _) => format!("{name:?}"),
        }
    }
}

#[derive(Clone)]
pub enum Backing {
    File(Arc<MappedFile>),
    Memory(Arc<dyn AsRef<[u8]> + Send + Sync>),
}

impl Backing {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::File(file) => file.bytes(),
            Self::Memory(memory) => (**memory).as_ref(),
        }
    }

    pub fn file(&self) -> Option<&MappedFile> {
        match self {
            Self::File(file) => Some(file),
            Self::Memory(_) => None,
        }
    }
}

/// Evenly spaced rows. Whoever makes one has checked that they all lie within the backing.
#[derive(Clone)]
pub struct Run {
    pub backing: Backing,
    /// Where the first row begins. May be unaligned.
    pub offset_bytes: usize,
    pub rows: u64,
    /// From the start of one row to the start of the next.
    pub stride_bytes: usize,
}

impl Run {
    /// The bytes from the start of the first of these rows to the end of the last.
    #[inline]
    pub fn span(&self, first: u64, rows: u64, row_bytes: usize) -> Range<usize> {
        let start = self.offset_bytes + first as usize * self.stride_bytes;
        start..start + (rows as usize - 1) * self.stride_bytes + row_bytes
    }
}

/// Runs laid end to end.
pub struct Runs {
    runs: Vec<Run>,
    /// For each run, the number of rows up to its end.
    ends: Vec<u64>,
}

impl Runs {
    pub fn new(runs: Vec<Run>) -> Self {
        let ends = runs.iter().scan(0, |end, run| {
            *end += run.rows;
            Some(*end)
        });
        Self { ends: ends.collect(), runs }
    }

    pub fn rows(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Each run in turn, as `turn` rises.
    pub fn cycling(&self, turn: usize) -> &Run {
        &self.runs[turn % self.runs.len()]
    }

    /// The run that holds `row`, and the row's number within it.
    #[inline]
    pub fn find(&self, row: u64) -> (&Run, u64) {
        let index = self.ends.partition_point(|&end| end <= row);
        let run = &self.runs[index];
        (run, row + run.rows - self.ends[index])
    }

    #[inline]
    pub fn row(&self, row: u64, row_bytes: usize) -> &[u8] {
        let (run, row) = self.find(row);
        &run.backing.bytes()[run.span(row, 1, row_bytes)]
    }

    /// Splits a range of rows at the ends of runs, into a run, a first row in it and a count.
    pub fn parts(&self, mut rows: Range<u64>) -> impl Iterator<Item = (&Run, u64, u64)> {
        std::iter::from_fn(move || {
            let (run, first) = (!rows.is_empty()).then(|| self.find(rows.start))?;
            let count = (run.rows - first).min(rows.end - rows.start);
            rows.start += count;
            Some((run, first, count))
        })
    }
}
