//! Columns of encoded images: byte strings, or Hugging Face's structures of `bytes` and `path`.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use super::chunk::ColumnChunk;
use super::kinds::LeafKind;
use super::rows::{OuterAxis, RowForm};
use super::segment::ChunkRows;
use crate::source::formats::arrow::image_paths::ImageFolders;
use crate::source::{Blobs, Chunking, Encoded, Extents, Origin, Segment, Stored};
use crate::store::Input;
use crate::{DType, Error, Field, Result};

/// The images of one row group.
struct ChunkImages {
    bytes: ChunkRows,
    /// They are read only for a row that has no bytes, or to name one.
    paths: Option<ChunkRows>,
    folders: Arc<ImageFolders>,
}

pub fn column(name: &str, chunks: Vec<ColumnChunk>, paths: Vec<ColumnChunk>) -> Result<Stored> {
    let form = Arc::new(RowForm {
        dtype: DType::U8,
        outer: OuterAxis::Bytes,
        inner: Vec::new(),
        value_bytes: 1,
        per_day: 1,
        words: None,
        fill: None,
    });
    let place = |chunk: &ColumnChunk| (chunk.file.address(), chunk.group);
    let mut paths: HashMap<_, _> = paths.into_iter().map(|it| (place(&it), it)).collect();
    let mut segments = Vec::<Box<dyn Segment>>::new();
    for shard in chunks.chunk_by(|a, b| a.file.address() == b.file.address()) {
        let ColumnChunk { leaf, file, .. } = &shard[0];
        let is_bytes =
            matches!(leaf.kind, LeafKind::Binary | LeafKind::FixedBytes(_) | LeafKind::Null);
        if !is_bytes || !leaf.lists.is_empty() {
            let problem = format!(
                "{name:?} holds {leaf} in {}, and images are binary, or structures of \"bytes\" and \"path\"; leave it out",
                file.path().display()
            );
            return Err(Error::setting("images", problem));
        }
        let folders = ImageFolders::of(file.path())?;
        segments.extend(shard.iter().map(|chunk| {
            let paths = paths.remove(&place(chunk)).map(|it| ChunkRows::new(it, &form));
            let (bytes, folders) = (ChunkRows::new(chunk.clone(), &form), Arc::clone(&folders));
            Box::new(ChunkImages { bytes, paths, folders }) as _
        }));
    }
    Ok(Stored::new(Field::encoded(name), segments))
}

impl ChunkImages {
    fn path(&self, row: u64, input: &Input) -> Result<Option<PathBuf>> {
        let path = self.paths.as_ref().map(|paths| paths.string(row, input)).transpose()?;
        Ok(path.filter(|path| !path.is_empty()).map(|path| OsStr::from_bytes(&path).into()))
    }
}

impl Segment for ChunkImages {
    fn rows(&self) -> u64 {
        self.bytes.rows()
    }

    fn blobs(&self) -> Blobs<'_> {
        self.bytes.blobs()
    }

    fn stored_bytes(&self) -> u64 {
        self.bytes.stored_bytes()
    }

    fn plain_bytes(&self) -> u64 {
        self.bytes.plain_bytes()
    }

    fn least_room(&self) -> usize {
        0
    }

    fn chunking(&self) -> Option<Chunking> {
        self.bytes.chunking()
    }

    fn locate(&self, rows: Range<u64>, input: &mut Input, each: &mut Extents) -> Result<()> {
        self.bytes.locate(rows, input, each)
    }

    fn encoded(&self, row: u64, input: &mut Input) -> Result<Encoded<'_>> {
        match self.bytes.string(row, input)? {
            bytes if bytes.is_empty() => Ok(self.folders.file_at(self.path(row, input)?)),
            bytes => Ok(Encoded::Unpacked(bytes)),
        }
    }

    fn origin(&self, row: u64, input: &mut Input) -> Result<Option<Origin>> {
        let ColumnChunk { file, first_row, .. } = &self.bytes.chunk;
        let path = self.path(row, input)?.map(|path| format!(" ({})", path.display()));
        let place = format!("row {}{}", first_row + row, path.unwrap_or_default());
        Ok(Some(Origin { path: file.path().into(), place: Some(place) }))
    }

    fn file_name(&self, row: u64, input: &mut Input) -> Result<Option<PathBuf>> {
        match self.path(row, input)? {
            None => Ok(self.origin(row, input)?.map(Origin::into_name)),
            stored => Ok(stored),
        }
    }
}
