//! Where a dataset's chunks begin and end.

use std::ops::Range;

use gpufeed_kernels::order::derive;

/// `moved` keeps about this many ends of chunks at most, and merges the chunks between them.
const MOST_MOVED_ENDS: u64 = 1 << 17;

/// Neighbouring chunks of one length. Rows that can be cut anywhere are chunks of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ChunkRun {
    start: u64,
    end: u64,
    chunk_rows: u64,
    /// Whether any read within a chunk decodes all of it. Otherwise it is decoded forwards.
    is_indivisible: bool,
}

/// Equal chunks are always one run, so grids with the same chunks are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChunkGrid {
    runs: Vec<ChunkRun>,
}

impl ChunkGrid {
    /// The grid of rows that can be cut anywhere.
    pub fn free(rows: u64) -> Self {
        let mut grid = Self::default();
        grid.push(rows, 1, false);
        grid
    }

    /// Adds rows in chunks of `chunk_rows`, of which the last may be short.
    pub fn push(&mut self, rows: u64, chunk_rows: u64, is_indivisible: bool) {
        let short = rows % chunk_rows;
        for (rows, chunk_rows) in [(rows - short, chunk_rows), (short, short)] {
            let (start, is_indivisible) = (self.rows(), is_indivisible && chunk_rows > 1);
            let end = start.saturating_add(rows);
            match self.runs.last_mut() {
                _ if end == start => {}
                Some(it) if (it.chunk_rows, it.is_indivisible) == (chunk_rows, is_indivisible) => {
                    it.end = end;
                }
                _ => self.runs.push(ChunkRun { start, end, chunk_rows, is_indivisible }),
            }
        }
    }

    /// Adds these rows of `other`. A chunk that they have a part of becomes a shorter one.
    pub fn extend(&mut self, other: &Self, rows: Range<u64>) {
        let runs = &other.runs[other.runs.partition_point(|run| run.end <= rows.start)..];
        for run in runs.iter().take_while(|run| run.start < rows.end) {
            let (start, end) = (run.start.max(rows.start), run.end.min(rows.end));
            let aligned = end.min(run.start + (start - run.start).next_multiple_of(run.chunk_rows));
            self.push(aligned - start, run.chunk_rows, run.is_indivisible);
            self.push(end - aligned, run.chunk_rows, run.is_indivisible);
        }
    }

    /// The grid of a view whose rows lie among these in the same order. `before` says how many of
    /// them lie before one of these.
    pub fn moved(&self, before: impl Fn(u64) -> u64) -> Self {
        let (mut grid, merged) = (Self::default(), self.chunk_count().div_ceil(MOST_MOVED_ENDS));
        for run in &self.runs {
            let step = match run.chunk_rows {
                1 => run.end - run.start,
                rows => rows.saturating_mul(merged),
            };
            for start in (run.start..run.end).step_by(step as usize) {
                let rows = before(run.end.min(start.saturating_add(step))) - grid.rows();
                grid.push(
                    rows,
                    if run.chunk_rows == 1 { 1 } else { rows.max(1) },
                    run.is_indivisible,
                );
            }
        }
        grid
    }

    pub fn rows(&self) -> u64 {
        self.runs.last().map_or(0, |run| run.end)
    }

    fn run_of(&self, row: u64) -> &ChunkRun {
        &self.runs[self.runs.partition_point(|run| run.end <= row)]
    }

    /// The rows of the chunk that has `row`.
    pub fn chunk_of(&self, row: u64) -> Range<u64> {
        let run = self.run_of(row);
        let start = row - (row - run.start) % run.chunk_rows;
        start..start + run.chunk_rows
    }

    /// Whether a read that ends at this row decodes rows that the next read decodes again.
    pub fn is_indivisible_at(&self, row: u64) -> bool {
        self.run_of(row).is_indivisible
    }

    fn chunked(&self) -> impl Iterator<Item = &ChunkRun> {
        self.runs.iter().filter(|run| run.chunk_rows > 1)
    }

    /// The number of chunks. Rows that can be cut anywhere do not count as chunks here.
    pub fn chunk_count(&self) -> u64 {
        self.chunked().map(|run| (run.end - run.start) / run.chunk_rows).sum()
    }

    /// The rows of the chunk that a random row lies in, on average. It is 1 if there are no chunks.
    pub fn typical_rows(&self) -> u64 {
        let weighted =
            |run: &ChunkRun| u128::from(run.end - run.start) * u128::from(run.chunk_rows);
        (self.runs.iter().map(weighted).sum::<u128>() / u128::from(self.rows())) as u64
    }

    /// The rows of the longest chunk that is decoded whole by any read, or else 1.
    pub fn longest_indivisible(&self) -> u64 {
        self.chunked().filter(|run| run.is_indivisible).map(|run| run.chunk_rows).fold(1, u64::max)
    }

    /// Whether the chunks are equal, and each of so many equal parts has whole ones.
    pub fn divides_into(&self, parts: u64) -> bool {
        matches!(self.runs[..], [run] if (run.end / run.chunk_rows).is_multiple_of(parts))
    }

    /// A number that differs between grids that give other orders. Checkpoints store it.
    pub fn digest(&self) -> u64 {
        let words = |run: &ChunkRun| [run.end, run.chunk_rows, run.is_indivisible.into()];
        self.runs.iter().flat_map(words).fold(0, derive)
    }
}
