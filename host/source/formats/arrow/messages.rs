//! The framing of Arrow IPC files and streams. Only metadata is parsed, and the data stays put.

use std::ops::Range;

use arrow_ipc::{Message, MetadataVersion, RecordBatch, Schema, root_as_footer, root_as_message};

use crate::Result;
use crate::source::MappedFile;
use crate::source::formats::damaged;

const MAGIC: &[u8] = b"ARROW1";

pub struct Contents<'a> {
    pub schema: Schema<'a>,
    /// Whether unions have a validity bitmap.
    pub before_version_5: bool,
    /// With where each one's body lies.
    pub batches: Vec<(RecordBatch<'a>, Range<usize>)>,
}

/// The message at `at` and where its body lies, or `None` at the end of a stream.
fn message(bytes: &[u8], at: usize) -> Result<Option<(Message<'_>, Range<usize>)>, String> {
    let cut_off = || format!("the Arrow message at byte {at} is cut off");
    let rest = bytes.get(at..).ok_or_else(cut_off)?;
    if rest.is_empty() {
        return Ok(None);
    }
    // Arrow before 0.15 wrote no marker.
    let rest = rest.strip_prefix(&[0xff; 4]).unwrap_or(rest);
    let (length, rest) = rest.split_first_chunk().ok_or_else(cut_off)?;
    let (metadata, rest) =
        rest.split_at_checked(u32::from_le_bytes(*length) as usize).ok_or_else(cut_off)?;
    if metadata.is_empty() {
        return Ok(None);
    }
    let message =
        root_as_message(metadata).map_err(|_| format!("there is no Arrow message at byte {at}"))?;
    let body = rest.get(..message.bodyLength() as usize).ok_or_else(cut_off)?;
    let start = bytes.len() - rest.len();
    Ok(Some((message, start..start + body.len())))
}

pub fn begins_with_schema(bytes: &[u8]) -> bool {
    matches!(message(bytes, 0), Ok(Some((first, _))) if first.header_as_schema().is_some())
}

pub fn contents(file: &MappedFile) -> Result<Contents<'_>> {
    let bytes = file.bytes();
    let contents = if bytes.starts_with(MAGIC) { of_file(bytes) } else { of_stream(bytes) };
    contents.map_err(|what| damaged(file, what))
}

fn of_stream(bytes: &[u8]) -> Result<Contents<'_>, String> {
    let no_schema = "it does not begin with an Arrow schema (for raw numbers, give `dtype`)";
    let (first, mut body) = message(bytes, 0)?.ok_or(no_schema)?;
    let mut batches = Vec::new();
    while let Some((next, its_body)) = message(bytes, body.end)? {
        if next.header_as_schema().is_some() {
            return Err(format!("a second stream begins at byte {}", body.end));
        }
        batches.extend(next.header_as_record_batch().map(|batch| (batch, its_body.clone())));
        body = its_body;
    }
    if bytes.len() - body.end > 8 {
        return Err(format!("more follows the end of its stream, at byte {}", body.end));
    }
    let schema = first.header_as_schema().ok_or(no_schema)?;
    Ok(Contents { schema, before_version_5: first.version() < MetadataVersion::V5, batches })
}

fn of_file(bytes: &[u8]) -> Result<Contents<'_>, String> {
    let footer = || {
        let (rest, length) = bytes.strip_suffix(MAGIC)?.split_last_chunk()?;
        let start = rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?;
        let footer = root_as_footer(&rest[start..]).ok()?;
        Some((footer, footer.schema()?))
    };
    let (footer, schema) = footer().ok_or("it does not end with an Arrow footer")?;
    let (mut batches, mut version) = (Vec::new(), footer.version());
    for at in footer.recordBatches().into_iter().flatten().map(|block| block.offset() as usize) {
        let no_batch = || format!("there is no record batch at byte {at}");
        let (found, body) = message(bytes, at)?.ok_or_else(no_batch)?;
        batches.push((found.header_as_record_batch().ok_or_else(no_batch)?, body));
        version = found.version();
    }
    Ok(Contents { schema, before_version_5: version < MetadataVersion::V5, batches })
}
