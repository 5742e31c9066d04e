//! One column of one record batch.

use std::ops::Range;
use std::sync::Arc;

use arrow_ipc::RecordBatch;

use super::compression;
use super::full::Full;
use super::types::{Level, Numeric};
use crate::source::advice::damaged;
use crate::source::decode::{Bounds, Cells, Encoding, Lists, Nulls, Number, Padded, StoredLists};
use crate::source::{Run, Segment};
use crate::store::{Blob, Input};
use crate::{DType, Error, Result};

/// Walks the arrays of a column, from the outside in.
pub struct Walk<'a> {
    /// The file to blame. It is `stream`, or else the first of the parts that make that up.
    pub file: &'a Arc<dyn Blob>,
    pub stream: &'a Arc<dyn Blob>,
    /// The number of the batch's first row within the file.
    pub first_row: u64,
    pub input: &'a mut Input,
    pub batch: RecordBatch<'a>,
    pub body: Range<usize>,
    pub encoding: Encoding,
    /// The next of the batch's nodes, and the next of its buffers.
    pub node: usize,
    pub buffer: usize,
    /// The number of the next array of views.
    pub view: usize,
}

pub struct Chunk {
    first_row: u64,
    pub rows: u64,
    /// The outermost level, unless the rows are single numbers.
    pub lists: Option<Lists>,
    /// For each level, the least and the greatest length of its lists, if it has any.
    pub lengths: Vec<Option<(u64, u64)>>,
    pub has_inner_nulls: bool,
    pub values: Cells,
}

impl<'a> Walk<'a> {
    fn damaged(&self) -> Error {
        damaged(
            &**self.file,
            format_args!(
                "the record batch with data at byte {} contradicts itself",
                self.body.start
            ),
        )
    }

    pub fn rows(&self) -> Result<u64> {
        u64::try_from(self.batch.length()).map_err(|_| self.damaged())
    }

    /// Where the next buffer's plain bytes lie. Of a compressed one, only the `needed` first are
    /// taken if that is given, which saves reading its length.
    pub fn buffer(&mut self, needed: Option<u64>) -> Result<(Arc<dyn Blob>, Range<usize>)> {
        let (blob, bytes) = self.stored_buffer()?;
        let Some(how) = self.batch.compression().filter(|_| !bytes.is_empty()) else {
            return Ok((Arc::clone(blob), bytes));
        };
        let body = bytes.len().checked_sub(size_of::<i64>()).ok_or_else(|| self.damaged())?;
        let len = match needed {
            Some(needed) => needed as usize,
            None => match Cells::new(blob, bytes.start, 1, DType::I64).integers(0, self.input)? {
                [-1] => body,
                [stated] => stated as usize,
            },
        };
        Ok((compression::plain(blob, bytes, how, len)?, 0..len))
    }

    fn stored_buffer(&mut self) -> Result<(&'a Arc<dyn Blob>, Range<usize>)> {
        let buffers = self.batch.buffers().filter(|all| self.buffer < all.len());
        let buffer = buffers.ok_or_else(|| self.damaged())?.get(self.buffer);
        self.buffer += 1;
        let (start, len) = (buffer.offset() as usize, buffer.length() as usize);
        if start.saturating_add(len) > self.body.len() {
            return Err(self.damaged());
        }
        let bytes = self.body.start + start..self.body.start + start + len;
        Ok(match len {
            0 => (self.file, 0..0),
            _ => self.stream.part(bytes.clone()).unwrap_or((self.stream, bytes)),
        })
    }

    /// How many buffers of bytes the next array of views has.
    pub fn view_buffers(&mut self) -> Result<usize> {
        let counts = self.batch.variadicBufferCounts().filter(|all| self.view < all.len());
        let count = counts.ok_or_else(|| self.damaged())?.get(self.view);
        self.view += 1;
        Ok(count as usize)
    }

    /// These values of the next buffer.
    pub fn cells(&mut self, within: Range<u64>, dtype: DType) -> Result<Cells> {
        let (needed, encoding) = match dtype {
            DType::Bool => (within.end.div_ceil(8), Encoding::Bits),
            _ if dtype.size() == 1 => (within.end, Encoding::Little),
            _ => (within.end.saturating_mul(dtype.size() as u64), self.encoding),
        };
        let (blob, bytes) = self.buffer(Some(needed))?;
        if needed > bytes.len() as u64 {
            return Err(self.damaged());
        }
        Ok(Cells { within, encoding, ..Cells::new(&blob, bytes.start, 0, dtype) })
    }

    /// Enters the next array, and returns which of its `items` are valid if it has nulls.
    pub fn validity(&mut self, items: &Range<u64>) -> Result<Option<Cells>> {
        let nodes = self.batch.nodes().filter(|all| self.node < all.len());
        let node = nodes.ok_or_else(|| self.damaged())?.get(self.node);
        self.node += 1;
        if node.length() < 0 || items.end > node.length() as u64 {
            return Err(self.damaged());
        }
        if node.null_count() == 0 {
            self.buffer += 1;
            return Ok(None);
        }
        self.cells(items.clone(), DType::Bool).map(Some)
    }

    /// As `validity`, for rows that are looked up one by one.
    pub fn presence(&mut self, rows: &Range<u64>) -> Result<Option<Cells>> {
        self.validity(rows)?.map(|bitmap| bitmap.at_hand(self.input)).transpose()
    }

