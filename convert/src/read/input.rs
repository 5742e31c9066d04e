//! Reading through compression.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::sniff::{ZARR, ZARR_MARKS};
use super::{Format, Shard};
use crate::progress::Meter;
use crate::write::Table;
use crate::{Error, Result};

const PIECE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Compression {
    Gzip,
    Zlib,
    Zstd,
}

/// A file's decompressed contents.
pub struct Input {
    reader: Box<dyn Read>,
    pub gauge: Gauge,
}

/// Tells how much of a file has been read through another handle.
pub struct Gauge {
    /// A clone of that handle, and so it has the same position.
    file: File,
    bytes: u64,
}

impl Gauge {
    /// Opens a file, and a gauge on it.
    pub fn open(path: &Path) -> Result<(File, Self)> {
        let open = || {
            let file = File::open(path)?;
            Ok((file.try_clone()?, Self { bytes: file.metadata()?.len(), file }))
        };
        open().map_err(Error::io(path))
    }

    pub fn report(&self, meter: &mut Meter) -> Result<()> {
        meter.reach((&self.file).stream_position().unwrap_or(0), self.bytes)
    }
}

/// Unlike gzip, zlib has no members, and its decoder would drop whatever follows the first stream.
struct OneZlibStream(ZlibDecoder<BufReader<File>>);

impl Read for OneZlibStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        if len == 0 && !buffer.is_empty() && !self.0.get_mut().fill_buf()?.is_empty() {
            return Err(io::Error::other("more follows the end of its zlib stream"));
        }
        Ok(len)
    }
}

impl Input {
    pub fn open(path: &Path, compression: Option<Compression>) -> Result<Self> {
        let (file, gauge) = Gauge::open(path)?;
        let file = BufReader::with_capacity(1 << 16, file);
        let reader: Box<dyn Read> = match compression {
            None => Box::new(file),
            Some(Compression::Gzip) => Box::new(MultiGzDecoder::new(file)),
            Some(Compression::Zlib) => Box::new(OneZlibStream(ZlibDecoder::new(file))),
            Some(Compression::Zstd) => {
                Box::new(zstd::Decoder::with_buffer(file).map_err(Error::io(path))?)
            }
        };
        Ok(Self { reader, gauge })
    }

    pub fn into_parts(self) -> (Box<dyn Read>, Gauge) {
        (self.reader, self.gauge)
    }

    /// Tells a refusal by the system from one by the decompressor.
    pub fn error(path: &Path, cause: io::Error) -> Error {
        match cause.raw_os_error() {
            Some(_) => Error::io(path)(cause),
            None => Error::damaged(path, "compressed data", cause),
        }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}

/// Writes a shard without its compression into a new `folder`, and returns that file.
pub fn unpack(shard: &Shard, folder: &Path, table: &Table, meter: &mut Meter) -> Result<PathBuf> {
    let output = &table.settings.output;
    let is_suffixed = shard.path.extension().is_some_and(|ending| {
        ["gz", "gzip", "z", "zz", "zlib", "zst"].iter().any(|e| ending.eq_ignore_ascii_case(e))
    });
    let name = if is_suffixed { shard.path.file_stem() } else { shard.path.file_name() };
    let path = folder.join(name.unwrap_or_default());
    let file = fs::create_dir(folder).and_then(|()| File::create(&path));
    let mut file = file.map_err(Error::io(output))?;
    let mut piece = vec![0; PIECE_BYTES];
    let mut copy = |from: &mut dyn Read, to: &mut dyn Write, gauge: &Gauge| loop {
        match from.read(&mut piece).map_err(|cause| Input::error(&shard.path, cause))? {
            0 => return Ok::<_, Error>(()),
            len => to.write_all(&piece[..len]).map_err(Error::io(output))?,
        }
        gauge.report(meter)?;
    };
    if shard.format != Format::Npz {
        let (mut reader, gauge) = Input::open(&shard.path, shard.compression)?.into_parts();
        copy(&mut reader, &mut file, &gauge)?;
        return Ok(path);
    }

    let damaged = |cause| Error::damaged(&shard.path, "a zip archive", cause);
    let unwritten = |cause: zip::result::ZipError| Error::io(output)(cause.into());
    let (source, gauge) = Gauge::open(&shard.path)?;
    let mut archive = ZipArchive::new(BufReader::new(source)).map_err(damaged)?;
    if !archive.file_names().any(|name| name.ends_with(".npy")) {
        let problem = if archive.file_names().any(|name| name.starts_with("xl/")) {
            "is an Excel workbook; save the sheet as CSV"
        } else if archive.file_names().any(|name| ZARR_MARKS.iter().any(|it| name.ends_with(it))) {
            ZARR
        } else {
            "is a zip archive with no .npy file in it; unzip it, and convert what it holds"
        };
        return Err(Error::file(&shard.path, problem));
    }
    let mut stored = ZipWriter::new(file);
    let options =
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    for number in 0..archive.len() {
        let mut member = archive.by_index(number).map_err(damaged)?;
        stored.start_file(member.name(), options).map_err(unwritten)?;
        copy(&mut member, &mut stored, &gauge)?;
    }
    stored.finish().map_err(unwritten)?;
    Ok(path)
}
