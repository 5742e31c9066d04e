//! Keeping a second writer away from a file that one is writing.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A locked file, which is removed with its folder, if that is then empty, when this is dropped.
/// The lock ends with its process, so one that was killed leaves none.
pub struct LockFile {
    path: PathBuf,
    _file: File,
}

impl LockFile {
    /// Makes the file and its folder. `None` if another has the lock, in this process or elsewhere.
    pub fn take(path: PathBuf) -> io::Result<Option<Self>> {
        // Each retry means that another writer has just ended, and removed the folder or the file.
        loop {
            match fs::create_dir(folder_of(&path)) {
                Err(cause) if cause.kind() != ErrorKind::AlreadyExists => return Err(cause),
                _ => {}
            }
            let file = match File::options().create(true).append(true).open(&path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => {
                    match folder_of(&path).is_symlink() {
                        true => return Err(cause),
                        false => continue,
                    }
                }
                file => file?,
            };
            // Any other error is from a file system with no locks, which can still be written to.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Ok(None);
            }
            let own = file.metadata()?.ino();
            if fs::metadata(&path).is_ok_and(|named| named.ino() == own) {
                return Ok(Some(Self { path, _file: file }));
            }
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

impl Drop for LockFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        let _ = fs::remove_dir(folder_of(&self.path));
    }
}