    /// `first_row` is given for the outermost level.
    fn lists(&mut self, level: Level, rows: Range<u64>, first_row: Option<u64>) -> Result<Lists> {
        let (present, count) = (self.presence(&rows)?, rows.end - rows.start);
        let (bounds, items) = match level {
            Level::Fixed(len) => {
                (Bounds::Fixed(len), rows.start.saturating_mul(len)..rows.end.saturating_mul(len))
            }
            // An empty array need not have any offset.
            Level::List(dtype) if count == 0 => (Bounds::Offsets(self.cells(0..0, dtype)?), 0..0),
            Level::List(dtype) => {
                let offsets = self.cells(rows.start..rows.end + 1, dtype)?.at_hand(self.input)?;
                let [start] = offsets.integers(0, self.input)?;
                let [end] = offsets.integers(count, self.input)?;
                let nodes = self.batch.nodes().filter(|all| self.node < all.len());
                let held = nodes.ok_or_else(|| self.damaged())?.get(self.node).length().max(0);
                // Where the ends cannot be, some row lies outside the items, and is named for it.
                let is_sound = 0 <= start && start <= end && end <= held;
                let items = if is_sound { start as u64..end as u64 } else { 0..held as u64 };
                (Bounds::Offsets(offsets), items)
            }
        };
        Ok(Lists { file: Arc::clone(self.file), first_row, rows: count, bounds, present, items })
    }

    pub fn chunk(mut self, numeric: &Numeric) -> Result<Chunk> {
        let (rows, first_row) = (self.rows()?, self.first_row);
        let (mut items, mut outer) = (0..rows, None);
        let (mut lengths, mut has_inner_nulls) = (Vec::new(), false);
        for &level in &numeric.levels {
            let lists = self.lists(level, items, outer.is_none().then_some(first_row))?;
            lengths.push(lists.length_range(self.input)?);
            items = lists.items.clone();
            has_inner_nulls |= outer.is_some() && lists.present.is_some();
            outer.get_or_insert(lists);
        }
        let nulls_in = |blob, offset_bytes| Nulls { blob, offset_bytes, fill: Number::ZERO };
        let Some(dtype) = numeric.dtype else {
            // Nothing is stored of nulls but their number.
            let nulls = (!items.is_empty()).then(|| nulls_in(Arc::clone(self.file), 0));
            let none = Cells::new(self.file, 0, items.end - items.start, DType::Bool);
            let values = Cells { nulls, encoding: Encoding::Absent, ..none };
            return Ok(Chunk { first_row, rows, lists: outer, lengths, has_inner_nulls, values });
        };
        let valid = if numeric.is_binary { None } else { self.validity(&items)? };
        let nulls = valid.map(|bitmap| nulls_in(bitmap.blob, bitmap.offset_bytes));
        let values = Cells { nulls, ..self.cells(items, dtype)? };
        Ok(Chunk { first_row, rows, lists: outer, lengths, has_inner_nulls, values })
    }
}

impl Chunk {
    /// The type of its values, unless it has only nulls.
    pub fn dtype(&self) -> Option<DType> {
        (self.values.encoding != Encoding::Absent).then_some(self.values.dtype)
    }

    /// Makes it a part of a column of `dtype` with so many levels. Only a chunk of nulls can have fewer,
    /// and its nulls then stand for lists.
    pub fn conform(&mut self, dtype: DType, levels: usize) {
        self.values.wide = dtype;
        if self.lengths.len() >= levels {
            return;
        }
        self.lengths.resize(levels, None);
        let nulls = self.values.nulls.take();
        self.has_inner_nulls |= self.lists.is_some() && nulls.is_some();
        self.lists.get_or_insert_with(|| Lists {
            file: Arc::clone(&self.values.blob),
            first_row: Some(self.first_row),
            rows: self.rows,
            bounds: Bounds::Fixed(0),
            // The values are all null, so as booleans they read as false, which makes every row null.
            present: Some(Cells { wide: DType::Bool, ..self.values.clone() }),
            items: 0..0,
        });
    }

    pub fn has_null_rows(&self) -> bool {
        self.lists.as_ref().is_some_and(|lists| lists.present.is_some())
    }

    /// Makes a segment of ragged rows, whose items have `item_len` values. It must have been conformed
    /// to a type of lists.
    pub fn ragged(mut self, item_len: u64, fill: Number) -> Box<dyn Segment> {
        self.values.nulls.iter_mut().for_each(|nulls| nulls.fill = fill);
        let longest = self.lengths[0].map_or(0, |(_, most)| most);
        let lists = self.lists.expect("its type has a level of lists");
        Box::new(StoredLists { lists, values: self.values, item_len, longest })
    }

    /// Makes a segment whose rows have `length` items of `item_len` values.
    pub fn segment(mut self, length: u64, item_len: u64, fill: Number) -> Box<dyn Segment> {
        self.values.nulls.iter_mut().for_each(|nulls| nulls.fill = fill);
        let is_full = !self.has_null_rows()
            && self.lengths.first().is_none_or(|&own| own == Some((length, length)));
        let Self { rows, values, .. } = self;
        if let Some(lists) = self.lists.filter(|_| !is_full) {
            return Box::new(Padded { lists, values, item_len, length, fill });
        }
        let row_len = length * item_len;
        if values.are_plain() {
            let row_bytes = row_len as usize * values.dtype.size();
            return Box::new(Run::dense(&values.blob, values.span(0..0).start, rows, row_bytes));
        }
        Box::new(Full { values, rows, row_len })
    }
}
