//! Choosing how each column is read.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::source::{MappedFile, Stored};
use crate::system::{FileSystem, Region, SECTOR};
use crate::text::words;
use crate::{Dataset, Error, Result};

/// Below this, rounding a read out to whole sectors wastes too much of it.
pub const NARROW_BYTES: u64 = 64 << 10;

/// How files are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Io {
    /// `Map` for data that fits in memory, `Direct` for data that does not, and `Read` on network
    /// file systems and wherever those two cannot work.
    #[default]
    Auto,
    /// Through the memory map.
    Map,
    /// With explicit reads, so that a failing file is always an error and never a signal.
    Read,
    /// With `O_DIRECT`, past the page cache.
    Direct,
}

words!(Io, "io": Auto = "auto", Map = "map", Read = "read", Direct = "direct");

/// How one column is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// It is in memory already.
    Memory,
    /// From a [`Source`](crate::Source).
    Source,
    /// Through the memory map.
    Map,
    /// With explicit reads.
    Read,
    /// With `O_DIRECT`.
    Direct,
    /// A narrow column: its blocks are read through the page cache, and left there.
    Cached,
    /// A narrow column that is small enough to be read into the page cache whole.
    Preloaded,
    /// Read in the plan's I/O mode, and decoded by the thread that read it.
    Decoded,
}

words!(Access, "access":
    Memory = "memory", Source = "source", Map = "map", Read = "read", Direct = "direct",
    Cached = "cached", Preloaded = "preloaded", Decoded = "decoded",
);

/// What the choice rests on.
pub struct Circumstances {
    /// The machine can keep the files in its page cache.
    pub fits_cache: bool,
    /// The loader's own limit lets it keep them mapped.
    pub fits_limit: bool,
    pub piece_rows: u64,
    /// The ranks that divide the reading between them.
    pub readers: u64,
}

/// For each column, the bytes of files that the dataset's rows span. The features of records, the
/// fields of structures, and inputs and targets share their bytes, which count for the first.
pub fn file_bytes(data: &Dataset) -> Vec<u64> {
    let (mut decoders, mut starts) = (HashSet::new(), BTreeSet::new());
    let mut is_shared = |column: &Stored| {
        if let Some(decoder) = column.decoder() {
            return !decoders.insert(Arc::as_ptr(decoder).cast::<()>());
        }
        let Some(run) = column.runs().map(|runs| runs.cycling(0)) else { return false };
        let (start, stride) = (run.offset_bytes, run.stride_bytes.max(1));
        let at = |offset| (run.backing.bytes().as_ptr(), stride, offset);
        let within_a_row = at((start + 1).saturating_sub(stride))..at(start + stride);
        let is_shared = starts.range(within_a_row).next().is_some();
        starts.insert(at(start));
        is_shared
    };
    let rows = data.subset.span(0..data.len());
    let own =
        |column: &Arc<Stored>| if is_shared(column) { 0 } else { column.file_bytes(rows.clone()) };
    data.columns.iter().map(own).collect()
}

/// Settles `Io::Auto`, and how each column is read.
pub fn choose(data: &Dataset, asked: Io, given: &Circumstances) -> Result<(Io, Vec<Access>)> {
    let files = || data.columns.iter().flat_map(|column| column.files());
    let piece_bytes = |column: &Stored| match column.decoder() {
        Some(_) => column.file_bytes(0..given.piece_rows.min(column.rows)),
        None => given.piece_rows * column.field.row_bytes() as u64,
    };
    let is_wide = |column: &Stored| piece_bytes(column) >= NARROW_BYTES;
    let io = match asked {
        Io::Auto if files().any(|file| file.file_system() == FileSystem::Network) => Io::Read,
        Io::Auto if given.fits_cache && given.fits_limit => Io::Map,
        Io::Auto if given.fits_cache || given.piece_rows == 1 => Io::Read,
        Io::Auto
            if data.columns.iter().any(|column| is_wide(column))
                && check_direct(files()).is_ok() =>
        {
            Io::Direct
        }
        Io::Auto => Io::Read,
        Io::Direct => check_direct(files()).map(|()| Io::Direct)?,
        chosen => chosen,
    };

    // Reading a narrow column whole saves a seek for each block, but every rank then reads all of it.
    let mut allowance = file_bytes(data).iter().sum::<u64>() / given.readers / 20;
    let widest = data.columns.iter().map(|column| piece_bytes(column)).max();
    let mut access = |column: &Stored| {
        let bytes = column.file_bytes(data.subset.span(0..data.len()));
        let narrow = !is_wide(column) && Some(piece_bytes(column)) != widest;
        match (column.decoder(), io) {
            (Some(decoder), _) if decoder.files().is_empty() => Access::Source,
            (Some(_), _) => Access::Decoded,
            _ if bytes == 0 => Access::Memory,
            (_, Io::Map) if given.fits_cache && given.fits_limit => Access::Map,
            _ if narrow && bytes < allowance => {
                allowance -= bytes;
                Access::Preloaded
            }
            _ if narrow => Access::Cached,
            (_, Io::Map) => Access::Map,
            (_, Io::Direct) => Access::Direct,
            (_, Io::Read | Io::Auto) => Access::Read,
        }
    };
    Ok((io, data.columns.iter().map(|column| access(column)).collect()))
}

/// Tries a direct read on each file system.
fn check_direct<'a>(files: impl Iterator<Item = &'a MappedFile>) -> Result<()> {
    let mut sector = Region::new(SECTOR)?;
    let mut tried = HashSet::new();
    for file in files.filter(|file| tried.insert(file.identity().0)) {
        file.reopen(0)?;
        if !file.reopen(libc::O_DIRECT).is_ok_and(|direct| direct.read_at(&mut sector, 0).is_ok()) {
            return Err(Error::setting(
                "io",
                format!(
                    "the file system of {} refuses O_DIRECT; use read or auto",
                    file.path().display()
                ),
            ));
        }
    }
    Ok(())
}
