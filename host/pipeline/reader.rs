//! Filling a piece from files and sources.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Access;
use super::files::{Files, Lender};
use super::piece::Piece;
use super::plan::Blueprint;
use crate::source::{Input, Run, Runs, Storage};
use crate::system::{self, Advice, Region, SECTOR};
use crate::{Dataset, Result};

/// A gap between wanted rows that is longer than this costs more than another read.
const GAP_BYTES: usize = 32 << 10;

/// One thread's means of reading.
pub struct Reader {
    blueprint: Arc<Blueprint>,
    files: Files,
    scratch: Region,
}

impl Reader {
    /// Their buffers are made together, so that direct reads land in huge pages.
    pub fn many(count: usize, blueprint: &Arc<Blueprint>) -> Result<Vec<Self>> {
        let plan = &blueprint.plan;
        // Single rows share pages with rows that are yet to come, so those are left to the kernel.
        let evict = !plan.cached && blueprint.order.piece_rows(blueprint.data.len()) > 1;
        let reader = |scratch| Self {
            blueprint: Arc::clone(blueprint),
            files: Files::new(count, evict, plan.mapped_bytes > 0),
            scratch,
        };
        Ok(Region::many(count, blueprint.layout.scratch_bytes)?.into_iter().map(reader).collect())
    }

    /// Fills `piece` with these rows of the dataset, and returns the bytes that it read from files.
    pub fn load(&mut self, rows: Range<u64>, piece: &mut Piece) -> Result<u64> {
        let done = self.load_tokens(rows.clone(), piece)?;
        let blueprint = &*self.blueprint;
        for (index, column) in blueprint.data.columns.iter().enumerate() {
            let Some(runs) = column.runs() else { continue };
            if done.is_some_and(|(inputs, targets)| index == inputs || index == targets) {
                continue;
            }
            let part = blueprint.layout.parts[index].clone();
            let job = ColumnRead {
                data: &blueprint.data,
                runs,
                row_bytes: column.field.row_bytes(),
                access: blueprint.plan.columns[index].access,
            };
            piece.starts[index] = part.start
                + job.read(
                    rows.clone(),
                    &mut self.files,
                    &mut self.scratch,
                    &mut piece.region[part],
                )?;
        }
        if blueprint.data.columns.iter().any(|column| column.decoder().is_some()) {
            let mut input = Lender::new(&mut self.files, &mut self.scratch, blueprint.plan.io);
            load_sources(blueprint, rows, &mut piece.region, &mut input)?;
        }
        Ok(std::mem::take(&mut self.files.bytes_read))
    }

    /// Reads inputs and targets once, as one stretch of tokens, if the rows are one. Returns the two.
    fn load_tokens(
        &mut self,
        rows: Range<u64>,
        piece: &mut Piece,
    ) -> Result<Option<(usize, usize)>> {
        let Blueprint { data, layout, plan, .. } = &*self.blueprint;
        let Some((inputs, targets)) = layout.tokens else { return Ok(None) };
        let (column, count) = (&data.columns[inputs], rows.end - rows.start);
        let stored = data.subset.span(rows);
        let whole = |(run, first): &(&Run, u64)| {
            stored.end - stored.start == count && first + count <= run.rows
        };
        let Some((run, first)) = column.runs().map(|runs| runs.find(stored.start)).filter(whole)
        else {
            return Ok(None);
        };
        let (span, token) = (run.span(first, count, run.stride_bytes), column.field.dtype.size());
        let (part, access) = (layout.parts[inputs].clone(), plan.columns[inputs].access);
        let out = &mut piece.region[part.clone()];
        let start = self.files.fetch(&run.backing, span.start..span.end + token, access, out)?;
        piece.starts[inputs] = part.start + start;
        piece.starts[targets] = part.start + start + token;
        Ok(layout.tokens)
    }

