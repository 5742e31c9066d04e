//! The index of one shard, as a file. All numbers are little-endian.
//!
//! | bytes | version 1 |
//! | --- | --- |
//! | 8 | `GPUFEEDI` |
//! | 4 | the version |
//! | 4 | CRC-32C of all that follows |
//! | 8 | the length of the survey |
//! | that many | the survey, as JSON |
//! | 8 each | where each record begins, and then where the last ends |
//!
//! Its name identifies the shard, by all that a copy to another mount keeps: a changed shard has
//! another name, and so gets a new index.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::frame::FRAME_BYTES;
use super::scan::Scan;
use crate::Result;
use crate::store::{self, Blob, BlobReader};

const MAGIC: &[u8; 12] = b"GPUFEEDI\x01\0\0\0";
const CHECKED_FROM: usize = 16;
const HEADER_BYTES: usize = 24;
/// How much of each end of a shard goes into its index's name.
const SAMPLE_BYTES: usize = 4096;

/// The name of a shard's index, from its size, its time, its own name and both of its ends.
pub fn name(file: &Arc<dyn Blob>) -> Result<String> {
    let reader = BlobReader::new(file)?;
    let mut sample = [reader.bytes(0..SAMPLE_BYTES)?, reader.tail(SAMPLE_BYTES)?].concat();
    sample.extend(file.path().file_name().unwrap_or_default().as_encoded_bytes());
    // Not CRC-32C, to which records that end in their own CRC-32C could look alike.
    let hash = crc_fast::crc64_nvme(&sample);
    let (seconds, nanoseconds) = file.identity().modified;
    Ok(format!("{hash:016x}-{}-{seconds}.{nanoseconds:09}.v1", file.len()))
}

fn survey_json(scan: &Scan) -> Vec<u8> {
    serde_json::to_vec(&scan.survey).expect("a survey's keys are strings")
}

pub fn encode(scan: &Scan) -> Vec<u8> {
    let survey = survey_json(scan);
    let length = (survey.len() as u64).to_le_bytes();
    let mut bytes =
        [&MAGIC[..], &[0; 4], &length, &survey, bytemuck::cast_slice(&scan.offsets)].concat();
    let checksum = crc_fast::crc32_iscsi(&bytes[CHECKED_FROM..]);
    bytes[MAGIC.len()..CHECKED_FROM].copy_from_slice(&checksum.to_le_bytes());
    bytes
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
    /// `None` if the file is absent, damaged, or not the index of a shard of that size.
    pub fn load(path: &Path, shard_bytes: usize) -> Option<Self> {
        let bytes = BlobReader::new(&store::open(path).ok()?).ok()?.bytes(0..usize::MAX).ok()?;
        let (header, rest) = bytes.split_at_checked(HEADER_BYTES)?;
        let checksum = crc_fast::crc32_iscsi(&bytes[CHECKED_FROM..]).to_le_bytes();
        let survey_bytes = bytemuck::pod_read_unaligned::<u64>(&header[CHECKED_FROM..]) as usize;
        let (survey, rest) = rest.split_at_checked(survey_bytes)?;
        let (offsets, []) = rest.as_chunks::<8>() else { return None };
        let offsets = offsets.iter().map(|&offset| u64::from_le_bytes(offset));
        let is_record = |(start, end): (u64, u64)| {
            (FRAME_BYTES as u64..=u32::MAX.into()).contains(&end.saturating_sub(start))
        };
        let is_sound = header[..CHECKED_FROM] == [&MAGIC[..], &checksum].concat()
            && [offsets.clone().next()?, offsets.clone().next_back()?] == [0, shard_bytes as u64]
            && offsets.clone().zip(offsets.clone().skip(1)).all(is_record);
        is_sound.then(|| Self::new(survey.to_vec(), offsets))
    }

    pub fn of(scan: &Scan) -> Self {
        Self::new(survey_json(scan), scan.offsets.iter().copied())
    }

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
