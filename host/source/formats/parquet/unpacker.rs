//! A column chunk's decoder, which gives blocks of a fixed number of rows.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::Type;

use super::chunk::ColumnChunk;
use super::cursor::{ChunkCursor, RawValues, RowLevels};
use super::kinds::LeafKind;
use super::pages::Translation;
use super::rows::{OuterAxis, RowForm};
use super::values::{convert, spread_halves};
use super::words::WordLookup;
use crate::store::{Depot, Unpacked, Unpacker};
use crate::{DType, Result, system};

/// A decoder passes over at most this many blocks in one call, so that it can be stopped in between.
const MOST_SKIPPED_BLOCKS: u64 = 64;

pub struct ChunkUnpacker {
    cursor: ChunkCursor,
    form: Arc<RowForm>,
    block_rows: u64,
    words: Option<Arc<WordLookup>>,
}

impl ChunkUnpacker {
    pub fn new(
        chunk: &ColumnChunk,
        form: &Arc<RowForm>,
        block_rows: u64,
        depot: &Arc<Depot>,
    ) -> Result<Self> {
        let words = form.words.as_ref().map(|codes| Arc::new(WordLookup::new(codes)));
        let translation: Option<(Type, Translation)> = match (chunk.leaf.kind, words.clone()) {
            _ if !chunk.is_plain => None,
            (LeafKind::Number(DType::F16), _) => Some((Type::INT32, Box::new(spread_halves))),
            (LeafKind::Text | LeafKind::Binary, Some(words)) => {
                Some((Type::INT64, Box::new(move |page| words.translate(page))))
            }
            _ => None,
        };
        let cursor = ChunkCursor::new(chunk, depot, translation)?;
        Ok(Self { cursor, form: Arc::clone(form), block_rows, words })
    }
}

impl Unpacker for ChunkUnpacker {
    fn next(&mut self) -> Result<Unpacked> {
        let (values, levels) = self.cursor.read(self.block_rows)?;
        let (chunk, form) = (&self.cursor.chunk, &*self.form);
        let block = match form.outer {
            OuterAxis::Bytes => strings(chunk, values, &levels)?,
            _ if levels.values == 0 => form.assemble(chunk, Bytes::new(), &levels)?,
            _ => {
                let (wanted, words) = ((form.dtype, form.per_day), self.words.as_deref());
                let values = convert(values, chunk.leaf.kind, wanted, words);
                form.assemble(chunk, values.map_err(|problem| chunk.error(problem))?, &levels)?
            }
        };
        Ok(Unpacked { is_last: self.cursor.rows_left() == 0, ..block })
    }

    fn skip(&mut self, blocks: u64) -> Result<u64> {
        let blocks = blocks.min(MOST_SKIPPED_BLOCKS);
        self.cursor.skip((blocks * self.block_rows).min(self.cursor.rows_left())).map(|()| blocks)
    }
}

/// Each row's bytes, end to end.
fn strings(chunk: &ColumnChunk, values: RawValues, levels: &RowLevels) -> Result<Unpacked> {
    let all = if let RawValues::Strings(all) = values { all } else { Vec::new() };
    let mut bytes = system::room_for(all.iter().map(|string| string.len()).sum())?;
    let (most, mut all) = (chunk.leaf.stored.max_def_level(), all.iter());
    let ends = Vec::from_iter((0..levels.rows).map(|row| {
        if levels.definitions.get(row).is_none_or(|&level| level == most) {
            bytes.extend_from_slice(all.next().map_or(&[][..], |string| string.data()));
        }
        bytes.len()
    }));
    Ok(Unpacked { values: bytes.into(), ends, is_last: false })
}
