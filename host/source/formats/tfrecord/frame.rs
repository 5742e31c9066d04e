//! The frame of a record: its length, a checksum of that, the payload, and a checksum of that.

use crate::Error;
use crate::source::Origin;
use crate::store::Blob;

pub const HEADER_BYTES: usize = 12;
/// The header and the last checksum.
pub const FRAME_BYTES: usize = HEADER_BYTES + 4;
const MAX_PAYLOAD_BYTES: u64 = 1 << 30;

/// CRC-32C, masked as TensorFlow does it.
#[inline]
fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc_fast::crc32_iscsi(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

/// The bytes of the record that begins with this header, with its frame.
pub fn record_bytes(header: &[u8; HEADER_BYTES]) -> Result<usize, &'static str> {
    let (length, stated) = header.split_at(8);
    if checksum(length) != stated {
        return Err("has a length that fails its checksum; write or copy the file again");
    }
    match bytemuck::pod_read_unaligned(length) {
        length @ ..=MAX_PAYLOAD_BYTES => Ok(length as usize + FRAME_BYTES),
        _ => Err("is longer than the limit of 1 GiB; write smaller records"),
    }
}

pub fn begins_with_record(bytes: &[u8]) -> bool {
    bytes.first_chunk().is_some_and(|header| record_bytes(header).is_ok())
}

/// The verified payload of a whole record.
#[inline]
pub fn payload(record: &[u8]) -> Result<&[u8], &'static str> {
    let (framed, stated) = record.split_at(record.len() - 4);
    let (header, payload) = framed.split_at(HEADER_BYTES);
    if header[..8] != (payload.len() as u64).to_le_bytes() {
        Err("has changed since the file was indexed; restore the file, or open the dataset again")
    } else if checksum(payload) != stated {
        Err("fails its checksum; write or copy the file again")
    } else {
        Ok(payload)
    }
}

pub fn origin(file: &dyn Blob, record: u64) -> Origin {
    Origin { path: file.path().into(), place: Some(format!("record {record}")) }
}

pub fn bad_record(file: &dyn Blob, offset_bytes: usize, problem: &str) -> Error {
    Error::file(file.path(), format!("the record at byte {offset_bytes} {problem}"))
}
