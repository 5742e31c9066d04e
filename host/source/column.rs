//! Where a column's rows lie.

use std::ops::Range;
use std::sync::Arc;

use super::{CHUNK_BYTES, Decoder, Input, MappedFile};
use crate::{Field, Result};

/// One column of a dataset.
#[derive(Clone)]
pub struct Stored {
    pub field: Field,
    pub rows: u64,
    pub storage: Storage,
    /// The words that its values stand for.
    pub vocabulary: Option<Arc<[String]>>,
    /// Whether `seq_len` made it: it is `inputs` or `targets`.
    pub is_tokens: bool,
}

#[derive(Clone)]
pub enum Storage {
    /// Rows that can be used as they lie.
    Runs(Runs),
    /// Column number `column` of something that computes its rows.
    Source { source: Arc<dyn Decoder>, column: usize },
}

impl Stored {
    pub fn new(field: Field, rows: u64, storage: Storage) -> Self {
        Self { field, rows, storage, vocabulary: None, is_tokens: false }
    }

    pub fn runs(&self) -> Option<&Runs> {
        match &self.storage {
            Storage::Runs(runs) => Some(runs),
            Storage::Source { .. } => None,
        }
    }

    pub fn decoder(&self) -> Option<&Arc<dyn Decoder>> {
        match &self.storage {
            Storage::Runs(_) => None,
            Storage::Source { source, .. } => Some(source),
        }
    }

    pub fn shared_files(&self) -> impl Iterator<Item = &Arc<MappedFile>> {
        let own = self.runs().map_or(&[][..], |runs| &runs.files);
        own.iter().chain(self.decoder().into_iter().flat_map(|decoder| decoder.files()))
    }

    pub fn files(&self) -> impl Iterator<Item = &MappedFile> {
        self.shared_files().map(Arc::as_ref)
    }

    /// About how many bytes of files are read for these rows.
    pub fn file_bytes(&self, rows: Range<u64>) -> u64 {
        match &self.storage {
            Storage::Runs(runs) => runs
                .parts(rows)
                .filter(|(run, ..)| run.backing.file().is_some())
                .map(|(run, first, rows)| {
                    run.span(first, rows, self.field.row_bytes()).len() as u64
                })
                .sum(),
            Storage::Source { source, .. } => {
                let share = u128::from(source.file_bytes()) * u128::from(rows.end - rows.start);
                (share / u128::from(self.rows)) as u64
            }
        }
    }

    /// Whether these are the targets of `inputs`: the same tokens, one further on.
    pub fn follows(&self, inputs: &Self) -> bool {
        let next = |(ours, theirs): (&Run, &Run)| {
            ours.backing.is(&theirs.backing)
                && ours.offset_bytes == theirs.offset_bytes + self.field.dtype.size()
                && (ours.rows, ours.stride_bytes) == (theirs.rows, theirs.stride_bytes)
        };
        let runs = self.runs().zip(inputs.runs()).filter(|_| self.is_tokens && inputs.is_tokens);
        runs.is_some_and(|(ours, theirs)| ours.runs.iter().zip(&theirs.runs).all(next))
    }

    /// Fills `out` with the rows from `first` on.
    pub fn read(&self, first: u64, mut out: &mut [u8], input: &mut dyn Input) -> Result<()> {
        let row_bytes = self.field.row_bytes();
        let rows = first..first + (out.len() / row_bytes) as u64;
        match &self.storage {
            Storage::Source { source, column } => source.read(rows, &mut [(*column, out)], input),
            Storage::Runs(runs) => runs.parts(rows).try_for_each(|(run, first, count)| {
                let own;
                (own, out) = std::mem::take(&mut out).split_at_mut(count as usize * row_bytes);
                run.read(first, row_bytes, own, input)
            }),
        }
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

    /// Whether both are the same bytes in memory.
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.bytes(), other.bytes())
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

    /// Copies the rows from `first` on into `out`, end to end.
    pub fn read(
        &self,
        first: u64,
        row_bytes: usize,
        out: &mut [u8],
        input: &mut dyn Input,
    ) -> Result<()> {
        let at_once = (CHUNK_BYTES / self.stride_bytes).max(1);
        for (out, first) in out.chunks_mut(at_once * row_bytes).zip((first..).step_by(at_once)) {
            let span = self.span(first, (out.len() / row_bytes) as u64, row_bytes);
            let bytes = input.get(&self.backing, span)?;
            if self.stride_bytes == row_bytes {
                out.copy_from_slice(bytes);
                continue;
            }
            for (out, row) in out.chunks_exact_mut(row_bytes).zip(bytes.chunks(self.stride_bytes)) {
                out.copy_from_slice(&row[..row_bytes]);
            }
        }
        Ok(())
    }
}

/// Runs laid end to end.
#[derive(Clone)]
pub struct Runs {
    runs: Vec<Run>,
    /// For each run, the number of rows up to its end.
    ends: Vec<u64>,
    /// Each once, though it may hold many runs.
    files: Vec<Arc<MappedFile>>,
}

impl Runs {
    pub fn new(runs: Vec<Run>) -> Self {
        let ends = runs.iter().scan(0, |end, run| {
            *end += run.rows;
            Some(*end)
        });
        let mut files = Vec::new();
        for run in &runs {
            if let Backing::File(file) = &run.backing
                && files.last().is_none_or(|last| !Arc::ptr_eq(last, file))
            {
                files.push(Arc::clone(file));
            }
        }
        Self { ends: ends.collect(), runs, files }
    }

    pub fn all(&self) -> &[Run] {
        &self.runs
    }

    pub fn files(&self) -> &[Arc<MappedFile>] {
        &self.files
    }

    pub fn rows(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Each run in turn, as `turn` rises.
    pub fn cycling(&self, turn: usize) -> &Run {
        &self.runs[turn % self.runs.len()]
    }

    /// The index of the run that holds `row`.
    #[inline]
    pub fn position(&self, row: u64) -> usize {
        if row < self.ends[0] {
            return 0;
        }
        // Record batches, and most shards, are all as long as the first.
        let guess = (row / self.ends[0].max(1)) as usize;
        match self.ends.get(guess.wrapping_sub(1)..guess + 1) {
            Some(&[start, end]) if (start..end).contains(&row) => guess,
            _ => self.ends.partition_point(|&end| end <= row),
        }
    }

    /// The run that holds `row`, and the row's number within it.
    #[inline]
    pub fn find(&self, row: u64) -> (&Run, u64) {
        let index = self.position(row);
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
