//! Getting a range of a file's bytes, in each of the I/O modes.

use std::fs::File;
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::Access;
use crate::source::{Backing, MappedFile};
use crate::system::{self, Advice, SECTOR};
use crate::{Error, Result};

/// For each thread, so that all of them together stay far below a `ulimit -n` of 1024.
const OPEN_FILES: usize = 8;

/// A file's identity, and whether it is opened for direct reads.
type Key = ((u64, u64), bool);

/// The files that one thread has open.
pub struct Files {
    /// Most recently used last.
    open: Vec<(Key, File)>,
    /// Whether to drop what was read from the page cache, where it would only push out other data.
    evict: bool,
    stay_mapped: bool,
    pub bytes_read: u64,
}

impl Files {
    pub fn new(evict: bool, stay_mapped: bool) -> Self {
        Self { open: Vec::with_capacity(OPEN_FILES), evict, stay_mapped, bytes_read: 0 }
    }

    pub fn get(&mut self, file: &MappedFile, direct: bool) -> Result<&File> {
        let key = (file.identity(), direct);
        if let Some(index) = self.open.iter().rposition(|(known, _)| *known == key) {
            self.open[index..].rotate_left(1);
        } else {
            if self.open.len() == OPEN_FILES {
                self.open.remove(0);
            }
            let opened = file.reopen(if direct { libc::O_DIRECT } else { 0 })?;
            system::advise(&opened, 0..0, Advice::Random);
            self.open.push((key, opened));
        }
        Ok(&self.open[self.open.len() - 1].1)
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
