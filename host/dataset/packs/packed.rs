//! A ragged column whose rows are packs of another's.

use std::ops::Range;
use std::sync::Arc;

use super::plan::PackPlan;
use crate::dataset::Subset;
use crate::dataset::arithmetic::share_of;
use crate::source::{Blobs, Chunking, Documents, Extents, Items, Segment, Stored};
use crate::store::Input;
use crate::{Error, Result};

pub struct Packed {
    pub plan: Arc<PackPlan>,
    pub documents: Stored,
    /// Leads from the plan's documents to the stored rows of `documents`.
    pub subset: Subset,
}

impl Packed {
    /// The segment that has a document, and its row there.
    #[inline]
    fn find(&self, document: u64) -> (&dyn Segment, u64) {
        let stored = self.subset.stored(document);
        let (segment, all) = self.documents.segments.find(stored);
        (segment, stored - all.start)
    }
}

impl Segment for Packed {
    fn rows(&self) -> u64 {
        self.plan.counts.packs
    }

    fn blobs(&self) -> Blobs<'_> {
        self.documents.segments.blobs().iter().collect()
    }

    fn stored_bytes(&self) -> u64 {
        let (all, mut rows) = (&self.documents.segments, 0);
        self.subset.cover(0..self.subset.rows(), &mut |stored| rows += stored.end - stored.start);
        share_of(all.stored_bytes(), rows, all.rows())
    }

    fn least_room(&self) -> usize {
        self.documents.segments.iter().map(Segment::least_room).max().unwrap_or(0)
    }

    fn plain_bytes(&self) -> u64 {
        self.plan.counts.tokens.saturating_mul(self.documents.field.row_bytes() as u64)
    }

    fn chunking(&self) -> Option<Chunking> {
        let all = Chunking::widest(self.documents.segments.iter().filter_map(Segment::chunking));
        Some(all?.scaled(self.rows(), self.subset.rows()))
    }

    fn locate(&self, rows: Range<u64>, input: &mut Input, each: &mut Extents) -> Result<()> {
        let mut last = None;
        for (document, _) in rows.flat_map(|pack| self.plan.pieces(pack)) {
            if last.replace(document) != Some(document) {
                let (segment, row) = self.find(document);
                segment.locate(row..row + 1, input, each)?;
            }
        }
        Ok(())
    }

    fn lengths(&self, rows: Range<u64>, out: &mut [u32], _: &mut Input) -> Result<()> {
        for (len, pack) in out.iter_mut().zip(rows) {
            *len = self.plan.pieces(pack).map(|(_, tokens)| tokens.end - tokens.start).sum();
        }
        Ok(())
    }

    fn documents<'a>(&'a self, row: u64, each: &mut Documents<'a, '_>) -> bool {
        // A pack's documents are near each other, so most lie in the segment of the one before.
        let mut last: Option<(&dyn Segment, Range<u64>)> = None;
        for (document, tokens) in self.plan.pieces(row) {
            let stored = self.subset.stored(document);
            last.take_if(|(_, all)| !all.contains(&stored));
            let (segment, all) = last.get_or_insert_with(|| self.documents.segments.find(stored));
            each(*segment, stored - all.start, tokens);
        }
        true
    }

    fn items(
        &self,
        row: u64,
        within: Range<u32>,
        input: &mut Input,
        each: &mut Items,
    ) -> Result<()> {
        let (item_bytes, mut end) = (self.documents.field.row_bytes(), 0);
        for (document, tokens) in self.plan.pieces(row) {
            let start = end;
            end += tokens.end - tokens.start;
            let at = |place: u32| tokens.start + (place.clamp(start, end) - start);
            let wanted = at(within.start)..at(within.end);
            if wanted.is_empty() {
                continue;
            }
            let ((segment, row), mut given) = (self.find(document), 0);
            segment.items(row, wanted.clone(), input, &mut |items| {
                given += items.len();
                each(items);
            })?;
            if given != wanted.len() * item_bytes {
                return Err(Error::column(
                    &self.documents.field.name,
                    format!(
                        "row {document} of column {:?} is shorter than when it was packed; open and pack the data again",
                        self.documents.field.name
                    ),
                ));
            }
        }
        Ok(())
    }
}
