//! The windows of a series whose steps do not lie end to end, and are too many to lay out so.

use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::dataset::arithmetic::share_of;
use crate::source::{Blobs, Chunking, Extents, Segment, Stored};
use crate::store::{CHUNK_BYTES, Input};
use crate::system::with_scratch;

/// A read takes about this many chunks. Two neighbouring reads may both decode the chunk between
/// them, which then costs little.
const READ_CHUNKS: u64 = 8;

/// What all series of one column have in common.
pub struct Sliding {
    pub steps: Stored,
    /// For each of the segment's columns, the steps that it takes from a window.
    pub columns: Vec<Range<u64>>,
    pub stride: u64,
}

impl Sliding {
    /// Fills `out` with these stored steps.
    pub fn read(&self, steps: Range<u64>, mut out: &mut [u8], input: &mut Input) -> Result<()> {
        let Stored { segments, column, field, .. } = &self.steps;
        segments.split(steps).try_for_each(|(segment, rows)| {
            let own = out.split_off_mut(..(rows.end - rows.start) as usize * field.row_bytes());
            segment.decode(rows, &mut [(*column, own.expect("there is room for each step"))], input)
        })
    }
}

pub struct DecodedWindows {
    pub sliding: Arc<Sliding>,
    /// The stored steps of the series.
    pub series: Range<u64>,
    pub rows: u64,
}

impl DecodedWindows {
    fn inner(&self) -> impl Iterator<Item = (&dyn Segment, Range<u64>)> {
        self.sliding.steps.segments.split(self.series.clone())
    }

    /// Divides windows into those that are decoded together. Each group comes with the stored steps
    /// that these columns need of it, and the step of a window at which those begin.
    fn groups(
        &self,
        windows: Range<u64>,
        columns: &mut dyn Iterator<Item = usize>,
    ) -> impl Iterator<Item = (Range<u64>, Range<u64>, u64)> + use<> {
        let Sliding { steps, columns: all, stride } = &*self.sliding;
        let wider =
            |(start, end): (u64, u64), it: &Range<u64>| (start.min(it.start), end.max(it.end));
        let (start, end) = columns.map(|number| &all[number]).fold((u64::MAX, 0), wider);
        let (stride, origin) = (*stride, self.series.start);
        let fitting = (CHUNK_BYTES / steps.field.row_bytes()) as u64;
        let stored = steps.segments.find(origin + windows.start * stride).0.chunking();
        let at_once = match stored.filter(|it| !it.is_forward && it.rows >= stride) {
            // Each read decodes whole chunks, so it takes several, with any steps between windows.
            Some(chunks) => {
                fitting.max(end - start).max(chunks.rows.saturating_mul(READ_CHUNKS)) / stride
            }
            // With no chunks, windows that have a gap between them are read singly, so that the gap
            // is not decoded.
            None if stride > end - start => 1,
            None => fitting.max(end - start) / stride,
        };
        windows.clone().step_by(at_once as usize).map(move |first| {
            let last = windows.end.min(first + at_once) - 1;
            (first..last + 1, origin + first * stride + start..origin + last * stride + end, start)
        })
    }
}

impl Segment for DecodedWindows {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn blobs(&self) -> Blobs<'_> {
        self.inner().flat_map(|(segment, _)| segment.blobs()).collect()
    }

    fn stored_bytes(&self) -> u64 {
        let share = |(segment, rows): (&dyn Segment, Range<u64>)| {
            share_of(segment.stored_bytes(), rows.end - rows.start, segment.rows())
        };
        self.inner().map(share).fold(0, u64::saturating_add)
    }

    fn least_room(&self) -> usize {
        self.inner().map(|(segment, _)| segment.least_room()).max().unwrap_or(0)
    }

    fn chunking(&self) -> Option<Chunking> {
        let all = Chunking::widest(self.inner().filter_map(|(segment, _)| segment.chunking()));
        Some(all?.scaled(1, self.sliding.stride))
    }

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        let Sliding { steps, columns: all, stride } = &*self.sliding;
        let bytes = |count: u64| count as usize * steps.field.row_bytes();
        let groups = self.groups(rows.clone(), &mut columns.iter().map(|it| it.0));
        for (windows, needed, lead) in groups {
            with_scratch(bytes(needed.end - needed.start), |values| {
                self.sliding.read(needed, values, input)?;
                for (number, out) in columns.iter_mut() {
                    let own = &all[*number];
                    let len = bytes(own.end - own.start);
                    let outs =
                        out.chunks_exact_mut(len).skip((windows.start - rows.start) as usize);
                    for (out, at) in outs.zip(0..windows.end - windows.start) {
                        out.copy_from_slice(
                            &values[bytes(at * stride + own.start - lead)..][..len],
                        );
                    }
                }
                Ok::<_, crate::Error>(())
            })?;
        }
        Ok(())
    }

    fn locate(&self, rows: Range<u64>, input: &mut Input, each: &mut Extents) -> Result<()> {
        self.groups(rows, &mut (0..self.sliding.columns.len()))
            .flat_map(|(_, steps, _)| self.sliding.steps.segments.split(steps))
            .try_for_each(|(segment, rows)| segment.locate(rows, input, each))
    }
}
