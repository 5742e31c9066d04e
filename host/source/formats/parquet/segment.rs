//! A column chunk as a segment, whose rows come from the loader's cache of blocks.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use smallvec::smallvec;

use super::chunk::ColumnChunk;
use super::rows::{OuterAxis, RowForm};
use super::unpacker::ChunkUnpacker;
use crate::Result;
use crate::source::{Blobs, Chunking, Extents, Items, Origin, Segment};
use crate::store::{Depot, Input, PackedData, PackedId, UNPACKED_BYTES, Unpacked, Unpacker};

/// Parquet decodes no value to fewer bytes than this, and its levels take as many.
const LEAST_VALUE_BYTES: usize = 4;

/// The rows of one column chunk. Its column 0 has their values, and column 1 their lengths if they are
/// padded.
pub struct ChunkRows {
    pub chunk: ColumnChunk,
    form: Arc<RowForm>,
    id: PackedId,
    /// A block has two to the power of this many rows.
    block_bits: u32,
}

impl ChunkRows {
    pub fn new(chunk: ColumnChunk, form: &Arc<RowForm>) -> Self {
        let stored = match form.outer {
            OuterAxis::Bytes => chunk.plain_bytes.max(chunk.rows * 32),
            _ => chunk.levels.saturating_mul(form.value_bytes.max(LEAST_VALUE_BYTES) as u64),
        };
        let ends = if chunk.leaf.lists.is_empty() { 0 } else { size_of::<usize>() as u64 };
        let row_bytes = (stored / chunk.rows).max(form.row_bytes().unwrap_or(0) as u64).max(ends);
        let block_bits = (UNPACKED_BYTES as u64 / row_bytes).max(1).ilog2();
        Self { chunk, form: Arc::clone(form), id: PackedId::unique(), block_bits }
    }

    /// Gives `each` the blocks that have these rows, and where they are in each.
    fn visit(
        &self,
        mut rows: Range<u64>,
        input: &Input,
        mut each: impl FnMut(&Unpacked, Range<usize>),
    ) -> Result<()> {
        while !rows.is_empty() {
            let number = rows.start >> self.block_bits;
            let first = number << self.block_bits;
            let end = rows.end.min(first + (1 << self.block_bits));
            each(
                &*input.block(self, number)?,
                (rows.start - first) as usize..(end - first) as usize,
            );
            rows.start = end;
        }
        Ok(())
    }

    /// A row of a column of strings.
    pub fn string(&self, row: u64, input: &Input) -> Result<Bytes> {
        let mut string = Bytes::new();
        self.visit(row..row + 1, input, |block, at| {
            string = block.values.slice(span(block, at.start))
        })?;
        Ok(string)
    }
}

/// Which of a block's items a row has.
fn span(block: &Unpacked, row: usize) -> Range<usize> {
    row.checked_sub(1).map_or(0, |before| block.ends[before])..block.ends[row]
}

impl PackedData for ChunkRows {
    fn id(&self) -> PackedId {
        self.id
    }

    fn block_rows(&self) -> Option<u64> {
        self.form.row_bytes().map(|_| 1 << self.block_bits)
    }

    fn blocks(&self) -> u64 {
        self.chunk.rows.div_ceil(1 << self.block_bits)
    }

    fn decoder_bytes(&self) -> usize {
        self.chunk.decoder_bytes as usize
    }

    fn unpacker(&self, depot: &Arc<Depot>) -> Result<Box<dyn Unpacker>> {
        Ok(Box::new(ChunkUnpacker::new(&self.chunk, &self.form, 1 << self.block_bits, depot)?))
    }
}

impl Segment for ChunkRows {
    fn rows(&self) -> u64 {
        self.chunk.rows
    }

    fn blobs(&self) -> Blobs<'_> {
        smallvec![&self.chunk.file]
    }

    fn stored_bytes(&self) -> u64 {
        self.chunk.bytes.len() as u64
    }

    fn plain_bytes(&self) -> u64 {
        match (self.form.row_bytes(), self.form.outer) {
            (Some(row_bytes), _) => self.chunk.rows.saturating_mul(row_bytes as u64),
            (None, OuterAxis::Bytes) => self.chunk.plain_bytes,
            (None, _) => self.chunk.levels.saturating_mul(self.form.value_bytes as u64),
        }
    }

    fn least_room(&self) -> usize {
        0
    }

    fn chunking(&self) -> Option<Chunking> {
        let ColumnChunk { rows, decoder_bytes, .. } = self.chunk;
        Some(Chunking { rows, decoder_bytes, is_forward: true })
    }

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        let (row_bytes, mut done) = (self.form.row_bytes().unwrap_or(0), 0);
        self.visit(rows, input, |block, own| {
            for (column, out) in &mut *columns {
                if *column == 0 {
                    let bytes = &block.values[own.start * row_bytes..own.end * row_bytes];
                    out[done * row_bytes..][..bytes.len()].copy_from_slice(bytes);
                    continue;
                }
                for (out, row) in out.as_chunks_mut().0[done..].iter_mut().zip(own.clone()) {
                    *out = (span(block, row).len() as i64).to_le_bytes();
                }
            }
            done += own.len();
        })
    }

    fn locate(&self, rows: Range<u64>, _: &mut Input, each: &mut Extents) -> Result<()> {
        each(&self.chunk.file, self.chunk.reach(rows.end.next_multiple_of(1 << self.block_bits)));
        Ok(())
    }

    fn lengths(&self, rows: Range<u64>, out: &mut [u32], input: &mut Input) -> Result<()> {
        let mut out = out.iter_mut();
        self.visit(rows, input, |block, own| {
            own.zip(&mut out).for_each(|(row, out)| *out = span(block, row).len() as u32);
        })
    }

    fn items(
        &self,
        row: u64,
        within: Range<u32>,
        input: &mut Input,
        each: &mut Items,
    ) -> Result<()> {
        self.visit(row..row + 1, input, |block, own| {
            let (all, size) = (span(block, own.start), self.form.item_bytes());
            let at = |place: u32| (all.start + all.len().min(place as usize)) * size;
            each(&block.values[at(within.start)..at(within.end.max(within.start))]);
        })
    }

    fn origin(&self, row: u64, _: &mut Input) -> Result<Option<Origin>> {
        Ok(Some(Origin::of_row(&*self.chunk.file, self.chunk.first_row + row)))
    }
}
