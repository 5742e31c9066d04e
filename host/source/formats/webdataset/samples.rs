//! A shard's members as rows.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use smallvec::smallvec;

use super::catalog::{ArrayPlace, bytes_of};
use super::keys;
use super::members::{self, BLOCK_BYTES};
use crate::source::decode::Number;
use crate::source::folders::file_names::FileNames;
use crate::source::formats::arrays::ArrayLayout;
use crate::source::{Blobs, Encoded, Extents, Origin, Segment};
use crate::store::{Blob, Input};
use crate::{Error, Field, Result};

/// The cell of a sample that lacks the member.
pub const ABSENT: u64 = u64::MAX;

/// Names are not kept in memory. They are read from the headers when they are asked for.
pub struct Samples {
    pub file: Arc<dyn Blob>,
    /// The block at which each sample's first header begins.
    pub starts: Vec<u32>,
}

impl Samples {
    /// The name of a sample's member whose contents begin at `offset`, or else the sample's key.
    pub fn name(&self, row: u64, offset: Option<usize>) -> Result<Vec<u8>> {
        let mut found = None;
        members::visit(&self.file, self.starts[row as usize] as usize * BLOCK_BYTES, |member| {
            found = match offset {
                Some(offset) if member.bytes.start < offset => return Ok(true),
                Some(offset) => Some(member.name).filter(|_| member.bytes.start == offset),
                None => keys::split(&member.name).map(|(key, _)| key.to_vec()),
            };
            Ok(false)
        })?;
        found.ok_or_else(|| {
            let problem = "has changed since it was indexed; restore it, or open the dataset again";
            Error::file(self.file.path(), problem)
        })
    }

    fn path_of(&self, name: &[u8]) -> PathBuf {
        let path = [self.file.path().as_os_str().as_bytes(), b"/", name].concat();
        OsStr::from_bytes(&path).into()
    }
}

/// All shards, each with the number of rows up to its end.
pub struct SampleKeys(pub Vec<(Arc<Samples>, u64)>);

impl FileNames for SampleKeys {
    fn get(&self, row: u64) -> Result<PathBuf> {
        let (shard, end) = &self.0[self.0.partition_point(|&(_, end)| end <= row)];
        Ok(shard.path_of(&shard.name(row + shard.starts.len() as u64 - end, None)?))
    }
}

pub struct MemberImages {
    pub samples: Arc<Samples>,
    pub column: Arc<str>,
    pub cells: Vec<u64>,
}

impl MemberImages {
    fn bytes(&self, row: u64) -> Option<Range<usize>> {
        Some(self.cells[row as usize]).filter(|&cell| cell != ABSENT).map(bytes_of)
    }

    /// The places of these rows' members, without those whose lengths the index could not keep.
    fn readable(&self, rows: Range<u64>) -> impl Iterator<Item = Range<usize>> {
        rows.filter_map(|row| self.bytes(row)).filter(|bytes| bytes.len() < u32::MAX as usize)
    }

    fn name(&self, row: u64) -> Result<Vec<u8>> {
        self.samples.name(row, self.bytes(row).map(|bytes| bytes.start))
    }
}

impl Segment for MemberImages {
    fn rows(&self) -> u64 {
        self.cells.len() as u64
    }

    fn blobs(&self) -> Blobs<'_> {
        smallvec![&self.samples.file]
    }

    fn stored_bytes(&self) -> u64 {
        self.readable(0..self.rows()).map(|bytes| bytes.len() as u64).sum()
    }

    fn least_room(&self) -> usize {
        0
    }

    fn locate(&self, rows: Range<u64>, _: &mut Input, each: &mut Extents) -> Result<()> {
        self.readable(rows).for_each(|bytes| each(&self.samples.file, bytes));
        Ok(())
    }

    fn encoded(&self, row: u64, _: &mut Input) -> Result<Encoded<'_>> {
        Ok(match (self.readable(row..row + 1).next(), self.bytes(row)) {
            (Some(bytes), _) => Encoded::Within(&*self.samples.file, bytes),
            (None, Some(_)) => Encoded::Missing("it is 4 GiB long or longer".into()),
            (None, None) => Encoded::Missing(format!("it has no member {:?}", self.column)),
        })
    }

    fn origin(&self, row: u64, _: &mut Input) -> Result<Option<Origin>> {
        let what = if self.bytes(row).is_some() { "member" } else { "sample" };
        let place = format!("{what} {}", String::from_utf8_lossy(&self.name(row)?));
        Ok(Some(Origin { path: self.samples.file.path().into(), place: Some(place) }))
    }

    fn file_name(&self, row: u64, _: &mut Input) -> Result<Option<PathBuf>> {
        Ok(Some(self.samples.path_of(&self.name(row)?)))
    }
}

/// Members that are .npy files, each of which is one row.
pub struct MemberArrays {
    pub file: Arc<dyn Blob>,
    pub field: Field,
    pub cells: Vec<u64>,
    pub fill: Number,
}

impl MemberArrays {
    fn places(&self, rows: Range<u64>) -> impl Iterator<Item = Option<ArrayPlace>> {
        let cells = self.cells[rows.start as usize..rows.end as usize].iter();
        cells.map(|&cell| (cell != ABSENT).then(|| ArrayPlace::of(cell)))
    }

    fn read(&self, place: ArrayPlace, out: &mut [u8], input: &mut Input) -> Result<()> {
        let ArrayPlace { offset_bytes, fortran, big_endian } = place;
        // Whatever the order, this is the only read.
        let bytes = input.get(&*self.file, offset_bytes..offset_bytes + out.len())?;
        if !fortran && !big_endian {
            out.copy_from_slice(bytes);
            return Ok(());
        }
        let shape = [&[1], &self.field.shape[..]].concat();
        let plain = ArrayLayout::plain(self.field.dtype, shape, offset_bytes);
        let array = ArrayLayout { fortran, big_endian, ..plain }.array("", &self.file);
        array.outcome.map_err(Error::Data)?.1.decode(0..1, &mut [(0, out)], input)
    }
}

impl Segment for MemberArrays {
    fn rows(&self) -> u64 {
        self.cells.len() as u64
    }

    fn blobs(&self) -> Blobs<'_> {
        smallvec![&self.file]
    }

    fn stored_bytes(&self) -> u64 {
        self.rows() * self.field.row_bytes() as u64
    }

    fn least_room(&self) -> usize {
        self.field.row_bytes()
    }

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        for (_, out) in columns {
            let rows = self.places(rows.clone()).zip(out.chunks_exact_mut(self.field.row_bytes()));
            for (place, out) in rows {
                match place {
                    Some(place) => self.read(place, out, input)?,
                    None => self.fill.repeat(self.field.dtype, out),
                }
            }
        }
        Ok(())
    }

    fn locate(&self, rows: Range<u64>, _: &mut Input, each: &mut Extents) -> Result<()> {
        let starts = self.places(rows).flatten().map(|place| place.offset_bytes);
        starts.for_each(|start| each(&self.file, start..start + self.field.row_bytes()));
        Ok(())
    }
}
