//! A piece in memory: the same neighbouring rows of every column.

use std::ops::Range;
use std::sync::Arc;

use super::Access;
use crate::source::{CHUNK_BYTES, Stored};
use crate::system::{Region, SECTOR};
use crate::{Dataset, Result};

/// How much is read at once of rows that are not contiguous.
const SCRATCH_BYTES: usize = 256 << 10;

/// Where each column lies in a piece's buffer.
pub struct PieceLayout {
    pub parts: Vec<Range<usize>>,
    /// The columns `inputs` and `targets`, if they can be read as one.
    pub tokens: Option<(usize, usize)>,
    pub bytes: usize,
    pub scratch_bytes: usize,
}

impl PieceLayout {
    pub fn new(data: &Dataset, accesses: &[Access], piece_rows: u64) -> Self {
        let mut end = 0_usize;
        let part = |(column, access): (&Arc<Stored>, &Access)| {
            let field = &column.field;
            // Capped far above any limit, so that the plan can refuse it without overflow.
            let len = field.row_bytes().saturating_mul(piece_rows as usize).min(1 << 44)
                + usize::from(column.is_tokens) * field.dtype.size();
            // A direct read begins and ends on sector boundaries.
            let (start, len) = if *access == Access::Direct {
                (end.next_multiple_of(SECTOR), (len + SECTOR).next_multiple_of(SECTOR))
            } else {
                (end, len)
            };
            end = start + len;
            start..end
        };
        let parts = data.columns.iter().zip(accesses).map(part).collect();
        let widest = data.fields().map(|field| field.row_bytes()).max().unwrap_or(0);
        let scratch_bytes = if piece_rows == 1 {
            SECTOR
        } else {
            (widest.max(SCRATCH_BYTES.min(end)) + 2 * SECTOR).next_multiple_of(SECTOR)
        };
        // Twice the average, since records differ in length.
        let encoded = |column: &Arc<Stored>| {
            let bytes = |rows: u64| 2 * column.file_bytes(0..rows.min(column.rows)) as usize;
            column.decoder().map_or(0, |_| bytes(piece_rows).min(CHUNK_BYTES).max(bytes(1)))
        };
        let scratch_bytes = match data.columns.iter().map(encoded).max() {
            Some(bytes @ 1..) => scratch_bytes.max((bytes + 2 * SECTOR).next_multiple_of(SECTOR)),
            _ => scratch_bytes,
        };
        Self {
            parts,
            tokens: data.token_pair(),
            bytes: end.next_multiple_of(SECTOR),
            scratch_bytes,
        }
    }
}

pub struct Piece {
    pub region: Region,
    /// For each column, where its first row begins.
    pub starts: Box<[usize]>,
}

impl Piece {
    pub fn many(count: usize, layout: &PieceLayout) -> Result<Vec<Self>> {
        let piece =
            |region| Self { region, starts: layout.parts.iter().map(|part| part.start).collect() };
        Ok(Region::many(count, layout.bytes)?.into_iter().map(piece).collect())
    }

    #[inline]
    pub fn row(&self, column: usize, row: usize, row_bytes: usize) -> &[u8] {
        &self.region[self.starts[column] + row * row_bytes..][..row_bytes]
    }
}
