//! The index of one shard, as a file. All numbers are little-endian.
//!
//! | bytes | hold |
//! | --- | --- |
//! | 8 | the letters of its kind, such as `GPUFEEDI` |
//! | 4 | the version |
//! | 4 | CRC-32C of all that follows |
//! | 8 | the length of the description |
//! | that many | the description |
//! | 8 each | the numbers |
//!
//! Its name identifies the shard, by all that a copy to another mount keeps: a changed shard has
//! another name, and so gets a new index. An object is known by its address and its version too.

use std::sync::Arc;

use super::IndexContents;
use crate::Result;
use crate::store::{Blob, BlobReader, Places};

const CHECKED_FROM: usize = 16;
const HEADER_BYTES: usize = 24;
/// How much of each end of a shard goes into its index's name.
const SAMPLE_BYTES: usize = 4096;

/// The name of a shard's index, from its size, its time, its own name and both of its ends.
pub fn name(file: &Arc<dyn Blob>, ending: &str, places: &Places) -> Result<String> {
    let file = file.compressed().map_or(file, |compressed| compressed.source);
    let (identity, mut sample) = (file.identity(), Vec::new());
    if file.remote().is_some() {
        sample.extend([identity.volume, identity.number].map(u64::to_le_bytes).as_flattened());
    }
    // A bucket gives each object a version, which a web server need not.
    if file.remote().is_none() || !places.can_list(file.path()) {
        let reader = BlobReader::new(file)?;
        sample.extend([reader.bytes(0..SAMPLE_BYTES)?, reader.tail(SAMPLE_BYTES)?].concat());
    }
    sample.extend(file.path().file_name().unwrap_or_default().as_encoded_bytes());
    // CRC-32C would not do, because records that end in their own CRC-32C could all look alike to it.
    let hash = crc_fast::crc64_nvme(&sample);
    let (seconds, nanoseconds) = identity.modified;
    Ok(format!("{hash:016x}-{}-{seconds}.{nanoseconds:09}.{ending}", file.len()))
}

pub fn encode(magic: &[u8; 12], IndexContents { description, numbers }: &IndexContents) -> Vec<u8> {
    let length = (description.len() as u64).to_le_bytes();
    let mut bytes =
        [&magic[..], &[0; 4], &length, description, bytemuck::cast_slice(numbers)].concat();
    let checksum = crc_fast::crc32_iscsi(&bytes[CHECKED_FROM..]);
    bytes[magic.len()..CHECKED_FROM].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

/// `None` if the file is damaged, or of another kind.
pub fn decode(magic: &[u8; 12], bytes: &[u8]) -> Option<IndexContents> {
    let (header, rest) = bytes.split_at_checked(HEADER_BYTES)?;
    let checksum = crc_fast::crc32_iscsi(&bytes[CHECKED_FROM..]).to_le_bytes();
    let length = bytemuck::pod_read_unaligned::<u64>(&header[CHECKED_FROM..]) as usize;
    let (description, rest) = rest.split_at_checked(length)?;
    let (numbers, []) = rest.as_chunks::<8>() else { return None };
    (header[..CHECKED_FROM] == [&magic[..], &checksum].concat()).then(|| IndexContents {
        description: description.to_vec(),
        numbers: numbers.iter().map(|&number| u64::from_le_bytes(number)).collect(),
    })
}
