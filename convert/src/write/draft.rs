//! The hidden folder in which a dataset grows, until one rename makes it the output.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::wording::Wording;
use crate::{Converter, Error, Result, Summary};

/// Dropping it removes it. One that a kill leaves is cleared by the next conversion to that output.
pub struct Draft {
    output: PathBuf,
    overwrite: bool,
    wording: Wording,
    /// It lies beside the output, and so on the same file system.
    root: PathBuf,
    /// The lock is held while this conversion lives, which tells its draft from an abandoned one.
    _lock: File,
}

impl Draft {
    pub fn begin(settings: &Converter) -> Result<Self> {
        let Converter { ref output, overwrite, wording, .. } = *settings;
        replaces(output, overwrite, wording)?;
        let resolved = output.canonicalize().or_else(|_| std::path::absolute(output));
        let output = resolved.map_err(Error::io(output))?;
        let (Some(parent), Some(name)) = (output.parent(), output.file_name()) else {
            return Err(Error::setting("output", "has no name; give the path of a new folder"));
        };
        fs::create_dir_all(parent).map_err(Error::io(parent))?;
        let device = |path: &Path| path.metadata().map(|found| found.dev()).ok();
        let is_working_folder = std::env::current_dir().is_ok_and(|here| here == output);
        if is_working_folder || output.exists() && device(&output) != device(parent) {
            return Err(taken(
                &output,
                "is a mount point or the working directory, so it cannot be replaced in one step; name a new folder inside it",
            ));
        }

        let root = parent.join(OsString::from_iter([".".as_ref(), name, ".draft".as_ref()]));
        let lock = lock(&root).map_err(Error::io(&output))?;
        let draft = Self { output, overwrite, wording, root, _lock: lock };
        let replaced = draft.root.join("replaced");
        if replaced.exists() && !draft.output.exists() {
            // A kill fell between the two renames of `swap`.
            fs::rename(&replaced, &draft.output).map_err(Error::io(&replaced))?;
            replaces(&draft.output, overwrite, wording)?;
        }
        for stale in [draft.folder(), draft.scratch(), replaced] {
            if stale.exists() {
                fs::remove_dir_all(&stale).map_err(Error::io(&stale))?;
            }
        }
        for fresh in [draft.folder(), draft.scratch()] {
            fs::create_dir(&fresh).map_err(Error::io(&draft.output))?;
        }
        Ok(draft)
    }

    /// The folder that becomes the output.
    pub fn folder(&self) -> PathBuf {
        self.root.join("dataset")
    }

    /// The folder for files that are needed only on the way.
    pub fn scratch(&self) -> PathBuf {
        self.root.join("scratch")
    }

    pub fn publish(self) -> Result<()> {
        // Hours may have passed since the first look.
        let replaces = replaces(&self.output, self.overwrite, self.wording)?;
        let publish = || {
            File::open(self.folder())?.sync_all()?;
            // A plain rename replaces an empty folder, and refuses any other.
            if replaces { self.swap() } else { fs::rename(self.folder(), &self.output) }
        };
        publish().map_err(Error::io(&self.output))
    }

    fn swap(&self) -> io::Result<()> {
        match renameat_with(CWD, self.folder(), CWD, &self.output, RenameFlags::EXCHANGE) {
            // Some file systems, such as NFS, cannot exchange.
            Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP) => {
                let replaced = self.root.join("replaced");
                fs::rename(&self.output, &replaced)?;
                fs::rename(self.folder(), &self.output)
                    .or_else(|cause| fs::rename(&replaced, &self.output).and(Err(cause)))
            }
            exchanged => Ok(exchanged?),
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // The lock goes last, so that no other conversion starts in what is being removed.
        let _ = fs::remove_dir_all(self.folder());
        let _ = fs::remove_dir_all(self.scratch());
        if self.output.exists() {
            let _ = fs::remove_dir_all(self.root.join("replaced"));
        }
        let _ = fs::remove_file(self.root.join("lock"));
        let _ = fs::remove_dir(&self.root);
    }
}

fn lock(root: &Path) -> io::Result<File> {
    let busy = || {
        io::Error::new(
            ErrorKind::ResourceBusy,
            "is being written by another conversion; wait for that, or choose another output",
        )
    };
    fs::create_dir_all(root)?;
    let path = root.join("lock");
    let file = File::create(&path)?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(busy());
    }
    // The last holder may have removed this file between the opening and the locking.
    if path.metadata().map_err(|_| busy())?.ino() != file.metadata()?.ino() {
        return Err(busy());
    }
    Ok(file)
}

fn taken(output: &Path, problem: impl Into<String>) -> Error {
    Error::io(output)(io::Error::new(ErrorKind::AlreadyExists, problem.into()))
}

/// Whether the output holds an earlier conversion that may go. Fails if it holds anything else.
fn replaces(output: &Path, overwrite: bool, wording: Wording) -> Result<bool> {
    if output.symlink_metadata().is_err() {
        return Ok(false);
    }
    if !output.is_dir() {
        return Err(taken(output, "is there already, and is not a folder; choose another output"));
    }
    let names = output.read_dir().and_then(|all| all.map(|entry| Ok(entry?.file_name())).collect());
    let names: Vec<OsString> = names.map_err(Error::io(output))?;
    if names.is_empty() {
        return Ok(false);
    }
    let made: HashSet<OsString> = Summary::read(output)
        .map(|summary| summary.files().map(OsString::from).collect())
        .unwrap_or_default();
    if let Some(foreign) = names.iter().find(|name| !made.contains(*name)) {
        return Err(taken(
            output,
            format!(
                "already holds {foreign:?}, which no conversion made, so it is never replaced; choose a new or empty folder"
            ),
        ));
    }
    if !overwrite {
        return Err(taken(
            output,
            format!(
                "already holds a converted dataset; replace it with {}, or choose another output",
                wording.switch("overwrite")
            ),
        ));
    }
    Ok(true)
}
