//! A file on a mounted file system.

use std::fs::{self, File, Metadata};
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::mapping::Mapping;
use crate::store::blob::{Blob, Handle, Identity, Medium, Visits, Witness};
use crate::system::{self, Advice, HUGE_PAGE};
use crate::{Error, Result};

/// Beside a quarter of the limit, this many descriptors are left for reads that open their own.
const SPARE_DESCRIPTORS: u64 = 64;

/// Opens the file at `path`, and refuses an empty one.
pub fn open(path: &Path) -> Result<Arc<dyn Blob>> {
    Ok(Arc::new(FileBlob::open(path)?))
}

/// It holds no descriptor and needs no mapping, so no limit of the process bounds the number of shards.
struct FileBlob {
    path: PathBuf,
    /// This stays right after a change of working directory.
    absolute: PathBuf,
    len: usize,
    identity: Identity,
    medium: Medium,
    /// It is made at once, so that a file that is then renamed or deleted stays readable.
    mapping: Option<Mapping>,
    witness: Option<Witness>,
}

impl FileBlob {
    fn open(path: &Path) -> Result<Self> {
        // This is checked first, because opening a pipe would wait for its writer.
        if !fs::metadata(path).map_err(Error::io(path))?.is_file() {
            return Err(Error::file(
                path,
                "is not a regular file, so it cannot be read at random; save the data to a file",
            ));
        }
        let file = File::open(path).map_err(Error::io(path))?;
        let metadata = file.metadata().map_err(Error::io(path))?;
        if metadata.len() == 0 {
            return Err(empty_file(path));
        }
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        let (medium, mapping) = (medium(&file), Mapping::new(&file));
        // Files on a network are mapped only on request, so they are spared this round trip.
        let watched = mapping.as_ref().filter(|_| medium != Medium::Network);
        Ok(Self {
            path: path.to_owned(),
            absolute: std::path::absolute(path).map_err(Error::io(path))?,
            len: metadata.len() as usize,
            identity: Identity { volume: metadata.dev(), number: metadata.ino(), modified },
            medium,
            witness: watched.and_then(|mapping| mapping.witness(&file)),
            mapping,
        })
    }

    fn is(&self, metadata: &Metadata) -> bool {
        let Identity { volume, number, modified } = self.identity;
        // A FUSE file system may number a file anew once the kernel has forgotten it.
        let is_renumbered = self.medium == Medium::Network
            && (metadata.mtime(), metadata.mtime_nsec()) == modified
            && metadata.len() == self.len as u64;
        (metadata.dev(), metadata.ino()) == (volume, number) || is_renumbered
    }
}

pub fn empty_file(path: &Path) -> Error {
    Error::file(path, "the file is empty (0 bytes); write or copy it again")
}

fn medium(file: &File) -> Medium {
    // Magic numbers of statfs(2).
    const IN_MEMORY: [u32; 2] = [/* tmpfs */ 0x0102_1994, /* ramfs */ 0x8584_58f6];
    #[rustfmt::skip]
    const NETWORKED: [u32; 9] = [
        /* NFS */ 0x6969, /* CIFS */ 0xff53_4d42, /* SMB2 */ 0xfe53_4d42, /* FUSE */ 0x6573_5546,
        /* Ceph */ 0x00c3_6400, /* 9P */ 0x0102_1997, /* Lustre */ 0x0bd0_0bd0, /* GPFS */ 0x4750_4653,
        /* BeeGFS */ 0x1983_0326,
    ];
    match system::file_system_magic(file) {
        magic if IN_MEMORY.contains(&magic) => Medium::Ram,
        magic if NETWORKED.contains(&magic) => Medium::Network,
        _ => Medium::Disk,
    }
}

impl Blob for FileBlob {
    fn path(&self) -> &Path {
        &self.path
    }

    fn len(&self) -> usize {
        self.len
    }

    fn identity(&self) -> Identity {
        self.identity
    }

    fn medium(&self) -> Medium {
        self.medium
    }

    fn open(&self, direct: bool) -> Result<Box<dyn Handle>> {
        let flags = if direct { libc::O_DIRECT } else { 0 };
        let file = File::options().read(true).custom_flags(flags).open(&self.absolute);
        let file = file.map_err(Error::io(&self.path))?;
        if !self.is(&file.metadata().map_err(Error::io(&self.path))?) {
            return Err(Error::file(
                &self.path,
                "was replaced after the dataset was opened; open the dataset again",
            ));
        }
        system::advise(&file, 0..0, Advice::Random);
        Ok(Box::new(file))
    }

    fn mapping(&self) -> Option<&[u8]> {
        self.mapping.as_deref()
    }

    /// A file that was renamed or deleted is still mapped whole.
    fn check_length(&self) -> Result<()> {
        match fs::metadata(&self.absolute) {
            Ok(now) if self.is(&now) && now.len() < self.len as u64 => {
                Err(<dyn Blob>::shortened(self))
            }
            _ => Ok(()),
        }
    }

    fn witness(&self) -> Option<Witness> {
        self.witness
    }

    fn expect(&self, visits: Visits) {
        let Some(mapping) = &self.mapping else { return };
        mapping.expect(visits);
        if visits == Visits::Repeated && self.len >= HUGE_PAGE && self.medium == Medium::Disk {
            // The kernel reads a huge page only where it has cached nothing. Headers that lie between
            // the rows, as Arrow's do, would leave the whole file in small pages.
            let mut spoilt = mapping.barely_cached().peekable();
            if let Some(Ok(handle)) = spoilt.peek().map(|_| Blob::open(self, false)) {
                spoilt.for_each(|stretch| handle.advise(stretch, Advice::DontNeed));
            }
        }
    }

    fn populate(&self, bytes: Range<usize>) -> Result<()> {
        let populated = self.mapping.as_ref().map_or(Ok(()), |mapping| mapping.populate(bytes));
        populated.or_else(|cause| self.check_length().and(Err(Error::io(&self.path)(cause))))
    }

    fn release(&self, bytes: Range<usize>) {
        self.mapping.iter().for_each(|mapping| mapping.release(bytes.clone()));
    }
}

impl Handle for File {
    fn read_at(&self, out: &mut [u8], offset: usize) -> io::Result<usize> {
        FileExt::read_at(self, out, offset as u64)
    }

    fn advise(&self, bytes: Range<usize>, advice: Advice) {
        system::advise(self, bytes, advice);
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        Some(self.as_fd())
    }

    /// A new descriptor is the lowest free one, so its number says how many the process has open.
    fn may_stay_open(&self) -> bool {
        self.as_raw_fd() as u64 + SPARE_DESCRIPTORS < system::max_descriptors() / 4 * 3
    }
}
