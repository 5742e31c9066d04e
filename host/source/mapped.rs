//! A data file, mapped.
//!
//! A mapping cannot promise that its bytes stay as they are: if another process shortens the file,
//! touching a lost page raises SIGBUS. The file is checked as it is used, which narrows that gap
//! without closing it. The `read` and `direct` modes touch no mapped page after opening.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use memmap2::{Advice, Mmap, UncheckedAdvice};

use crate::system::{self, FileSystem, HUGE_PAGE};
use crate::{Error, Result};

/// Holds no descriptor, so the number of shards is not limited by `ulimit -n`.
#[derive(Debug)]
pub struct MappedFile {
    /// As the user gave it, for messages.
    path: PathBuf,
    /// Still right after a change of working directory.
    absolute: PathBuf,
    /// Device and inode.
    identity: (u64, u64),
    file_system: FileSystem,
    map: Mmap,
}

impl MappedFile {
    pub fn open(path: &Path) -> Result<Self> {
        // Checked before opening, which would wait for a pipe's writer.
        if !fs::metadata(path).map_err(Error::io(path))?.is_file() {
            return Err(Error::file(
                path,
                "is not a regular file, so it cannot be read at random; save the data to a file",
            ));
        }
        let file = File::open(path).map_err(Error::io(path))?;
        let metadata = file.metadata().map_err(Error::io(path))?;
        if metadata.len() == 0 {
            return Err(Error::file(path, "the file is empty (0 bytes); write or copy it again"));
        }
        // SAFETY: the mapping is read-only and is only ever read as plain bytes. That nobody
        // changes the file meanwhile is the caveat that this module and `Dataset` state.
        let map = unsafe { Mmap::map(&file) }.map_err(Error::io(path))?;
        Ok(Self {
            path: path.to_owned(),
            absolute: std::path::absolute(path).map_err(Error::io(path))?,
            identity: (metadata.dev(), metadata.ino()),
            file_system: system::file_system(&file),
            map,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    pub fn identity(&self) -> (u64, u64) {
        self.identity
    }

    pub fn file_system(&self) -> FileSystem {
        self.file_system
    }

    /// Opens the same file for explicit reads, with these `open(2)` flags.
    pub fn reopen(&self, flags: i32) -> Result<File> {
        let mut options = OpenOptions::new();
        let file = options
            .read(true)
            .custom_flags(flags)
            .open(&self.absolute)
            .map_err(Error::io(&self.path))?;
        if !self.is(&file.metadata().map_err(Error::io(&self.path))?) {
            return Err(Error::file(
                &self.path,
                "was replaced after the dataset was opened; open the dataset again",
            ));
        }
        Ok(file)
    }

    fn is(&self, metadata: &Metadata) -> bool {
        (metadata.dev(), metadata.ino()) == self.identity
    }

    /// Fails if the file has lost bytes. One that was renamed or deleted is still mapped whole.
    pub fn check_length(&self) -> Result<()> {
        match fs::metadata(&self.absolute) {
            Ok(now) if self.is(&now) && now.len() < self.map.len() as u64 => Err(self.shortened()),
            _ => Ok(()),
        }
    }

    pub fn shortened(&self) -> Error {
        let problem = format!(
            "had {} bytes when it was opened and has fewer now; restore it and open the dataset again",
            self.map.len()
        );
        Error::file(&self.path, problem)
    }

    /// Says whether the file will stay in memory, or be visited a piece at a time.
    pub fn expect_resident(&self, resident: bool) {
        let hints = if resident {
            [Advice::Normal, Advice::HugePage]
        } else {
            [Advice::Random, Advice::NoHugePage]
        };
        for hint in hints {
            let _ = self.map.advise(hint);
        }
    }

    /// Reads and maps a range now, so that a failed read is an error here and not a signal later.
    pub fn populate(&self, bytes: Range<usize>) -> Result<()> {
        match self.map.advise_range(Advice::PopulateRead, bytes.start, bytes.len()) {
            // Linux before 5.14 lacks this advice, and reads the pages when they are touched.
            Err(cause) if cause.kind() != io::ErrorKind::InvalidInput => {
                self.check_length()?;
                Err(Error::io(&self.path)(cause))
            }
            _ => Ok(()),
        }
    }

    /// Unmaps the pages that reading a header brought in, which over many shards would add up.
    pub fn release_all(&self) {
        self.release(0..self.map.len());
    }

    /// Unmaps a range's pages, with the neighbours that a fault may have mapped beside them.
    pub fn release(&self, bytes: Range<usize>) {
        let start = bytes.start - bytes.start % HUGE_PAGE;
        let end = bytes.end.next_multiple_of(HUGE_PAGE).min(self.map.len());
        // SAFETY: the mapping is shared and read-only, so a later access finds the same bytes.
        let _ = unsafe {
            self.map.unchecked_advise_range(UncheckedAdvice::DontNeed, start, end - start)
        };
    }
}
