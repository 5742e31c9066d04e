//! The seam between what opens a dataset and the places where files are: disks, buckets and the web.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::address::{is_web, redacted};
use super::listings::Names;
use super::objects::{ObjectFinder, unless_denied};
use super::paths::{self, is_hidden, naturally};
use super::stores::is_address;
use crate::store::kinds::file::{empty_file, open};
use crate::store::kinds::glimpses::{Glimpses, glimpsed};
use crate::store::parallel::overlapped;
use crate::store::requests::store::ObjectVersion;
use crate::store::{Blob, BlobReader};
use crate::{Error, Result};

/// Answers questions about paths, whether they are files or addresses. It remembers what stores have
/// answered, so each opening of a dataset has its own. The default one knows only files, and takes an
/// address for the path of one.
#[derive(Clone, Default)]
pub struct Places(Option<(Arc<ObjectFinder>, Arc<Mutex<Glimpses>>)>);

impl Places {
    pub(crate) fn new(storage_options: &BTreeMap<String, String>) -> Self {
        Self(Some((Arc::new(ObjectFinder::new(storage_options)), Arc::default())))
    }

    /// Takes a path that the user typed, and returns the name that all other methods take for it. The
    /// name has no password or signature, so it is safe to show.
    pub(crate) fn admit(&self, typed: &Path) -> Result<PathBuf> {
        match self.remote(typed) {
            Some((finder, address)) if is_web(address) => {
                Ok(finder.signatures.admit(address).into())
            }
            Some((_, address)) if redacted(address) != address => Err(Error::file(
                Path::new(&redacted(address)),
                "was given with a key or a signature in it, which only a web address may have; give those in `storage_options`",
            )),
            Some(_) => Ok(typed.into()),
            None => match paths::shown_address(typed) {
                Some(shown) => Err(Error::file(
                    &shown,
                    "is an address of a kind that is not read; give one that begins with s3://, gs://, az://, http:// or https://, or a path",
                )),
                None => Ok(typed.into()),
            },
        }
    }

