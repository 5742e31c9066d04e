//! Rows of one length that cannot be used as they lie.

use std::ops::Range;

use crate::Result;
use crate::source::decode::Cells;
use crate::source::{Blobs, Extents, Segment};
use crate::store::Input;

/// Rows that lie end to end, but as bits, big-endian, with nulls, or in a narrower type.
pub struct Full {
    pub values: Cells,
    pub rows: u64,
    pub row_len: u64,
}

impl Segment for Full {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn blobs(&self) -> Blobs<'_> {
        self.values.blobs().collect()
    }

    fn stored_bytes(&self) -> u64 {
        self.values.span(0..self.values.count()).len() as u64
    }

    fn least_room(&self) -> usize {
        self.values.dtype.size()
    }

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        let first = rows.start * self.row_len;
        columns.iter_mut().try_for_each(|(_, out)| self.values.read(first, out, input))
    }

    fn locate(&self, rows: Range<u64>, _: &mut Input, each: &mut Extents) -> Result<()> {
        self.values.locate(rows.start * self.row_len..rows.end * self.row_len, each);
        Ok(())
    }
}
