//! The seam between formats and the loader.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::Chunking;
use crate::Result;
use crate::store::{Blob, Input};

/// The blobs that one segment reads. Its values lie in the first.
pub type Blobs<'a> = SmallVec<[&'a Arc<dyn Blob>; 2]>;

/// A callback that is told of each range of bytes that will be needed.
pub type Extents<'a> = dyn FnMut(&Arc<dyn Blob>, Range<usize>) + 'a;

/// Takes items of a ragged row: end to end, of the column's type, and perhaps unaligned.
pub type Items<'a> = dyn FnMut(&[u8]) + 'a;

/// Takes a segment, a row of it, and a range of that row's items.
pub type Documents<'a, 'b> = dyn FnMut(&'a dyn Segment, u64, Range<u32>) + 'b;

/// A stretch of rows of one or more columns, such as a shard or a record batch. Rows count from its
/// own start, and several threads use it at once.
pub trait Segment: Send + Sync {
    fn rows(&self) -> u64;

    /// The blobs that it reads. A user's own source has none.
    fn blobs(&self) -> Blobs<'_>;

    /// How many bytes of the blobs all its rows take.
    fn stored_bytes(&self) -> u64;

    /// How many they take once they are decompressed.
    fn plain_bytes(&self) -> u64 {
        self.stored_bytes()
    }

    /// The scratch memory that decoding needs: the longest range that it cannot read in parts.
    fn least_room(&self) -> usize;

    /// Its chunks, if its rows cannot be read one by one at little cost.
    fn chunking(&self) -> Option<Chunking> {
        Chunking::of_blobs(self.rows(), self.blobs().iter().map(|blob| &***blob))
    }

    /// Where the rows lie, if they can be used as they are.
    fn run(&self) -> Option<&Run> {
        None
    }

    /// Fills each buffer with these rows, end to end, of the column whose number goes with it.
    fn decode(&self, _rows: Range<u64>, _: &mut [(usize, &mut [u8])], _: &mut Input) -> Result<()> {
        unreachable!("only encoded images are not decoded here")
    }

    /// Names the bytes that `decode` will ask for, so that they can be read ahead. Whatever it leaves
    /// out is read when it is needed.
    ///
    /// A segment with a forward decoder of its own names one range for each of that decoder's streams:
    /// from the stream's start to as far as it may have read by the last of these rows.
    fn locate(&self, _rows: Range<u64>, _input: &mut Input, _each: &mut Extents) -> Result<()> {
        Ok(())
    }

    /// Where a row's encoded image lies. A column of them has its segments to itself, and is never
    /// asked to `decode`. Its `least_room` is what finding an image takes.
    /// Its `locate` names the image's bytes, with any that finding them reads.
    fn encoded(&self, _row: u64, _input: &mut Input) -> Result<Encoded<'_>> {
        unreachable!("the column has no encoded images")
    }

    /// Fills `out` with the number of items in each of these rows. A ragged column has its segments
    /// to itself, and is never asked to `decode`. Its `least_room` is what its longest row takes, and
    /// its `locate` names the items' bytes.
    fn lengths(&self, _rows: Range<u64>, _out: &mut [u32], _input: &mut Input) -> Result<()> {
        unreachable!("the column is not ragged")
    }

    /// Gives `each` those of a ragged row's items whose places are `within`, which may reach past
    /// the row's end. It is called once, or for a pack once for each piece of a document.
    fn items(&self, _row: u64, _within: Range<u32>, _: &mut Input, _: &mut Items) -> Result<()> {
        unreachable!("the column is not ragged")
    }

    /// What `items` would give, if it can be borrowed where it lies.
    fn lend(&self, _row: u64, _within: Range<u32>, _: &mut Input) -> Result<Option<&[u8]>> {
        Ok(None)
    }

    /// Asks the processor for what finding a ragged row's items will look at.
    fn anticipate(&self, _row: u64) {}

    /// If the row is a pack, this gives `each` the rows of other segments that it is made of, with the
    /// items that it has of each, and returns true.
    fn documents<'a>(&'a self, _row: u64, _each: &mut Documents<'a, '_>) -> bool {
        false
    }

    /// Where a row comes from, as its user would look it up.
    fn origin(&self, _row: u64, _input: &mut Input) -> Result<Option<Origin>> {
        Ok(None)
    }

    /// The name that `Dataset::file_names` gives to a row.
    fn file_name(&self, row: u64, input: &mut Input) -> Result<Option<PathBuf>> {
        Ok(self.origin(row, input)?.map(Origin::into_name))
    }
}

