//! The bytes of encoded images, for the tools that look at them without a loader.

use std::fs::File;
use std::io::Read;

use super::{Dataset, Subset};
use crate::source::{Encoded, Stored};
use crate::store::Input;
use crate::text::size;
use crate::{Error, Result};

/// No image within the limit of pixels needs a longer file.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// One thread's way to the files of a column of encoded images.
pub struct ImageReader<'a> {
    column: &'a Stored,
    subset: &'a Subset,
    input: Input,
    whole_file: Vec<u8>,
}

impl Dataset {
    #[doc(hidden)]
    pub fn image_reader(&self, name: &str) -> Result<ImageReader<'_>> {
        let found = self.column(name)?;
        let column = found.stored().filter(|it| it.field.is_encoded);
        let column = column
            .ok_or_else(|| Error::Data(format!("{} holds no encoded images", found.field)))?;
        let input = Input::opening(column.segments.blobs());
        Ok(ImageReader { column, subset: &self.subset, input, whole_file: Vec::new() })
    }
}

impl ImageReader<'_> {
    /// Whether the images are to be turned as their EXIF tags say.
    pub fn is_upright(&self) -> bool {
        self.column.is_upright
    }

    /// The file of one of the dataset's rows, or why it has none, in words that follow "cannot be
    /// decoded: ".
    pub fn read(&mut self, row: u64) -> Result<Result<&[u8], String>> {
        let row = self.subset.stored(row);
        let (segment, rows) = self.column.segments.find(row);
        let too_long = || format!("it is over the limit of {}", size(MAX_FILE_BYTES));
        Ok(match segment.encoded(row - rows.start, &mut self.input)? {
            Encoded::Within(_, bytes) if bytes.len() as u64 > MAX_FILE_BYTES => Err(too_long()),
            Encoded::Within(blob, bytes) => Ok(self.input.get(blob, bytes)?),
            Encoded::Missing(why) => Err(why),
            Encoded::File(path) => match path.metadata().map_err(Error::io(&path))? {
                // Opening a pipe would wait for its writer.
                found if !found.is_file() => Err("it is not a regular file".into()),
                found if found.len() > MAX_FILE_BYTES => Err(too_long()),
                _ => {
                    self.whole_file.clear();
                    let read = |mut file: File| file.read_to_end(&mut self.whole_file);
                    File::open(&path).and_then(read).map_err(Error::io(&path))?;
                    Ok(&self.whole_file)
                }
            },
        })
    }
}
