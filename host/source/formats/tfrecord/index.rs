//! The index of one shard. In version 1 its description is the survey, and its numbers are where each
//! record begins, and then where the last ends.

use std::ops::Range;
use std::sync::Arc;

use super::frame::FRAME_BYTES;
use super::scan::{Scan, scan};
use super::survey::Survey;
use crate::Result;
use crate::source::formats::indexing::{IndexContents, Indexer, Tally};
use crate::store::Blob;

pub struct RecordIndexer {
    /// How many words of each feature to collect, which no index keeps.
    pub most_words: Option<usize>,
}

impl Indexer for RecordIndexer {
    /// The survey comes too if it has more in it than the index keeps.
    type Index = (Arc<Index>, Option<Survey>);

    const MAGIC: &[u8; 12] = b"GPUFEEDI\x01\0\0\0";
    const ENDING: &str = "v1";

    fn is_kept(&self) -> bool {
        self.most_words.is_none()
    }

    fn scan(&self, file: &Arc<dyn Blob>, tally: &Tally) -> Result<(Self::Index, IndexContents)> {
        let Scan { offsets, survey } = scan(&**file, self.most_words, tally)?;
        let description = serde_json::to_vec(&survey).expect("a survey's keys are strings");
        let index = Arc::new(Index::new(description.clone(), offsets.iter().copied()));
        let fuller = self.most_words.map(|_| survey);
        Ok(((index, fuller), IndexContents { description, numbers: offsets }))
    }

    fn parse(contents: &IndexContents, shard_bytes: usize) -> Option<Self::Index> {
        let IndexContents { description, numbers: offsets } = contents;
        let is_record = |pair: &[u64]| {
            (FRAME_BYTES as u64..=u32::MAX.into()).contains(&pair[1].saturating_sub(pair[0]))
        };
        let is_sound = [*offsets.first()?, *offsets.last()?] == [0, shard_bytes as u64]
            && offsets.windows(2).all(is_record);
        is_sound.then(|| (Arc::new(Index::new(description.clone(), offsets.iter().copied())), None))
    }
}

/// A copy in memory, so that nothing that happens to the index folder can reach a running job.
pub struct Index {
    survey: Vec<u8>,
    /// The low halves of the offsets, which are enough for a length because a record is under 4 GiB.
    lows: Vec<u32>,
    /// The number of each offset at which the high half rises by one.
    carries: Vec<usize>,
    /// The bytes of the longest record, with its frame.
    pub longest: usize,
}

impl Index {
    fn new(survey: Vec<u8>, offsets: impl Iterator<Item = u64>) -> Self {
        let lows = Vec::from_iter(offsets.map(|offset| offset as u32));
        let carries = (1..lows.len()).filter(|&at| lows[at] < lows[at - 1]).collect();
        let longest = lows.windows(2).map(|pair| pair[1].wrapping_sub(pair[0])).max().unwrap_or(0);
        Self { survey, lows, carries, longest: longest as usize }
    }

    pub fn survey(&self) -> &[u8] {
        &self.survey
    }

    pub fn records(&self) -> u64 {
        self.lows.len() as u64 - 1
    }

    /// Where a record lies in the shard, with its frame.
    #[inline]
    pub fn record(&self, number: u64) -> Range<usize> {
        let (low, next) = (self.lows[number as usize], self.lows[number as usize + 1]);
        let start = self.carries.partition_point(|&at| at <= number as usize) << 32 | low as usize;
        start..start + next.wrapping_sub(low) as usize
    }

    /// Where these records lie. There is at least one.
    pub fn span(&self, records: Range<u64>) -> Range<usize> {
        self.record(records.start).start..self.record(records.end - 1).end
    }

    /// Where the first of these records lies, with as many after it as fit `room`, and the number of
    /// the one that follows them.
    pub fn span_within(&self, records: Range<u64>, room: usize) -> (Range<usize>, u64) {
        let (mut span, mut last) = (self.record(records.start), records.start + 1);
        while last < records.end {
            let more = self.record(last);
            if more.end - span.start > room {
                break;
            }
            (span.end, last) = (more.end, last + 1);
        }
        (span, last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_are_found_past_4_gib() {
        let offsets = Vec::from_iter((0..40).map(|record| record * (1 << 29) + record % 3 * 20));
        let index = Index::new(Vec::new(), offsets.iter().map(|&offset| offset as u64));
        let expected = Vec::from_iter(offsets.windows(2).map(|pair| pair[0]..pair[1]));
        assert_eq!(Vec::from_iter((0..index.records()).map(|at| index.record(at))), expected);
        assert_eq!(index.longest, (1 << 29) + 20);
    }
}