/// The bytes of one image's file.
pub enum Encoded<'a> {
    #[cfg_attr(
        not(any(feature = "arrow", feature = "tfrecord", feature = "webdataset")),
        allow(dead_code)
    )]
    Within(&'a dyn Blob, Range<usize>),
    /// They are in memory, since they lay within a page that had to be decoded.
    #[cfg(feature = "parquet")]
    Unpacked(bytes::Bytes),
    /// They are all of a file, which is not open because a folder may have millions.
    File(PathBuf),
    /// They are all of an object in a bucket.
    Object(Arc<dyn Blob>),
    /// The row has none, which counts as damage. The text follows "cannot be decoded: ".
    #[cfg_attr(
        not(any(feature = "arrow", feature = "tfrecord", feature = "webdataset")),
        allow(dead_code)
    )]
    Missing(String),
}

/// A row's file, and its place there unless it is all of it.
pub struct Origin {
    pub path: PathBuf,
    /// The place is worded for messages, such as `member 0001.jpg` or `record 17`.
    pub place: Option<String>,
}

impl Origin {
    pub fn of_row(file: &dyn Blob, row: u64) -> Self {
        Self { path: file.path().into(), place: Some(format!("row {row}")) }
    }

    pub fn into_name(self) -> PathBuf {
        let mut name = self.path.into_os_string();
        self.place.into_iter().for_each(|place| name.push(format!(", {place}")));
        name.into()
    }
}

/// Evenly spaced rows of one column. Whoever makes one has checked that they all lie within the blob.
#[derive(Clone)]
pub struct Run {
    pub blob: Arc<dyn Blob>,
    /// Where the first row begins. May be unaligned.
    pub offset_bytes: usize,
    pub rows: u64,
    pub row_bytes: usize,
    /// From the start of one row to the start of the next.
    pub stride_bytes: usize,
}

impl Run {
    /// Rows that lie end to end.
    pub fn dense(blob: &Arc<dyn Blob>, offset_bytes: usize, rows: u64, row_bytes: usize) -> Self {
        Self { blob: Arc::clone(blob), offset_bytes, rows, row_bytes, stride_bytes: row_bytes }
    }

    /// The bytes from the start of the first of these rows to the end of the last, if each is taken
    /// to have `row_bytes`.
    pub fn span(&self, rows: Range<u64>, row_bytes: usize) -> Range<usize> {
        let at = |row: u64| self.offset_bytes + row as usize * self.stride_bytes;
        at(rows.start)..at(rows.end - 1) + row_bytes
    }

    /// Copies the rows from `first` on into `out`, end to end.
    pub fn read(&self, first: u64, out: &mut [u8], input: &mut Input) -> Result<()> {
        let Self { row_bytes, stride_bytes, .. } = *self;
        let at_once = input.room().saturating_sub(row_bytes) / stride_bytes + 1;
        for (out, first) in out.chunks_mut(at_once * row_bytes).zip((first..).step_by(at_once)) {
            let span = self.span(first..first + (out.len() / row_bytes) as u64, row_bytes);
            let bytes = input.get(&*self.blob, span)?;
            if stride_bytes == row_bytes {
                out.copy_from_slice(bytes);
                continue;
            }
            // Windows share their steps, so the stride may be less than a row.
            for (out, at) in out.chunks_exact_mut(row_bytes).zip((0..).step_by(stride_bytes)) {
                out.copy_from_slice(&bytes[at..at + row_bytes]);
            }
        }
        Ok(())
    }
}

impl Segment for Run {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn blobs(&self) -> Blobs<'_> {
        smallvec![&self.blob]
    }

    fn stored_bytes(&self) -> u64 {
        self.rows.saturating_mul(self.stride_bytes as u64)
    }

    fn least_room(&self) -> usize {
        self.row_bytes
    }

    fn run(&self) -> Option<&Run> {
        Some(self)
    }

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        columns.iter_mut().try_for_each(|(_, out)| self.read(rows.start, out, input))
    }

    fn locate(&self, rows: Range<u64>, _: &mut Input, each: &mut Extents) -> Result<()> {
        each(&self.blob, self.span(rows, self.row_bytes));
        Ok(())
    }
}
