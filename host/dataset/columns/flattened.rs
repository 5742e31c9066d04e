//! A stack, or a column that is given a wider type, as one stored column.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::adapters::recast;
use super::composed::{Composed, Member};
use crate::dataset::arithmetic::share_of;
use crate::source::{Blobs, Chunking, Extents, Segment, Segments, Stored};
use crate::store::Input;
use crate::system::with_scratch;
use crate::{DType, Field, Result};

/// A member's values are converted this many bytes at a time, which stay in the cache.
const PART_BYTES: usize = 64 << 10;

impl Composed {
    /// Its rows as one stored column of `dtype`, which has the range of its own type.
    pub fn flattened(self: &Arc<Self>, dtype: DType) -> Stored {
        let field = Field { dtype, ..self.field.clone() };
        if let Some(stored) = self.stored().filter(|it| it.field.dtype == dtype) {
            return Stored { field, ..stored.clone() };
        }
        let mut ends = Vec::from_iter(self.members.iter().flat_map(|it| it.stored.segments.ends()));
        ends.push(&0);
        ends.sort_unstable();
        ends.dedup();
        let segment = |ends: &[&u64]| -> Box<dyn Segment> {
            let (column, rows) = (Arc::clone(self), *ends[0]..*ends[1]);
            let flat = Flattened { column, dtype, rows, is_read_whole: false };
            let is_read_whole = flat.members().any(|it| Chunking::is_indivisible(it.1.chunking()));
            Box::new(Flattened { is_read_whole, ..flat })
        };
        let segments = Segments::new(ends.windows(2).map(segment).collect());
        match self.stored() {
            Some(stored) => Stored { field, segments, column: 0, ..stored.clone() },
            None => Stored::among(field, &segments, 0),
        }
    }
}

/// Rows that lie within one segment of each member.
struct Flattened {
    column: Arc<Composed>,
    dtype: DType,
    rows: Range<u64>,
    /// Whether all wanted rows are read at once, because each smaller read would decode a whole
    /// chunk.
    is_read_whole: bool,
}

impl Flattened {
    /// Each member with its segment, and the number that the first of these rows has there.
    fn members(&self) -> impl Iterator<Item = (&Member, &dyn Segment, u64)> {
        self.column.members.iter().map(|member| {
            let (segment, all) = member.stored.segments.find(self.rows.start);
            (member, segment, self.rows.start - all.start)
        })
    }

    /// The members' segments. One that several members share comes only once.
    fn segments(&self) -> impl Iterator<Item = &dyn Segment> {
        let mut seen = HashSet::new();
        let segments = self.members().map(|(_, segment, _)| segment);
        segments.filter(move |segment| seen.insert(std::ptr::from_ref(*segment).addr()))
    }

    fn fill(&self, first: u64, out: &mut [u8], input: &mut Input) -> Result<()> {
        let pitch = self.column.field.row_len() * self.dtype.size();
        let (rows, mut at) = (out.len() / pitch, 0);
        for (Member { stored, is_rounded }, segment, start) in self.members() {
            let (dtype, len) = (stored.field.dtype, stored.field.row_len());
            let (own, out) = (start + first..start + first + rows as u64, &mut out[at..]);
            with_scratch(rows * stored.field.row_bytes(), |values| {
                segment.decode(own, &mut [(stored.column, &mut *values)], input)?;
                if *is_rounded {
                    with_scratch(rows * len * 4, |singles| {
                        recast(values, [dtype, DType::F32], len, singles, len * 4);
                        recast(singles, [DType::F32, self.dtype], len, out, pitch);
                    });
                } else {
                    recast(values, [dtype, self.dtype], len, out, pitch);
                }
                Ok::<_, crate::Error>(())
            })?;
            at += len * self.dtype.size();
        }
        Ok(())
    }
}

impl Segment for Flattened {
    fn rows(&self) -> u64 {
        self.rows.end - self.rows.start
    }

    fn blobs(&self) -> Blobs<'_> {
        self.segments().flat_map(Segment::blobs).collect()
    }

    fn stored_bytes(&self) -> u64 {
        let share = |it: &dyn Segment| share_of(it.stored_bytes(), self.rows(), it.rows());
        self.segments().map(share).fold(0, u64::saturating_add)
    }

    fn least_room(&self) -> usize {
        self.segments().map(Segment::least_room).max().unwrap_or(0)
    }

    fn chunking(&self) -> Option<Chunking> {
        Chunking::together(self.segments().filter_map(Segment::chunking))
    }

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        let row_bytes = self.column.field.row_len() * self.dtype.size();
        let at_once = match self.is_read_whole {
            true => (rows.end - rows.start) as usize,
            false => PART_BYTES * self.column.members.len().min(16) / row_bytes,
        };
        let at_once = at_once.max(1);
        for (_, out) in columns {
            for (out, first) in
                out.chunks_mut(at_once * row_bytes).zip(rows.clone().step_by(at_once))
            {
                self.fill(first, out, input)?;
            }
        }
        Ok(())
    }

    fn locate(&self, rows: Range<u64>, input: &mut Input, each: &mut Extents) -> Result<()> {
        self.members().try_for_each(|(_, segment, start)| {
            segment.locate(start + rows.start..start + rows.end, input, each)
        })
    }
}