    pub(super) fn remote<'a>(&self, path: &'a Path) -> Option<(&ObjectFinder, &'a str)> {
        Some((&self.0.as_ref().filter(|_| is_address(path))?.0, path.to_str()?))
    }

    pub(crate) fn is_remote(&self, path: &Path) -> bool {
        self.remote(path).is_some()
    }

    /// Whether a folder there can be asked what it holds.
    pub(crate) fn can_list(&self, path: &Path) -> bool {
        !self.remote(path).is_some_and(|(_, address)| is_web(address))
    }

    /// What `work` gives for each path. If they are addresses, it finds them and works on them together.
    pub(crate) fn each<'a, U: Send>(
        &self,
        paths: &'a [PathBuf],
        work: impl Fn(&'a Path) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        self.foresee(paths)?;
        overlapped(paths.iter().any(|path| self.is_remote(path)), paths, |path| work(path))
    }

    /// Says that these are going to be looked for.
    pub(crate) fn foresee(&self, paths: &[PathBuf]) -> Result<()> {
        let addresses = paths.iter().filter_map(|path| Some(self.remote(path)?.1));
        self.0.as_ref().map_or(Ok(()), |(finder, _)| finder.foresee(addresses))
    }

    /// Fails if nothing is there. A link that leads nowhere is such a failure.
    pub(crate) fn check(&self, path: &Path) -> Result<()> {
        match self.remote(path) {
            Some((finder, address)) if finder.named(address)?.exists() => Ok(()),
            Some((finder, address)) => Err(finder.absence(address)),
            None => path.metadata().map(drop).map_err(Error::io(path)),
        }
    }

    /// A link that leads nowhere counts as existing, so that it is later reported as what it is.
    pub(crate) fn exists(&self, path: &Path) -> Result<bool> {
        match self.remote(path) {
            Some((finder, address)) => Ok(unless_denied(finder.named(address))?.exists()),
            None => Ok(path.symlink_metadata().is_ok()),
        }
    }

    /// On the web, a folder is what ends in a slash.
    pub(crate) fn is_folder(&self, path: &Path) -> Result<bool> {
        match self.remote(path) {
            Some((finder, address)) => Ok(finder.named(address)?.is_only_folder()),
            None => Ok(path.is_dir()),
        }
    }

    /// The object at `path`, if that is an address and has one.
    pub(crate) fn version(&self, path: &Path) -> Result<Option<ObjectVersion>> {
        self.remote(path)
            .map_or(Ok(None), |(finder, address)| unless_denied(finder.object(address)))
    }

    /// As `version`, but as a blob that can be read.
    pub(crate) fn object(&self, path: &Path) -> Result<Option<Arc<dyn Blob>>> {
        Ok(self.version(path)?.map(|object| object.blob(path, None)))
    }

    /// `None` unless a regular file or an object is there.
    pub(crate) fn file_len(&self, path: &Path) -> Result<Option<u64>> {
        Ok(match self.is_remote(path) {
            true => self.version(path)?.map(|object| object.len as u64),
            false => path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len()),
        })
    }

    pub(crate) fn is_file(&self, path: &Path) -> Result<bool> {
        Ok(self.file_len(path)?.is_some())
    }

    /// The blob at `path`, which is never empty.
    pub(crate) fn open(&self, path: &Path) -> Result<Arc<dyn Blob>> {
        let Some(((finder, address), (_, glimpses))) = self.remote(path).zip(self.0.as_ref())
        else {
            return open(path);
        };
        match finder.object(address)? {
            Some(object) if object.len == 0 => Err(empty_file(path)),
            Some(object) => Ok(glimpsed(object.blob(path, None), glimpses)),
            None => Err(finder.absence(address)),
        }
    }

    /// All of a small file, if it is there.
    pub(crate) fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        if self.is_remote(path) {
            return self.object(path)?.as_ref().map(read_whole).transpose();
        }
        match std::fs::read(path) {
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename) =>
            {
                Ok(None)
            }
            other => other.map(Some).map_err(Error::io(path)),
        }
    }

    /// The visible entries of a folder whose names are wanted, with 2 before 10.
    pub(crate) fn list(
        &self,
        folder: &Path,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<Vec<PathBuf>> {
        let Some(names) = self.names(folder)? else { return paths::list(folder, is_wanted) };
        let names = names.iter().map(|(name, _)| Path::new(&**name));
        let wanted = names.filter(|name| !is_hidden(name) && is_wanted(name));
        Ok(naturally(wanted.map(|name| folder.join(name)).collect()))
    }

    /// All that a folder holds, if it is at an address.
    pub(crate) fn names(&self, folder: &Path) -> Result<Option<Names>> {
        self.remote(folder).map(|(finder, address)| finder.names(address, "")).transpose()
    }

    /// Says that a folder is going to be walked to any depth.
    pub(crate) fn survey(&self, folder: &Path) -> Result<()> {
        self.remote(folder).map_or(Ok(()), |(finder, address)| finder.survey(address))
    }
}

/// These methods serve the record indexes that processes share through a bucket.
#[cfg_attr(not(any(feature = "tfrecord", feature = "webdataset")), allow(dead_code))]
impl Places {
    /// Forgets what was known of an object that another process may have written since.
    pub(crate) fn look_again(&self, path: &Path) -> Result<()> {
        let remote = self.remote(path);
        remote.map_or(Ok(()), |(finder, address)| unless_denied(finder.ask(address)).map(drop))
    }

    pub(crate) fn write(&self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        match self.remote(path) {
            Some((finder, address)) => finder.put(address, bytes),
            None => std::fs::write(path, bytes).map_err(Error::io(path)),
        }
    }
}

pub fn read_whole(blob: &Arc<dyn Blob>) -> Result<Vec<u8>> {
    BlobReader::new(blob)?.bytes(0..usize::MAX)
}
