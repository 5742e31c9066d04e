//! Columns of encoded images: byte strings, or Hugging Face's structures of `bytes` and `path`.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_ipc::{Field, Type};

use super::binary::{ByteStrings, Whereabouts, is_binary, is_present, is_text};
use super::chunk::Walk;
use super::image_paths::ImageFolders;
use crate::Result;
use crate::source::decode::Cells;
use crate::source::{Blobs, Encoded, Extents, Origin, Segment};
use crate::store::{Blob, Input};

/// Linux takes no longer path.
const MAX_PATH_BYTES: usize = 4096;

/// Whether a column has a type in which images are stored.
pub fn may_be_images(field: Field) -> bool {
    let is_plain = |field: &Field| field.dictionary().is_none();
    let is_part = |part: Field| {
        let kind = part.type_type();
        let fits = match part.name() {
            Some("bytes") => is_binary(kind),
            Some("path") => is_text(kind),
            _ => return false,
        };
        (fits || kind == Type::Null) && is_plain(&part)
    };
    let parts = field.children().filter(|parts| (1..=2).contains(&parts.len()));
    let is_structure =
        field.type_type() == Type::Struct_ && parts.is_some_and(|parts| parts.iter().all(is_part));
    is_plain(&field) && (is_structure || is_binary(field.type_type()))
}

/// The images of one record batch.
pub struct BatchImages {
    file: Arc<dyn Blob>,
    /// The number of the first row within the file.
    first_row: u64,
    rows: u64,
    /// False for each structure that is null.
    present: Option<Cells>,
    bytes: Option<ByteStrings>,
    paths: Option<ByteStrings>,
    folders: Arc<ImageFolders>,
    stored_bytes: u64,
}

impl BatchImages {
    /// `field` is one that may be images, or one of nulls.
    pub fn read(mut walk: Walk, field: Field, folders: &Arc<ImageFolders>) -> Result<Self> {
        let (rows, mut present, mut bytes, mut paths) = (walk.rows()?, None, None, None);
        let parts = match field.children().filter(|_| field.type_type() == Type::Struct_) {
            Some(parts) => {
                present = walk.presence(&(0..rows))?;
                Vec::from_iter(parts)
            }
            None => vec![field],
        };
        for kind in parts.iter().map(Field::type_type) {
            match kind {
                Type::Null => walk.node += 1,
                _ if is_text(kind) => paths = Some(ByteStrings::read(&mut walk, kind, rows)?),
                _ => bytes = Some(ByteStrings::read(&mut walk, kind, rows)?),
            }
        }
        let measured = bytes.as_ref().map(|bytes| bytes.measure(rows, walk.input)).transpose()?;
        let stored_bytes = measured.unwrap_or_default();
        let first_row = walk.first_row;
        let (file, folders) = (Arc::clone(walk.file), Arc::clone(folders));
        Ok(Self { file, first_row, rows, present, bytes, paths, folders, stored_bytes })
    }

    fn part<'a>(
        &self,
        part: &'a Option<ByteStrings>,
        row: u64,
        input: &mut Input,
    ) -> Result<Option<Whereabouts<'a>>> {
        match part {
            Some(part) if is_present(self.present.as_ref(), row, input)? => part.get(row, input),
            _ => Ok(None),
        }
    }

    fn path(&self, row: u64, input: &mut Input) -> Result<Option<PathBuf>> {
        let fits = |(_, bytes): &Whereabouts| (1..=MAX_PATH_BYTES).contains(&bytes.len());
        let Some((blob, bytes)) = self.part(&self.paths, row, input)?.filter(fits) else {
            return Ok(None);
        };
        Ok(Some(OsStr::from_bytes(input.get(&**blob, bytes)?).into()))
    }
}

impl Segment for BatchImages {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn blobs(&self) -> Blobs<'_> {
        let parts = self.bytes.iter().chain(&self.paths).flat_map(ByteStrings::blobs);
        let present = self.present.iter().map(|bits| &bits.blob);
        let mut all = Blobs::from_iter(parts.chain(present).chain([&self.file]));
        all.dedup_by_key(|blob| blob.address());
        all
    }

    fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    fn least_room(&self) -> usize {
        MAX_PATH_BYTES
    }

    fn locate(&self, rows: Range<u64>, input: &mut Input, each: &mut Extents) -> Result<()> {
        self.present.iter().for_each(|bits| bits.locate(rows.clone(), each));
        self.bytes.iter().for_each(|bytes| bytes.locate_bounds(rows.clone(), each));
        for row in rows {
            self.part(&self.bytes, row, input)?.into_iter().for_each(|(blob, at)| each(blob, at));
        }
        Ok(())
    }

    fn encoded(&self, row: u64, input: &mut Input) -> Result<Encoded<'_>> {
        if let Some((blob, bytes)) = self.part(&self.bytes, row, input)? {
            return Ok(Encoded::Within(&**blob, bytes));
        }
        Ok(self.folders.file_at(self.path(row, input)?))
    }

    fn origin(&self, row: u64, input: &mut Input) -> Result<Option<Origin>> {
        let path = self.path(row, input)?.map(|path| format!(" ({})", path.display()));
        let place = format!("row {}{}", self.first_row + row, path.unwrap_or_default());
        Ok(Some(Origin { path: self.file.path().into(), place: Some(place) }))
    }

    fn file_name(&self, row: u64, input: &mut Input) -> Result<Option<PathBuf>> {
        match self.path(row, input)? {
            None => Ok(self.origin(row, input)?.map(Origin::into_name)),
            stored => Ok(stored),
        }
    }
}
