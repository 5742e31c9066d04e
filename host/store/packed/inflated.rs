//! Compressed bytes that read as the plain ones.

use std::io::{self, BufRead, BufReader, Read, Take};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::data::{PackedData, PackedId, UNPACKED_BYTES, Unpacked, Unpacker};
use super::stream::ByteStream;
use crate::store::blob::{Blob, Compressed, Handle, Identity, Medium};
use crate::store::requests::depot::Depot;
use crate::store::reserves::Reserves;
use crate::{Error, Result};

/// The length of a blob whose end has not been read yet.
const UNMEASURED: usize = usize::MAX / 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// A gzip file may have several members, which are read as one.
    Gzip,
    Zlib,
    #[cfg_attr(not(feature = "arrow"), allow(dead_code))]
    Zstd,
    #[cfg_attr(not(feature = "arrow"), allow(dead_code))]
    Lz4,
}

impl Codec {
    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zlib => "zlib",
            Self::Zstd => "Zstandard",
            Self::Lz4 => "LZ4",
        }
    }

    /// The first `len` plain bytes, or all if there are fewer, unless `start` is too short or damaged.
    pub fn start(self, start: &[u8], len: usize) -> Option<Vec<u8>> {
        let mut plain = Vec::new();
        self.reader(start).ok()?.take(len as u64).read_to_end(&mut plain).ok().map(|_| plain)
    }

    fn reader<'a>(self, stream: impl BufRead + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(stream)),
            Self::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(stream)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(stream)?),
            Self::Lz4 => Box::new(lz4_flex::frame::FrameDecoder::new(stream)),
        })
    }

    /// The state and the window of a decoder, as the usual writers' settings make them, with its
    /// stream's buffer. The default lanes follow from it, so it never changes.
    fn decoder_bytes(self, plain_bytes: usize) -> usize {
        match self {
            Self::Gzip | Self::Zlib => 112 << 10,
            Self::Zstd => plain_bytes.min(2 << 20) + (320 << 10),
            Self::Lz4 => 384 << 10,
        }
    }
}

#[derive(Clone)]
struct Inflated(Arc<Deflated>);

struct Deflated {
    id: PackedId,
    source: Arc<dyn Blob>,
    bytes: Range<usize>,
    codec: Codec,
    len: AtomicUsize,
    /// Whether it is one of Arrow's buffers, which begins with its plain length, or with -1 if it is not
    /// compressed after all. Only `len` of its bytes are wanted.
    is_prefixed: bool,
}

/// What all of `source` decompresses to. The blob's `len` is huge until its last bytes have been read,
/// so a pass over it that asks again after each read finds the end.
pub fn inflated(source: &Arc<dyn Blob>, codec: Codec) -> Arc<dyn Blob> {
    let (id, source) = (PackedId::unique(), Arc::clone(source));
    let (bytes, len) = (0..source.len(), UNMEASURED.into());
    Arc::new(Inflated(Arc::new(Deflated { id, source, bytes, codec, len, is_prefixed: false })))
}

/// The first `len` bytes of a compressed Arrow buffer. Nothing is read until they are.
#[cfg(feature = "arrow")]
pub fn inflated_buffer(
    source: &Arc<dyn Blob>,
    bytes: Range<usize>,
    codec: Codec,
    len: usize,
) -> Arc<dyn Blob> {
    let (id, source, len) = (PackedId::unique(), Arc::clone(source), len.into());
    Arc::new(Inflated(Arc::new(Deflated { id, source, bytes, codec, len, is_prefixed: true })))
}

impl Blob for Inflated {
    fn path(&self) -> &Path {
        self.0.source.path()
    }

    fn len(&self) -> usize {
        self.0.len.load(Relaxed)
    }

    fn identity(&self) -> Identity {
        self.0.source.identity()
    }

    fn medium(&self) -> Medium {
        self.0.source.medium()
    }

    fn open(&self, direct: bool) -> Result<Box<dyn Handle>> {
        self.open_with(&Reserves::shared(), direct)
    }

