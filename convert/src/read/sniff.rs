//! Choosing the decompressor and the reader for a file, or saying what to do with one that has none.

use std::io::Read;
use std::path::{Path, PathBuf};

use gpufeed::internal::FileKind;

use super::input::{Compression, Input};
use crate::{Error, Result};

/// The files that make a folder an array or a group of Zarr, in its versions 2 and 3.
pub const ZARR_MARKS: [&str; 3] = [".zarray", ".zgroup", "zarr.json"];
pub const ZARR: &str = "is a Zarr store; read it with zarr, and save each array with np.save";

#[derive(PartialEq)]
pub enum Format {
    /// A file with no bytes, such as the shard of a worker that was given no rows.
    Empty,
    Parquet,
    ArrowFile,
    ArrowStream,
    Csv,
    Npz,
    /// The image files in a folder.
    Images(Vec<PathBuf>),
    Records,
    Tar,
    /// Whatever else the library reads in place, such as IDX, .npy and safetensors.
    Library,
}

pub fn sniff(path: &Path) -> Result<(Option<Compression>, Format)> {
    let head = |compression, bytes: usize| {
        let mut head = Vec::new();
        let read = Input::open(path, compression)?.take(bytes as u64).read_to_end(&mut head);
        read.map(|_| head).map_err(|cause| Input::error(path, cause))
    };
    // Text can begin as zlib does, but then it does not inflate.
    let inflates = || head(Some(Compression::Zlib), 32).is_ok();
    let stored = head(None, FileKind::HEAD_BYTES)?;
    let mut kind = FileKind::of(&stored, |kind| kind != FileKind::Zlib || inflates());
    let compression = match kind {
        FileKind::Gzip => Some(Compression::Gzip),
        FileKind::Zlib => Some(Compression::Zlib),
        FileKind::Zstd => Some(Compression::Zstd),
        _ => None,
    };
    if compression.is_some() {
        let inner = head(compression, FileKind::HEAD_BYTES)?;
        if !inner.is_empty() && inner.iter().all(|&byte| byte == 0) {
            let problem = "decompresses to zeros, with no header; save the data with np.save";
            return Err(Error::file(path, problem));
        }
        kind = FileKind::of(&inner, |kind| kind != FileKind::Zlib);
    }
    let format = format(kind, compression.is_some());
    Ok((compression, format.map_err(|problem| Error::file(path, problem))?))
}

fn format(kind: FileKind, was_compressed: bool) -> Result<Format, &'static str> {
    use FileKind::*;
    match kind {
        Empty => Ok(Format::Empty),
        Parquet => Ok(Format::Parquet),
        ArrowFile => Ok(Format::ArrowFile),
        ArrowStream | OldArrowStream => Ok(Format::ArrowStream),
        Text => Ok(Format::Csv),
        Zip if !was_compressed => Ok(Format::Npz),
        TfRecord => Ok(Format::Records),
        Zip | Npy | Safetensors | Idx | Listed => Ok(Format::Library),
        // The library's advice for these holds here too.
        OldMegatron | Pickle | Unknown => Ok(Format::Library),
        EncryptedParquet => Err("is encrypted Parquet; write it again without encryption"),
        Feather1 => Err("is Feather version 1; write it again with pyarrow.feather.write_feather"),
        Jpeg | Png | WebP => {
            Err("is one image; give the folder that has a subfolder for each class")
        }
        Gzip | Zlib | Zstd => {
            Err("is compressed twice; undo the outer layer with gunzip or unzstd")
        }
        Bzip2 => Err("is compressed with bzip2; decompress it with `bunzip2 --keep`"),
        Xz => Err("is compressed with xz; decompress it with `unxz --keep`"),
        Lz4 => Err("is compressed with lz4; decompress it with `unlz4`"),
        Tar => Ok(Format::Tar),
        Excel => Err("is an Excel workbook; save the sheet as CSV"),
        Hdf5 => Err("is HDF5; read it with h5py, and save each array with np.save"),
        GitLfsPointer => Err("is a Git LFS pointer; fetch the data with `git lfs pull`"),
        Json => Err("is JSON; read it with pandas, and save the table with to_parquet"),
        Markup => Err("is a web page or XML, not a table; download the raw data file"),
    }
}