    /// Asks the kernel for these rows all at once, so that the disk works on them in parallel.
    pub fn announce(&mut self, rows: &[u64]) -> Result<()> {
        let Blueprint { data, plan, .. } = &*self.blueprint;
        let mut announced = None;
        for (column, plan) in data.columns.iter().zip(&plan.columns) {
            if let Some(decoder) = column.decoder()
                && announced.replace(decoder).is_none_or(|last| !Arc::ptr_eq(last, decoder))
            {
                for (file, bytes) in
                    rows.iter().filter_map(|&row| decoder.extent(data.subset.stored(row)))
                {
                    system::advise(self.files.get(file, false)?, bytes, Advice::WillNeed);
                }
            }
            let Some(runs) = column
                .runs()
                .filter(|_| matches!(plan.access, Access::Map | Access::Read | Access::Cached))
            else {
                continue;
            };
            for &row in rows {
                let (run, row) = runs.find(data.subset.stored(row));
                if let Some(file) = run.backing.file() {
                    system::advise(
                        self.files.get(file, false)?,
                        run.span(row, 1, column.field.row_bytes()),
                        Advice::WillNeed,
                    );
                }
            }
        }
        Ok(())
    }
}

/// Asks each source for all of its columns at once.
fn load_sources(
    blueprint: &Blueprint,
    rows: Range<u64>,
    region: &mut [u8],
    input: &mut dyn Input,
) -> Result<()> {
    let mut done = 0;
    for stretch in blueprint.data.subset.stretches(rows) {
        let len = (stretch.end - stretch.start) as usize;
        let (mut rest, mut passed) = (&mut *region, 0);
        let columns = blueprint.data.columns.iter().zip(&blueprint.layout.parts).filter_map(
            |(stored, part)| {
                let Storage::Source { source, column } = &stored.storage else { return None };
                let (own, after) =
                    std::mem::take(&mut rest)[part.start - passed..].split_at_mut(part.len());
                (rest, passed) = (after, part.end);
                let row_bytes = stored.field.row_bytes();
                Some((source, (*column, &mut own[done * row_bytes..][..len * row_bytes])))
            },
        );
        let mut columns = columns.peekable();
        while let Some((source, first)) = columns.next() {
            let others =
                std::iter::from_fn(|| columns.next_if(|(next, _)| Arc::ptr_eq(source, next)));
            let mut group: SmallVec<[_; 16]> =
                [first].into_iter().chain(others.map(|(_, column)| column)).collect();
            source.read(stretch.clone(), &mut group, input)?;
        }
        done += len;
    }
    Ok(())
}

struct ColumnRead<'a> {
    data: &'a Dataset,
    runs: &'a Runs,
    row_bytes: usize,
    access: Access,
}

impl ColumnRead<'_> {
    /// Leaves the rows end to end in `out`, and returns where they begin.
    fn read(
        &self,
        mut rows: Range<u64>,
        files: &mut Files,
        scratch: &mut [u8],
        out: &mut [u8],
    ) -> Result<usize> {
        let Self { data, runs, row_bytes, access } = *self;
        let (count, stored) = (rows.end - rows.start, data.subset.span(rows.clone()));
        let (run, first) = runs.find(stored.start);
        if count == 1
            || stored.end - stored.start == count
                && first + count <= run.rows
                && run.stride_bytes == row_bytes
        {
            return files.fetch(&run.backing, run.span(first, count, row_bytes), access, out);
        }

        // The rows cross a shard's end, or have others between them.
        let mut out = out.chunks_exact_mut(row_bytes);
        while !rows.is_empty() {
            let start = data.subset.stored(rows.start);
            let (run, first) = runs.find(start);
            let reach = (run.rows - first)
                .min(((scratch.len() - 2 * SECTOR - row_bytes) / run.stride_bytes + 1) as u64);
            let (mut end, mut last) = (rows.start + 1, 0);
            while end < rows.end {
                let next = data.subset.stored(end) - start;
                if next >= reach
                    || (next - last) as usize * run.stride_bytes > row_bytes + GAP_BYTES
                {
                    break;
                }
                (end, last) = (end + 1, next);
            }
            let base =
                files.fetch(&run.backing, run.span(first, last + 1, row_bytes), access, scratch)?;
            for (row, out) in (rows.start..end).zip(&mut out) {
                out.copy_from_slice(
                    &scratch
                        [base + (data.subset.stored(row) - start) as usize * run.stride_bytes..]
                        [..row_bytes],
                );
            }
            rows.start = end;
        }
        Ok(0)
    }
}
