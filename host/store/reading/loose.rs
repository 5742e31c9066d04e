//! Files and objects that are read whole and closed again, as one of millions can be.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::store::Blob;
use crate::store::requests::remote::Remote;
use crate::store::requests::store::ObjectVersion;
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

    /// Returns the file's length, or `None` for a folder, a pipe or a device.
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

/// The objects among some rows. Each has a blob only while it is fetched or read.
#[derive(Default)]
pub struct LooseObjects {
    /// There is an entry for each row, up to the last that is an object.
    pub versions: Vec<Option<ObjectVersion>>,
    /// What is fetched ahead is found again by its remote, which stays the same while it is in use.
    in_use: Mutex<HashMap<usize, Weak<dyn Remote>>>,
}

impl LooseObjects {
    pub fn version(&self, row: usize) -> Option<&ObjectVersion> {
        self.versions.get(row)?.as_ref()
    }

    pub fn blob(&self, row: usize, address: &Path) -> Option<Arc<dyn Blob>> {
        let (version, mut in_use) = (self.version(row)?, self.in_use.lock());
        let blob = version.blob(address, in_use.get(&row).and_then(Weak::upgrade));
        if in_use.len() == in_use.capacity() {
            in_use.retain(|_, remote| remote.strong_count() > 0);
            let live = in_use.len();
            in_use.reserve(live);
        }
        in_use.insert(row, Arc::downgrade(blob.remote()?));
        Some(blob)
    }
}
