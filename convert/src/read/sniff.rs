//! Telling formats apart by their first bytes.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::input::{Compression, Input};
use crate::{Error, Result};

const HEAD_BYTES: u64 = 512;

#[derive(PartialEq)]
pub enum Format {
    /// Such as the shard of a worker that was given no rows.
    Empty,
    Parquet,
    ArrowFile,
    ArrowStream,
    Csv,
    Npz,
    /// The image files in a folder.
    Images(Vec<PathBuf>),
    /// Whatever the library reads in place: TFRecord, IDX, .npy and safetensors.
    Library,
}

pub fn sniff(path: &Path) -> Result<(Option<Compression>, Format)> {
    let head = |compression| {
        let mut head = Vec::new();
        let read = Input::open(path, compression)?.take(HEAD_BYTES).read_to_end(&mut head);
        read.map(|_| head).map_err(|cause| Input::error(path, cause))
    };
    let inflates = || {
        let mut input = Input::open(path, Some(Compression::Zlib))?.take(32);
        Ok::<_, Error>(input.read_to_end(&mut Vec::new()).is_ok())
    };
    let stored = head(None)?;
    let claimed = match stored[..] {
        [0x1f, 0x8b, 8, ..] => Some(Compression::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Compression::Zstd),
        // Text and TFRecord lengths can begin like this too, but then they do not inflate.
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] if inflates()? => Some(Compression::Zlib),
        _ => None,
    };
    // A TFRecord file starts with a u64 length, which may spell either magic number.
    let is_length = claimed != Some(Compression::Gzip) && stored.get(3..8) == Some(&[0; 5]);
    let compression = claimed.filter(|_| !is_length);
    let format = format(&head(compression)?, compression.is_some());
    Ok((compression, format.map_err(|problem| Error::file(path, problem))?))
}

fn format(head: &[u8], was_compressed: bool) -> Result<Format, &'static str> {
    let starts = |magic: &[u8]| head.starts_with(magic);
    let at = |offset: usize, magic: &[u8]| head.get(offset..).is_some_and(|h| h.starts_with(magic));
    // Streams from before Arrow 0.15 start with a length, and then a flatbuffer's root offset.
    let is_old_stream = at(3, &[0, 0x10, 0, 0, 0]) || at(3, &[0, 0x14, 0, 0, 0]);
    let is_utf16 = starts(b"\xff\xfe") || starts(b"\xfe\xff");
    // A stray zero byte does not make a table binary. The CSV reader names its line.
    let controls = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte < 9).count();
    let is_text = controls(&head[..head.len().min(12)]) == 0 && controls(head) <= 1;
    let first_marks: Vec<_> = head.trim_ascii_start().iter().take(2).copied().collect();
    Ok(match head {
        [] => Format::Empty,
        _ if starts(b"PAR1") && !is_text => Format::Parquet,
        _ if starts(b"ARROW1") => Format::ArrowFile,
        _ if starts(b"\xff\xff\xff\xff") || is_old_stream => Format::ArrowStream,
        _ if starts(b"PK\x03\x04") && !was_compressed => Format::Npz,
        _ if starts(b"PARE") && !is_text => {
            return Err("is encrypted Parquet; write it again without encryption");
        }
        _ if starts(b"FEA1") && !is_text => {
            return Err("is Feather version 1; write it again with pyarrow.feather.write_feather");
        }
        _ if starts(b"\x89PNG") || starts(b"\xff\xd8\xff") => {
            return Err("is one image; give the folder that has a subfolder for each class");
        }
        _ if starts(b"\x1f\x8b\x08") && was_compressed => {
            return Err("is compressed twice; undo the outer layer with gunzip");
        }
        _ if starts(b"BZh") && at(4, b"1AY&SY") => {
            return Err("is compressed with bzip2; decompress it with `bunzip2 --keep`");
        }
        _ if starts(b"\xfd7zXZ") => {
            return Err("is compressed with xz; decompress it with `unxz --keep`");
        }
        _ if starts(b"\x04\x22\x4d\x18") => {
            return Err("is compressed with lz4; decompress it with `unlz4`");
        }
        _ if at(257, b"ustar") && !is_text => {
            return Err("is a tar archive; unpack it with `tar -xf`, and convert what it holds");
        }
        _ if starts(b"\xd0\xcf\x11\xe0") => {
            return Err("is an Excel workbook; save the sheet as CSV");
        }
        _ if starts(b"\x89HDF") => {
            return Err("is HDF5; read it with h5py, and save each array with np.save");
        }
        _ if starts(b"version https://git-lfs") => {
            return Err("is a Git LFS pointer; fetch the data with `git lfs pull`");
        }
        _ if is_text && matches!(first_marks[..], [b'{', _] | [b'[', b'{' | b'[' | b'\n']) => {
            return Err("is JSON; read it with pandas, and save the table with to_parquet");
        }
        _ if is_text && matches!(first_marks[..], [b'<', b'!' | b'?' | b'h']) => {
            return Err("is a web page or XML, not a table; download the raw data file");
        }
        _ if is_text || is_utf16 => Format::Csv,
        _ if was_compressed && head.iter().all(|&byte| byte == 0) => {
            return Err("decompresses to zeros, with no header; save the data with np.save");
        }
        _ => Format::Library,
    })
}
