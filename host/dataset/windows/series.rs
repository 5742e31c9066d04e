//! Finding the stretches of rows that a window may lie in.

use std::ops::Range;

use crate::dataset::Dataset;
use crate::dataset::provenance::Provenance;
use crate::source::{Segment, Stored};
use crate::store::{CHUNK_BYTES, Medium};
use crate::{Error, Result};

/// The steps that are looked at at once.
const PART_STEPS: usize = 1 << 16;

/// Gathers stored rows into series.
struct SeriesFinder {
    /// The stored rows that begin a series whatever comes before them, in rising order.
    breaks: Vec<u64>,
    /// A series with fewer steps has no window, and is not kept.
    steps: u64,
    open: Range<u64>,
    found: Vec<Range<u64>>,
    longest: u64,
}

impl SeriesFinder {
    fn close(&mut self) {
        let series = std::mem::take(&mut self.open);
        self.longest = self.longest.max(series.end - series.start);
        if series.end - series.start >= self.steps {
            self.found.push(series);
        }
    }

    fn add(&mut self, mut rows: Range<u64>) {
        while !rows.is_empty() {
            let next = self.breaks.partition_point(|&row| row <= rows.start);
            if self.open.end != rows.start || self.breaks[..next].last() == Some(&rows.start) {
                self.close();
                self.open.start = rows.start;
            }
            self.open.end = self.breaks.get(next).map_or(rows.end, |&row| row.min(rows.end));
            rows.start = self.open.end;
        }
    }
}

impl Dataset {
    /// The stored rows of each series that has at least `steps`. A series ends with a file of one of
    /// `columns`, with a part of a concat, where the view leaves rows out, and where `groups` changes.
    pub(super) fn series<'a>(
        &self,
        columns: impl Iterator<Item = &'a Stored>,
        groups: Option<&str>,
        steps: u64,
    ) -> Result<Vec<Range<u64>>> {
        let mut breaks = Vec::from_iter(columns.flat_map(file_starts));
        if let Provenance::Chained(parts) = &*self.provenance {
            breaks.extend(parts.iter().map(|(start, _)| start));
        }
        breaks.sort_unstable();
        let mut finder = SeriesFinder { breaks, steps, open: 0..0, found: Vec::new(), longest: 0 };

        let key_bytes =
            groups.map_or(Ok(0), |name| self.steps_of(name).map(|it| it.field.row_bytes()))?;
        let (rows, at_once) =
            (self.distinct_rows(), (CHUNK_BYTES / key_bytes.max(1)).clamp(1, PART_STEPS));
        let (mut stored, mut keys) = (Vec::new(), Vec::new());
        for first in (0..rows).step_by(at_once) {
            let part = first..rows.min(first + at_once as u64);
            if groups.is_none()
                && let Some(stretch) = self.subset.stretch(part.clone())
            {
                finder.add(stretch);
                continue;
            }
            // The step before the part is looked at again, to see whether its series goes on.
            let looked_at = first.saturating_sub(1)..part.end;
            stored.clear();
            stored.extend(looked_at.clone());
            self.subset.to_stored(&mut stored);
            keys.resize(stored.len() * key_bytes, 0);
            groups.map_or(Ok(()), |name| self.read_column(name, looked_at, &mut keys))?;
            let key = |at: usize| &keys[at * key_bytes..][..key_bytes];
            let mut start = usize::from(first > 0);
            for at in 1..stored.len() {
                let (jumps, goes_on) = (stored[at] != stored[at - 1] + 1, key(at) == key(at - 1));
                if jumps && goes_on && !self.subset.is_rising() {
                    let problem = "this view has the steps of a series in another order than they are stored in, and windows are cut from them where they lie; save the rows in that order, as `flatten_indices` does for Hugging Face's datasets";
                    return Err(Error::setting("windows", problem));
                }
                if jumps || !goes_on {
                    finder.add(stored[start]..stored[start] + (at - start) as u64);
                    finder.close();
                    start = at;
                }
            }
            finder.add(stored[start]..stored[stored.len() - 1] + 1);
        }
        finder.close();
        if !finder.found.is_empty() {
            return Ok(finder.found);
        }
        let ends = match groups {
            _ if finder.longest == rows => String::new(),
            Some(name) => format!(
                ". A series ends wherever {name:?} changes, so the rows must be sorted by it, and also with its file and where rows are left out"
            ),
            None => ". A series ends with its file, and where rows are left out".into(),
        };
        let problem = format!(
            "a window has {steps} steps, but the longest series has {}; make the windows shorter{ends}",
            finder.longest
        );
        Err(Error::setting("windows", problem))
    }

    /// A column with a row of one shape for each step, as one stored column.
    pub(super) fn steps_of(&self, name: &str) -> Result<Stored> {
        let column = self.composed(name)?;
        let problem = match &column.field {
            field if field.is_encoded || field.is_ragged => "has rows of no one shape",
            _ if column.members.iter().any(|it| it.stored.is_windows) => "holds windows already",
            field => return Ok(column.flattened(field.dtype)),
        };
        let problem =
            format!("column {} {problem}; name one that has a row for each step", column.field);
        Err(Error::setting("windows", problem))
    }
}

/// The rows at which a column goes on in other files. The record batches of one file do not count.
fn file_starts(column: &Stored) -> Vec<u64> {
    let files = |segment: &dyn Segment| {
        let files = segment.blobs().into_iter().filter(|blob| blob.medium() != Medium::Process);
        // Each buffer of a compressed record batch is a blob of its own.
        Vec::from_iter(files.map(|blob| blob.compressed().map_or(blob, |it| it.source).address()))
    };
    let (segments, mut last) = (&column.segments, Vec::new());
    let all = segments.iter().zip(segments.ends()).filter(|(segment, _)| segment.rows() > 0);
    all.filter(|(segment, _)| std::mem::replace(&mut last, files(*segment)) != last)
        .map(|(segment, end)| end - segment.rows())
        .collect()
}
