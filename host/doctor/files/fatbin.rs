//! Listing a fatbin, whose headers say all that is needed, so nothing is decompressed.
//!
//! NVIDIA does not document the layout. The tests compare this listing with cuobjdump's.

use super::code::CodeImage;
use crate::nvidia::releases::Version;
use crate::nvidia::targets::GpuTarget;

pub const MAGIC: &[u8] = &0xBA55_ED50_u32.to_le_bytes();

const CONTAINER_HEADER_BYTES: u64 = 16;
/// An entry's header must reach at least to the end of its flags.
const ENTRY_HEADER_BYTES: u64 = 48;
const KIND_PTX: u64 = 1;
const KIND_CUBIN: u64 = 2;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_A: u64 = 0x10_0000;
const FLAG_F: u64 = 0x20_0000;

/// The little-endian integer of `len` bytes at `offset`.
pub fn field(bytes: &[u8], offset: usize, len: usize) -> Option<u64> {
    let bytes = bytes.get(offset..offset.checked_add(len)?)?;
    Some(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// Splits a header and its payload off the front of `bytes`.
fn take<'a>(
    bytes: &mut &'a [u8],
    what: &str,
    header_len: Option<u64>,
    least: u64,
) -> Result<(&'a [u8], &'a [u8]), String> {
    let (Some(header_len), Some(payload_len)) = (header_len, field(bytes, 8, 8)) else {
        return Err(format!("it ends within the header of a fatbin {what}"));
    };
    if header_len < least {
        return Err(format!("a fatbin {what} has a header of only {header_len} bytes"));
    }
    let (promised, present) = (header_len.saturating_add(payload_len), bytes.len());
    let whole = bytes.split_off(..promised as usize).ok_or_else(|| {
        format!("a fatbin {what} promises {promised} bytes but {present} are present")
    })?;
    Ok(whole.split_at(header_len as usize))
}

/// Lists the container at the front of `bytes`, and steps past it.
pub fn container(bytes: &mut &[u8]) -> Result<Vec<CodeImage>, String> {
    if !bytes.starts_with(MAGIC) {
        return Err("something else lies where a fatbin container should begin".to_owned());
    }
    let (_, mut entries) = take(bytes, "container", field(bytes, 6, 2), CONTAINER_HEADER_BYTES)?;
    let mut images = Vec::new();
    while !entries.is_empty() {
        let header_len = field(entries, 4, 4);
        let (header, _) = take(&mut entries, "entry", header_len, ENTRY_HEADER_BYTES)?;
        let read = |offset, len| field(header, offset, len).expect("the header is long enough");
        let ptx = match read(0, 2) {
            KIND_PTX => Some(Version(read(26, 2) as u32, read(24, 2) as u32)),
            KIND_CUBIN => None,
            _ => continue,
        };
        let flags = read(40, 8);
        let suffix = [(FLAG_A, 'a'), (FLAG_F, 'f')].into_iter().find(|(flag, _)| flags & flag != 0);
        let target =
            GpuTarget { capability: read(28, 4) as u32, suffix: suffix.map(|(_, name)| name) };
        images.push(CodeImage { target, ptx, zstd: flags & FLAG_ZSTD != 0 });
    }
    Ok(images)
}

/// Lists a run of containers, with zeros between them.
pub fn containers(mut bytes: &[u8]) -> Result<Vec<Vec<CodeImage>>, String> {
    let mut containers = Vec::new();
    while let Some(start) = bytes.iter().position(|&byte| byte != 0) {
        bytes = &bytes[start..];
        containers.push(container(&mut bytes)?);
    }
    Ok(containers)
}
