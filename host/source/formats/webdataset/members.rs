//! Going through the members of a tar archive, without reading what they hold.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use tar::{Archive, Entry, EntryType};

use crate::source::advice::damaged;
use crate::store::{Blob, BlobReader, CHUNK_BYTES};
use crate::{Error, Result};

/// Every header and every member's contents begin at a multiple of this.
pub const BLOCK_BYTES: usize = 512;
/// A read of this length has room for the headers and the small members that lie between two images.
const LEAST_READ_BYTES: usize = 8 << 10;
/// This limits the long name and the attributes of one member, which the parser keeps in memory.
const MAX_HEADER_BYTES: usize = 1 << 20;
/// Writers pad an archive to a whole record. More zeros are a download that stopped.
const MAX_PADDING_BYTES: usize = 4 << 20;

pub struct TarMember<'a> {
    pub name: Vec<u8>,
    /// Where its first header begins.
    pub start: usize,
    /// Where its contents lie, which is within the shard.
    pub bytes: Range<usize>,
    pub is_link: bool,
    pub contents: &'a mut dyn Read,
}

/// Reads more at once for as long as the headers lie close together.
struct HeaderReader<'a> {
    reader: BlobReader<'a>,
    /// The parser counts its positions from here.
    base: usize,
    position: usize,
    held: Vec<u8>,
    held_from: usize,
    /// How much more may be read before the next member.
    allowance: &'a Cell<usize>,
}

impl Read for HeaderReader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let (at, end) = (self.position, self.held_from + self.held.len());
        if !(self.held_from..end).contains(&at) {
            let is_near = at < end + 2 * LEAST_READ_BYTES;
            let len = if is_near { 2 * self.held.len() } else { 0 };
            let bytes = at..at.saturating_add(len.clamp(LEAST_READ_BYTES, CHUNK_BYTES));
            (self.held, self.held_from) =
                (BlobReader::bytes(&self.reader, bytes).map_err(io::Error::other)?, at);
        }
        let count = (&self.held[at - self.held_from..]).read(out)?;
        let left = self.allowance.get().checked_sub(count);
        self.allowance.set(left.ok_or(io::Error::other("they are over the limit of 1 MiB"))?);
        self.position += count;
        Ok(count)
    }
}

impl Seek for HeaderReader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Current(by @ 0..) = to else { return Err(io::ErrorKind::Unsupported.into()) };
        self.position = self.position.checked_add(by as usize).ok_or(io::ErrorKind::InvalidData)?;
        Ok((self.position - self.base) as u64)
    }
}

fn is_sparse(entry: &mut Entry<impl Read>) -> bool {
    entry.header().entry_type().is_gnu_sparse()
        || (entry.pax_extensions().into_iter().flatten().flatten().flatten())
            .any(|attribute| attribute.key_bytes().starts_with(b"GNU.sparse."))
}

/// Calls `each` with the files and links from the header at byte `from` on, until it returns `false`.
/// Returns where the last entry ends.
pub fn visit(
    file: &Arc<dyn Blob>,
    from: usize,
    mut each: impl FnMut(TarMember) -> Result<bool>,
) -> Result<usize> {
    let (reader, allowance) = (BlobReader::new(file)?, &Cell::new(MAX_HEADER_BYTES));
    let (position, held, held_from) = (from, Vec::new(), from);
    let mut archive =
        Archive::new(HeaderReader { reader, base: from, position, held, held_from, allowance });
    let mut end = from;
    for entry in archive.entries_with_seek().map_err(Error::io(file.path()))? {
        let mut entry = entry.map_err(|cause| unreadable(&**file, end, cause))?;
        let (name, kind) = (entry.path_bytes().into_owned(), entry.header().entry_type());
        let shown = || String::from_utf8_lossy(&name);
        if is_sparse(&mut entry) {
            let problem = format!(
                "has the sparse member {}; make the archive again, without --sparse",
                shown()
            );
            return Err(Error::file(file.path(), problem));
        }
        let first = from + entry.raw_file_position() as usize;
        let bytes = first..first.saturating_add(entry.size() as usize);
        if bytes.end > file.len() {
            return Err(damaged(&**file, format_args!("it ends within the member {}", shown())));
        }
        let start = std::mem::replace(&mut end, bytes.end.next_multiple_of(BLOCK_BYTES));
        let is_link = matches!(kind, EntryType::Link | EntryType::Symlink);
        allowance.set(usize::MAX);
        if (is_link || matches!(kind, EntryType::Regular | EntryType::Continuous))
            && !each(TarMember { name, start, bytes, is_link, contents: &mut entry })?
        {
            break;
        }
        allowance.set(MAX_HEADER_BYTES);
    }
    Ok(end)
}

pub fn unreadable(file: &dyn Blob, at: usize, cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause| {
        damaged(file, format_args!("the tar headers at byte {at} cannot be read ({cause})"))
    })
}

/// Refuses an archive that lost members after `end`, or has some that no reader of tar would find.
pub fn check_end(file: &Arc<dyn Blob>, end: usize) -> Result<()> {
    let rest = BlobReader::bytes(&BlobReader::new(file)?, end..end + MAX_PADDING_BYTES + 1)?;
    let what = match rest.len() {
        ..BLOCK_BYTES => "it lacks the mark that ends a tar archive",
        _ if rest.iter().any(|&byte| byte != 0) => {
            "more follows the mark that ends a tar archive, as when several are joined with cat"
        }
        len if len <= MAX_PADDING_BYTES => return Ok(()),
        _ => "it goes on with zeros, as a download that has not finished does",
    };
    Err(damaged(&**file, format_args!("after byte {end}, {what}")))
}
