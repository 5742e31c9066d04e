//! Getting the bytes of a row's image, and naming it.

use std::path::PathBuf;

use crate::dataset::Album;
use crate::picture::check_file_bytes;
use crate::source::{Encoded, Origin};
use crate::store::{Input, LooseFile, Manner};
use crate::system::Workspace;
use crate::{Error, Result};

/// Why a row has no pixels yet.
pub enum Setback {
    /// The image is at fault. The text follows "cannot be decoded: ".
    Damaged(String),
    /// It needs this much memory, which is not free.
    Short(usize),
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Reads the row's file into the start of `buffer`, and gives its length. `may_take` is asked for
/// that many bytes first.
pub fn read(
    album: &Album,
    row: u64,
    input: &mut Input,
    buffer: &mut Workspace,
    may_take: impl FnOnce(usize) -> Result<(), Setback>,
) -> Result<usize, Setback> {
    let make_room = |buffer: &mut Workspace, len: usize| {
        check_file_bytes(len as u64).map_err(Setback::Damaged)?;
        may_take(len)?;
        buffer.grow(len)?;
        Ok::<_, Setback>(len)
    };
    let (segment, row) = album.find(row);
    Ok(match segment.encoded(row, input)? {
        Encoded::Missing(problem) => return Err(Setback::Damaged(problem)),
        Encoded::File(path) => {
            let file = LooseFile::open(&path)?;
            let irregular = || Setback::Damaged("it is not a regular file".into());
            let len = make_room(buffer, file.len()?.ok_or_else(irregular)?)?;
            file.read(&mut buffer[..len]).map(|()| len)?
        }
        #[cfg(feature = "parquet")]
        Encoded::Unpacked(bytes) => {
            let len = make_room(buffer, bytes.len())?;
            buffer[..len].copy_from_slice(&bytes);
            len
        }
        Encoded::Object(blob) => {
            let len = make_room(buffer, blob.len())?;
            input.copy(&*blob, 0..len, &mut buffer[..len]).map(|()| len)?
        }
        Encoded::Within(blob, bytes) => {
            let len = make_room(buffer, bytes.len())?;
            input.copy(blob, bytes, &mut buffer[..len]).map(|()| len)?
        }
    })
}

/// Has the page cache start on the row's file. A failure is left for the read to meet.
pub fn announce(album: &Album, row: u64, input: &mut Input) {
    let handles = input.handles();
    let ((segment, row), mut is_located) = (album.find(row), false);
    // A decoder reads its chunk forwards, which the kernel follows by itself.
    if segment.chunking().is_some_and(|it| it.is_forward) {
        return;
    }
    let _ = segment.locate(row..row + 1, input, &mut |blob, bytes| {
        is_located = true;
        Manner::CACHED.announce(&**blob, &handles, bytes);
    });
    if !is_located && let Ok(Encoded::File(path)) = segment.encoded(row, input) {
        let _ = LooseFile::open(&path).map(|file| file.announce());
    }
}

/// Where the row's image comes from.
pub struct Whence(Origin);

impl Whence {
    pub fn of(album: &Album, row: u64, input: &mut Input) -> Self {
        let (segment, own) = album.find(row);
        Self(segment.origin(own, input).ok().flatten().unwrap_or_else(|| Origin {
            path: segment.blobs().first().map_or_else(PathBuf::new, |blob| blob.path().to_owned()),
            place: Some(format!("row {own}")),
        }))
    }

    /// An error in which `problem` follows the image's name.
    pub fn error(&self, problem: &str) -> Error {
        let place = self.0.place.as_ref().map(|place| format!("{place} ")).unwrap_or_default();
        Error::file(&self.0.path, place + problem)
    }

    pub fn name(self) -> String {
        self.0.into_name().display().to_string()
    }
}
