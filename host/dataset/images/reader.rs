//! The bytes of encoded images, for what looks at them without a loader.

use super::image_file::{self, Setback, Whence};
use crate::dataset::{Album, Dataset};
use crate::store::Input;
use crate::system::Workspace;
use crate::{Error, Result};

/// One thread's way to the files of a column of encoded images.
pub struct ImageReader {
    album: Album,
    input: Input,
    file: Workspace,
}

impl Dataset {
    #[doc(hidden)]
    pub fn image_reader(&self, name: &str) -> Result<ImageReader> {
        let album = self.select([name])?.albums().pop();
        let refusal = || Error::column(name, format!("column {name:?} holds no encoded images"));
        album.map(ImageReader::new).ok_or_else(refusal)
    }
}

impl ImageReader {
    pub(crate) fn new(album: Album) -> Self {
        Self {
            input: Input::opening(album.stored.segments.blobs()),
            album,
            file: Workspace::default(),
        }
    }

    /// Whether the images are to be turned as their EXIF tags say.
    pub fn is_upright(&self) -> bool {
        self.album.stored.is_upright
    }

    /// The file of one of the dataset's rows, or why it has none, in words that follow "cannot be
    /// decoded: ".
    pub fn read(&mut self, row: u64) -> Result<Result<&[u8], String>> {
        match image_file::read(&self.album, row, &mut self.input, &mut self.file, |_| Ok(())) {
            Ok(len) => Ok(Ok(&self.file[..len])),
            Err(Setback::Damaged(problem)) => Ok(Err(problem)),
            Err(Setback::Failed(error)) => Err(error),
            Err(Setback::Short(_)) => unreachable!("it may take any memory"),
        }
    }

    pub(crate) fn whence(&mut self, row: u64) -> Whence {
        Whence::of(&self.album, row, &mut self.input)
    }
}
