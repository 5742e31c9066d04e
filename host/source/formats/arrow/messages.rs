//! The framing of Arrow IPC files and streams. Only metadata is read, and the data stays put.

use std::ops::Range;

use arrow_ipc::{Message, MetadataVersion, RecordBatch, Schema, root_as_footer, root_as_message};

use crate::source::advice::{damaged, long_metadata};
use crate::source::formats::format::ARROW_MAGIC as MAGIC;
use crate::store::{Blob, BlobReader, Medium, overlapped};
use crate::{Error, Result};

/// The marker, the length, and in most files the metadata too.
const USUAL_BYTES: usize = 1024;
/// Metadata of 65,536 columns takes a few megabytes.
const MAX_METADATA_BYTES: usize = 256 << 20;

/// A message's metadata, which has been verified, and where its body lies.
struct Framed {
    metadata: Vec<u8>,
    body: Range<usize>,
}

impl Framed {
    fn message(&self) -> Message<'_> {
        root_as_message(&self.metadata).expect("it was verified when it was read")
    }
}

/// All the metadata of a file or a stream.
pub struct Messages {
    /// A file's footer, or a stream's first message.
    head: Vec<u8>,
    is_file: bool,
    /// Whether unions have a validity bitmap.
    pub before_version_5: bool,
    batches: Vec<Framed>,
}

impl Messages {
    pub fn read(reader: &BlobReader) -> Result<Self> {
        if reader.bytes(0..MAGIC.len())? == MAGIC { of_file(reader) } else { of_stream(reader) }
    }

    pub fn schema(&self) -> Schema<'_> {
        let schema = match self.is_file {
            true => root_as_footer(&self.head).ok().and_then(|footer| footer.schema()),
            false => root_as_message(&self.head).ok().and_then(|first| first.header_as_schema()),
        };
        schema.expect("it was found when it was read")
    }

    /// Returns the record batches, each with the place of its body.
    pub fn batches(&self) -> impl Iterator<Item = (RecordBatch<'_>, Range<usize>)> {
        let each = self.batches.iter();
        each.filter_map(|it| Some((it.message().header_as_record_batch()?, it.body.clone())))
    }
}

/// Tells the parser's limit on nesting from damage. arrow-ipc does not export the type of its errors.
fn too_deep(file: &dyn Blob, cause: impl std::fmt::Debug) -> Option<Error> {
    let problem = "has a schema that is nested past the limit of 64 levels; leave out the deepest column, and save it again";
    (format!("{cause:?}") == "DepthLimitReached").then(|| Error::file(file.path(), problem))
}

/// The message at `at`, or `None` at the end of a stream.
fn message(reader: &BlobReader, at: usize) -> Result<Option<Framed>> {
    let file = &**reader.blob();
    let cut_off = || damaged(file, format_args!("the Arrow message at byte {at} is cut off"));
    let garbled = || damaged(file, format_args!("there is no Arrow message at byte {at}"));
    let end_of = |start: usize, len| start.checked_add(len).filter(|&end| end <= file.len());
    if at == file.len() {
        return Ok(None);
    }
    let first = reader.bytes(at..at.saturating_add(USUAL_BYTES))?;
    // Arrow before 0.15 wrote no marker.
    let rest = first.strip_prefix(&[0xff; 4]).unwrap_or(&first);
    let (length, rest) = rest.split_first_chunk().ok_or_else(cut_off)?;
    let (start, length) = (at + first.len() - rest.len(), u32::from_le_bytes(*length) as usize);
    let end = end_of(start, length).ok_or_else(cut_off)?;
    let metadata = match rest.get(..length) {
        Some([]) => return Ok(None),
        Some(metadata) => metadata.to_vec(),
        None if length > MAX_METADATA_BYTES => {
            return Err(long_metadata(file, length, MAX_METADATA_BYTES));
        }
        None => reader.bytes(start..end)?,
    };
    let body_bytes = root_as_message(&metadata)
        .map_err(|cause| too_deep(file, cause).unwrap_or_else(garbled))?
        .bodyLength() as usize;
    Ok(Some(Framed { metadata, body: end..end_of(end, body_bytes).ok_or_else(cut_off)? }))
}

pub fn begins_with_schema(reader: &BlobReader) -> bool {
    matches!(message(reader, 0), Ok(Some(first)) if first.message().header_as_schema().is_some())
}

fn of_stream(reader: &BlobReader) -> Result<Messages> {
    let file = &**reader.blob();
    let no_schema =
        || damaged(file, "it does not begin with an Arrow schema (for raw numbers, give `dtype`)");
    let first = message(reader, 0)?.ok_or_else(no_schema)?;
    let (mut batches, mut at) = (Vec::new(), first.body.end);
    while let Some(next) = message(reader, at)? {
        if next.message().header_as_schema().is_some() {
            return Err(damaged(file, format_args!("a second stream begins at byte {at}")));
        }
        at = next.body.end;
        batches.push(next);
    }
    if file.len() - at > 8 {
        return Err(damaged(
            file,
            format_args!("more follows the end of its stream, at byte {at}"),
        ));
    }
    first.message().header_as_schema().ok_or_else(no_schema)?;
    let before_version_5 = first.message().version() < MetadataVersion::V5;
    Ok(Messages { head: first.metadata, is_file: false, before_version_5, batches })
}

fn of_file(reader: &BlobReader) -> Result<Messages> {
    let file = &**reader.blob();
    let no_footer = || damaged(file, "it does not end with an Arrow footer");
    let tail = reader.tail(4 + MAGIC.len())?;
    let span = || {
        let length = u32::from_le_bytes(tail.strip_suffix(MAGIC)?.try_into().ok()?) as usize;
        let end = file.len() - tail.len();
        Some(end.checked_sub(length)?..end)
    };
    let span = span().ok_or_else(no_footer)?;
    if span.len() > MAX_METADATA_BYTES {
        return Err(long_metadata(file, span.len(), MAX_METADATA_BYTES));
    }
    let head = reader.bytes(span)?;
    let footer =
        root_as_footer(&head).map_err(|cause| too_deep(file, cause).unwrap_or_else(no_footer))?;
    footer.schema().ok_or_else(no_footer)?;
    let starts = Vec::from_iter(
        footer.recordBatches().into_iter().flatten().map(|block| block.offset() as usize),
    );
    let blob = reader.blob();
    let batches = overlapped(file.medium() == Medium::Bucket, &starts, |&at| {
        let is_batch = |found: &Framed| found.message().header_as_record_batch().is_some();
        let no_batch = || damaged(file, format_args!("there is no record batch at byte {at}"));
        // A remote blob gets a new reader here, so that these scattered reads are not taken for a pass
        // through the whole object and read ahead of.
        let own = blob.remote().map(|_| BlobReader::new(blob)).transpose()?;
        message(own.as_ref().unwrap_or(reader), at)?.filter(is_batch).ok_or_else(no_batch)
    })?;
    let version = batches.last().map_or(footer.version(), |last| last.message().version());
    Ok(Messages { head, is_file: true, before_version_5: version < MetadataVersion::V5, batches })
}