    fn open_with(&self, reserves: &Arc<Reserves>, _: bool) -> Result<Box<dyn Handle>> {
        Ok(Box::new(InflatedHandle { blob: self.clone(), reserves: Arc::clone(reserves) }))
    }

    fn compressed(&self) -> Option<Compressed<'_>> {
        let Deflated { source, bytes, len, .. } = &*self.0;
        Some(Compressed { source, bytes: bytes.clone(), len, decoder_bytes: self.decoder_bytes() })
    }
}

impl PackedData for Inflated {
    fn id(&self) -> PackedId {
        self.0.id
    }

    fn blocks(&self) -> u64 {
        self.len().div_ceil(UNPACKED_BYTES) as u64
    }

    fn decoder_bytes(&self) -> usize {
        self.0.codec.decoder_bytes(self.len())
    }

    fn unpacker(&self, depot: &Arc<Depot>) -> Result<Box<dyn Unpacker>> {
        let Deflated { source, bytes, codec, is_prefixed, .. } = &*self.0;
        let mut stream = ByteStream::new(source, bytes.clone(), depot);
        let is_plain = *is_prefixed && stream.take_bytes(8)? == [0xff; 8][..];
        let reader = if is_plain { Ok(Box::new(stream) as _) } else { codec.reader(stream) };
        let reader = reader.map_err(Error::io(self.path()))?;
        let reader = reader.take(if *is_prefixed { self.len() as u64 } else { u64::MAX });
        // The one byte of buffer shows whether a full block is the last. Longer reads go past it.
        let reader = BufReader::with_capacity(1, reader);
        Ok(Box::new(Inflater { data: Arc::clone(&self.0), reader, done: 0 }))
    }
}

struct Inflater {
    data: Arc<Deflated>,
    reader: BufReader<Take<Box<dyn Read + Send>>>,
    done: usize,
}

impl Inflater {
    fn damaged(&self, what: impl std::fmt::Display) -> Error {
        let Deflated { source, bytes, codec, .. } = &*self.data;
        let problem = format!(
            "is damaged or truncated: the {} data from byte {} on {what}; write or copy the file again",
            codec.name(),
            bytes.start
        );
        Error::file(source.path(), problem)
    }

    /// Fills as much of `out` as there is, and says whether that was all.
    fn fill(&mut self, out: &mut Vec<u8>) -> io::Result<bool> {
        let mut filled = 0;
        while let count @ 1.. = self.reader.read(&mut out[filled..])? {
            filled += count;
            if filled == out.len() {
                return Ok(self.reader.fill_buf()?.is_empty());
            }
        }
        out.truncate(filled);
        Ok(true)
    }
}

impl Unpacker for Inflater {
    fn next(&mut self) -> Result<Unpacked> {
        let len = self.data.len.load(Relaxed);
        let mut values = vec![0; UNPACKED_BYTES.min(len.saturating_sub(self.done) + 1)];
        let is_last = self.fill(&mut values).map_err(|cause| {
            let damaged = |cause| self.damaged(format_args!("cannot be decompressed ({cause})"));
            cause.downcast().unwrap_or_else(damaged)
        })?;
        self.done += values.len();
        if is_last && len == UNMEASURED {
            self.data.len.store(self.done, Relaxed);
        } else if self.done > len || is_last && self.done < len {
            return Err(self.damaged(format_args!("does not decompress to {len} bytes")));
        }
        Ok(Unpacked { values: values.into(), ends: Vec::new(), is_last })
    }
}

struct InflatedHandle {
    blob: Inflated,
    reserves: Arc<Reserves>,
}

impl Handle for InflatedHandle {
    fn read_at(&self, out: &mut [u8], offset: usize) -> io::Result<usize> {
        if offset >= self.blob.len() {
            return Ok(0);
        }
        let Reserves { blocks, depot } = &*self.reserves;
        let block = blocks.get(&self.blob, (offset / UNPACKED_BYTES) as u64, depot);
        let block = block.map_err(io::Error::other)?;
        block.values.get(offset % UNPACKED_BYTES..).unwrap_or_default().read(out)
    }
}
