//! Getting a range of a file's bytes, in each of the I/O modes.

use std::fs::File;
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::access::NARROW_BYTES;
use super::{Access, Io};
use crate::source::{Backing, Input, MappedFile};
use crate::system::{self, Advice, Region, SECTOR};
use crate::{Error, Result};

/// Shared among a loader's threads, so that several loaders stay below a `ulimit -n` of 1024.
const OPEN_FILES: usize = 96;

/// A mapped file's length is checked once for this many short ranges.
const CHECK_EVERY: u64 = 1024;

/// A file's identity, and whether it is opened for direct reads.
type Key = ((u64, u64), bool);

/// The files that one thread has open.
pub struct Files {
    /// Most recently used last.
    open: Vec<(Key, File)>,
    most_open: usize,
    /// Whether to drop what was read from the page cache, where it would only push out other data.
    evict: bool,
    stay_mapped: bool,
    /// How many short ranges have been lent from mappings.
    lent: u64,
    pub bytes_read: u64,
}

impl Files {
    /// For one of this many threads.
    pub fn new(threads: usize, evict: bool, stay_mapped: bool) -> Self {
        let most_open = (OPEN_FILES / threads).clamp(1, 8);
        Self {
            open: Vec::with_capacity(most_open),
            most_open,
            evict,
            stay_mapped,
            lent: 0,
            bytes_read: 0,
        }
    }

    pub fn get(&mut self, file: &MappedFile, direct: bool) -> Result<&File> {
        let key = (file.identity(), direct);
        if let Some(index) = self.open.iter().rposition(|(known, _)| *known == key) {
            self.open[index..].rotate_left(1);
        } else {
            if self.open.len() == self.most_open {
                self.open.remove(0);
            }
            let opened = file.reopen(if direct { libc::O_DIRECT } else { 0 })?;
            system::advise(&opened, 0..0, Advice::Random);
            self.open.push((key, opened));
        }
        Ok(&self.open[self.open.len() - 1].1)
    }

    /// Catches what it can of a file that was cut short, before mapped pages are touched.
    fn check_mapped(&mut self, file: &MappedFile, bytes: Range<usize>) -> Result<()> {
        if !is_narrow(&bytes) {
            return file.populate(bytes);
        }
        if self.lent.is_multiple_of(CHECK_EVERY) {
            // Counted only if it passes, so that the next range is checked too.
            file.check_length()?;
        }
        self.lent += 1;
        Ok(())
    }

    /// Copies `bytes` into `out`, and returns where they begin there.
    pub fn fetch(
        &mut self,
        backing: &Backing,
        bytes: Range<usize>,
        access: Access,
        out: &mut [u8],
    ) -> Result<usize> {
        let Some(file) = backing.file().filter(|_| !self.stay_mapped) else {
            backing.file().map_or(Ok(()), |file| self.check_mapped(file, bytes.clone()))?;
            out[..bytes.len()].copy_from_slice(&backing.bytes()[bytes]);
            return Ok(0);
        };
        let sectors = bytes.start - bytes.start % SECTOR..bytes.end.next_multiple_of(SECTOR);
        self.bytes_read += sectors.len() as u64;
        let evict = self.evict && matches!(access, Access::Map | Access::Read);
        let opened = self.get(file, access == Access::Direct)?;
        match access {
            Access::Direct => {
                read(
                    file,
                    opened,
                    sectors.start,
                    &mut out[..sectors.len()],
                    bytes.end - sectors.start,
                )?;
                return Ok(bytes.start - sectors.start);
            }
            Access::Map => {
                // With the map set to random access, this makes one read of what would be a fault a page.
                system::advise(opened, bytes.clone(), Advice::WillNeed);
                file.populate(bytes.clone())?;
                out[..bytes.len()].copy_from_slice(&file.bytes()[bytes.clone()]);
                file.release(bytes);
            }
            _ => read(file, opened, bytes.start, &mut out[..bytes.len()], bytes.len())?,
        }
        if evict {
            system::advise(opened, sectors, Advice::DontNeed);
        }
        Ok(0)
    }
}

fn is_narrow(bytes: &Range<usize>) -> bool {
    (bytes.len() as u64) < NARROW_BYTES / 2
}

/// Lends a decoder the bytes that it asks for.
pub struct Lender<'a> {
    files: &'a mut Files,
    /// Grows if a record does not fit.
    scratch: &'a mut Region,
    io: Io,
    /// The file and the range that `scratch` has, and where that begins there.
    held: Option<((u64, u64), Range<usize>, usize)>,
}

impl<'a> Lender<'a> {
    pub fn new(files: &'a mut Files, scratch: &'a mut Region, io: Io) -> Self {
        Self { files, scratch, io, held: None }
    }
}

impl Input for Lender<'_> {
    fn get<'a>(&'a mut self, backing: &'a Backing, bytes: Range<usize>) -> Result<&'a [u8]> {
        let Some(file) = backing.file().filter(|_| !bytes.is_empty()) else {
            return Ok(&backing.bytes()[bytes]);
        };
        if self.files.stay_mapped {
            self.files.check_mapped(file, bytes.clone())?;
            return Ok(&file.bytes()[bytes]);
        }
        if let Some((identity, held, start)) = &self.held
            && *identity == file.identity()
            && held.start <= bytes.start
            && bytes.end <= held.end
        {
            return Ok(&self.scratch[start + bytes.start - held.start..][..bytes.len()]);
        }
        self.held = None;
        if self.scratch.len() < bytes.len() + 2 * SECTOR {
            *self.scratch = Region::new((bytes.len() + 2 * SECTOR).next_power_of_two())?;
        }
        let access = match self.io {
            _ if is_narrow(&bytes) => Access::Cached,
            Io::Map => Access::Map,
            Io::Direct => Access::Direct,
            Io::Read | Io::Auto => Access::Read,
        };
        let start = self.files.fetch(backing, bytes.clone(), access, self.scratch)?;
        self.held = Some((file.identity(), bytes.clone(), start));
        Ok(&self.scratch[start..][..bytes.len()])
    }
}

/// Reads until `out` has `needed` bytes. A direct read asks for more, which the file's end may cut off.
fn read(
    file: &MappedFile,
    opened: &File,
    offset: usize,
    out: &mut [u8],
    needed: usize,
) -> Result<()> {
    let mut done = 0;
    while done < needed {
        match opened.read_at(&mut out[done..], (offset + done) as u64) {
            Ok(0) => return Err(file.shortened()),
            Ok(count) => done += count,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return file.check_length().and(Err(Error::io(file.path())(cause))),
        }
    }
    Ok(())
}
