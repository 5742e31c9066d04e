//! One batch's rows of a ragged column, put end to end.
//!
//! Finding a row's items and copying them are each a cache miss. So many rows are taken through each
//! step together, and the processor waits for all of their misses at once.

use std::ops::Range;

use smallvec::SmallVec;

use crate::device::ListRows;
use crate::plan::ListLoad;
use crate::source::Segment;
use crate::store::{Input, Manner};
use crate::system::{LINE, prefetch};
use crate::{Error, Result};

const AT_ONCE: usize = 64;
/// After this much of a row, the hardware's prefetcher has taken over.
const ASKED_BYTES: usize = 1024;

/// A stored row, or a part of one.
struct Passage<'a> {
    segment: &'a dyn Segment,
    row: u64,
    within: Range<u32>,
    /// Whether it is a piece of a pack, so that all of those items must be there.
    is_whole: bool,
    /// Whether a row of the batch ends before it.
    follows_end: bool,
    lent: Option<&'a [u8]>,
}

struct ListReader<'a> {
    load: &'a ListLoad,
    input: &'a mut Input,
    batch: &'a mut ListRows,
    waiting: SmallVec<[Passage<'a>; AT_ONCE]>,
    has_ended_row: bool,
    outcome: Result<()>,
}

/// Fills `batch` with these stored rows.
pub fn read(
    load: &ListLoad,
    stored: &[u64],
    input: &mut Input,
    batch: &mut ListRows,
) -> Result<()> {
    batch.clear();
    let (waiting, outcome) = (SmallVec::new(), Ok(()));
    let mut reader = ListReader { load, input, batch, waiting, has_ended_row: false, outcome };
    for (segment, row) in stored.iter().map(|&row| load.find(row)) {
        if !segment
            .documents(row, &mut |segment, row, within| reader.add(segment, row, within, true))
        {
            reader.add(segment, row, 0..load.form.taken, false);
        }
        reader.has_ended_row = true;
    }
    reader.flush();
    reader.outcome.and_then(|()| reader.batch.end_row())
}

impl<'a> ListReader<'a> {
    #[inline]
    fn add(&mut self, segment: &'a dyn Segment, row: u64, within: Range<u32>, is_whole: bool) {
        segment.anticipate(row);
        let follows_end = std::mem::take(&mut self.has_ended_row);
        self.waiting.push(Passage { segment, row, within, is_whole, follows_end, lent: None });
        if self.waiting.len() == AT_ONCE {
            self.flush();
        }
    }

    /// After an error, it reads no more.
    fn flush(&mut self) {
        if self.outcome.is_ok() {
            self.outcome = self.borrow().and_then(|()| self.copy());
        }
        self.waiting.clear();
    }

    fn borrow(&mut self) -> Result<()> {
        if self.input.manner != Manner::BORROW {
            return Ok(());
        }
        for Passage { segment, row, within, lent, .. } in &mut self.waiting {
            *lent = segment.lend(*row, within.clone(), self.input)?;
            let items = lent.unwrap_or_default();
            let lines = (0..items.len().min(ASKED_BYTES) + LINE - 1).step_by(LINE);
            lines.for_each(|at| prefetch(items.as_ptr().wrapping_add(at)));
        }
        Ok(())
    }

    fn copy(&mut self) -> Result<()> {
        let Self { load, input, batch, waiting, .. } = self;
        for Passage { segment, row, within, is_whole, follows_end, lent } in waiting.iter() {
            if *follows_end {
                batch.end_row()?;
            }
            let before = batch.items.len();
            match lent {
                Some(items) => batch.extend(items),
                None => segment.items(*row, within.clone(), input, &mut |it| batch.extend(it))?,
            }
            if *is_whole && batch.items.len() - before != within.len() * load.form.item_bytes {
                return Err(Error::column(
                    &load.stored.field.name,
                    format!(
                        "a row of column {:?} is shorter than when it was packed; open and pack the data again",
                        load.stored.field.name
                    ),
                ));
            }
        }
        Ok(())
    }
}
