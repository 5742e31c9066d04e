//! A file that is read whole and closed again, as one of millions can be.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use crate::system::{self, Advice};
use crate::{Error, Result};

pub struct LooseFile<'a> {
    path: &'a Path,
    file: File,
}

impl<'a> LooseFile<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        // Without the flag, opening a pipe would wait for its writer.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
        Ok(Self { path, file: file.map_err(Error::io(path))? })
    }

    /// `None` for a folder, a pipe or a device.
    pub fn len(&self) -> Result<Option<usize>> {
        let found = self.file.metadata().map_err(Error::io(self.path))?;
        Ok(found.is_file().then_some(found.len() as usize))
    }

    /// Has the page cache start on all of it.
    pub fn announce(&self) {
        system::advise(&self.file, 0..0, Advice::WillNeed);
    }

    pub fn read(&self, out: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(out, 0).map_err(Error::io(self.path))
    }
}
