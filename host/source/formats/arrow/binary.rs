//! An array of byte strings: binary or text, with offsets or as views.

use std::ops::Range;
use std::sync::Arc;

use arrow_ipc::Type;

use super::chunk::Walk;
use crate::source::Extents;
use crate::source::advice::damaged;
use crate::source::decode::Cells;
use crate::store::{Blob, Input};
use crate::{DType, Result};

/// A view is a length, and then either the bytes themselves, or a prefix, a buffer and an offset.
const VIEW_WORDS: u64 = 4;
const MAX_INLINE_BYTES: i64 = 12;
/// How many rows' lengths are read at once.
const GROUP_ROWS: usize = 4096;

/// Whether this is a type of byte strings, and not of text.
pub fn is_binary(kind: Type) -> bool {
    matches!(kind, Type::Binary | Type::LargeBinary | Type::BinaryView)
}

pub fn is_text(kind: Type) -> bool {
    matches!(kind, Type::Utf8 | Type::LargeUtf8 | Type::Utf8View)
}

pub struct ByteStrings {
    /// False for each row that is null.
    present: Option<Cells>,
    /// The offsets, or the views as `int32`.
    bounds: Cells,
    are_views: bool,
    /// Where the buffers lie that hold the bytes. Offsets have one.
    buffers: Vec<(Arc<dyn Blob>, Range<usize>)>,
}

/// Where a row's bytes lie.
pub type Whereabouts<'a> = (&'a Arc<dyn Blob>, Range<usize>);

impl ByteStrings {
    /// Enters the next array, which has some rows.
    pub fn read(walk: &mut Walk, kind: Type, rows: u64) -> Result<Self> {
        let present = walk.presence(&(0..rows))?;
        let are_views = matches!(kind, Type::BinaryView | Type::Utf8View);
        let (bounds, count) = match kind {
            _ if are_views => {
                (walk.cells(0..rows.saturating_mul(VIEW_WORDS), DType::I32)?, walk.view_buffers()?)
            }
            Type::Binary | Type::Utf8 => (walk.cells(0..rows + 1, DType::I32)?, 1),
            _ => (walk.cells(0..rows + 1, DType::I64)?, 1),
        };
        let buffers = (0..count).map(|_| walk.buffer(None));
        let buffers = buffers.collect::<Result<_>>()?;
        Ok(Self { present, bounds: bounds.at_hand(walk.input)?, are_views, buffers })
    }

    pub fn blobs(&self) -> impl Iterator<Item = &Arc<dyn Blob>> {
        let cells = self.present.iter().chain([&self.bounds]).map(|cells| &cells.blob);
        self.buffers.iter().map(|(blob, _)| blob).chain(cells)
    }

    /// The numbers in `bounds` that describe these rows.
    fn words(&self, rows: Range<u64>) -> Range<u64> {
        match self.are_views {
            true => rows.start * VIEW_WORDS..rows.end * VIEW_WORDS,
            false => rows.start..rows.end + 1,
        }
    }

    /// Where a row lies, if its words keep within the buffers.
    fn span(&self, row: u64, words: &[i64]) -> Option<Whereabouts<'_>> {
        let (buffer, start, end) = match *words {
            [len @ 0..=MAX_INLINE_BYTES, _, _, _] => {
                let start = self.bounds.span(self.words(row..row + 1)).start + 4;
                return Some((&self.bounds.blob, start..start + len as usize));
            }
            [len, _, buffer, offset] => (buffer as usize, offset, offset + len),
            _ => (0, words[0], words[1]),
        };
        let (blob, buffer) = self.buffers.get(buffer)?;
        (0 <= start && start <= end && end as usize <= buffer.len())
            .then(|| (blob, buffer.start + start as usize..buffer.start + end as usize))
    }

    /// Where a row's bytes lie in the file, unless it is null.
    pub fn get(&self, row: u64, input: &mut Input) -> Result<Option<Whereabouts<'_>>> {
        if !is_present(self.present.as_ref(), row, input)? {
            return Ok(None);
        }
        let words = self.words(row..row + 1);
        let values = &mut [0; VIEW_WORDS as usize][..(words.end - words.start) as usize];
        self.bounds.read_integers(words.start, values, input)?;
        let file = &*self.bounds.blob;
        let outside = || damaged(file, "a value of bytes lies outside its record batch");
        self.span(row, values).map(Some).ok_or_else(outside)
    }

    /// Names what `get` reads for these rows.
    pub fn locate_bounds(&self, rows: Range<u64>, each: &mut Extents) {
        self.present.iter().for_each(|bits| bits.locate(rows.clone(), each));
        self.bounds.locate(self.words(rows), each);
    }

    /// The bytes of the first `rows`.
    pub fn measure(&self, rows: u64, input: &mut Input) -> Result<u64> {
        let (mut all, mut values) = (0_u64, Vec::new());
        for first in (0..rows).step_by(GROUP_ROWS) {
            let group = first..rows.min(first + GROUP_ROWS as u64);
            let words = self.words(group.clone());
            values.resize((words.end - words.start) as usize, 0);
            self.bounds.read_integers(words.start, &mut values, input)?;
            for row in group {
                let own = self.words(row - first..row - first + 1);
                // The view of a null may hold anything.
                let span = self.span(row, &values[own.start as usize..own.end as usize]);
                let len = span.map_or(0, |(_, span)| span.len());
                all = all.saturating_add(len as u64);
            }
        }
        Ok(all)
    }
}

pub fn is_present(bitmap: Option<&Cells>, row: u64, input: &mut Input) -> Result<bool> {
    let mut bit = [1];
    bitmap.map_or(Ok(()), |bits| bits.read(row, &mut bit, input))?;
    Ok(bit != [0])
}
