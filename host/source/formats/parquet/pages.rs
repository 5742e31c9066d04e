//! A column chunk's pages, which the parquet crate takes from one stream, forwards.

use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as Parsed};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::chunk::ColumnChunk;
use crate::store::{ByteStream, Depot};
use crate::{Error, Result};

/// Runs the crate's decoders, which may panic on a damaged file.
pub fn guarded<T>(decode: impl FnOnce() -> Parsed<T>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(Ok(decoded)) => Ok(decoded),
        Ok(Err(ParquetError::General(cause) | ParquetError::EOF(cause))) => Err(cause),
        Ok(Err(ParquetError::External(cause))) => Err(cause.to_string()),
        Ok(Err(cause)) => Err(cause.to_string()),
        Err(_) => Err("its contents contradict each other".into()),
    }
}

/// A chunk's stream, and the error that it met, which the crate would turn into text.
#[derive(Clone)]
pub struct PageTap(Arc<Mutex<(ByteStream, Option<Error>)>>);

impl PageTap {
    pub fn new(chunk: &ColumnChunk, depot: &Arc<Depot>) -> Self {
        Self(Arc::new(Mutex::new((ByteStream::new(&chunk.file, chunk.bytes.clone(), depot), None))))
    }

    /// Runs a decoder that reads from this stream.
    pub fn decoding<T>(&self, chunk: &ColumnChunk, work: impl FnOnce() -> Parsed<T>) -> Result<T> {
        guarded(work).map_err(|cause| {
            let own = self.0.lock().1.take();
            own.unwrap_or_else(|| chunk.damaged(format_args!("a page is unreadable ({cause})")))
        })
    }

    fn next_bytes(&self, len: usize) -> io::Result<Bytes> {
        let (stream, failure) = &mut *self.0.lock();
        stream.take_bytes(len).map_err(|error| {
            *failure = Some(error);
            io::ErrorKind::Other.into()
        })
    }
}

impl Read for PageTap {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        (&*self.next_bytes(out.len())?).read(out)
    }
}

impl Length for PageTap {
    /// Only the crate's readers of whole files ask.
    fn len(&self) -> u64 {
        u64::MAX
    }
}

impl ChunkReader for PageTap {
    type T = Self;

    fn get_read(&self, start: u64) -> Parsed<Self> {
        self.0.lock().0.seek(start as usize);
        Ok(self.clone())
    }

    fn get_bytes(&self, start: u64, len: usize) -> Parsed<Bytes> {
        Ok(self.get_read(start)?.next_bytes(len)?)
    }
}

/// Turns plain values into those of another type, unless they are damaged. The crate decodes numbers
/// far faster than strings, and a dictionary is translated only once.
pub type Translation = Box<dyn Fn(&[u8]) -> Option<Vec<u8>> + Send>;

/// Checks each page's count before the crate makes room for it. It defers no dictionary, which would
/// take the stream backwards.
pub struct ChunkPages {
    inner: SerializedPageReader<PageTap>,
    /// The most that the remaining pages can have.
    levels: u64,
    physical: Type,
    /// The greatest repetition and definition levels.
    depths: [i16; 2],
    translation: Option<Translation>,
}

impl ChunkPages {
    pub fn new(
        chunk: &ColumnChunk,
        tap: &PageTap,
        translation: Option<Translation>,
    ) -> Parsed<Self> {
        let stored = &chunk.leaf.stored;
        let about = ColumnChunkMetaData::builder(Arc::clone(stored))
            .set_compression_codec(chunk.codec)
            .set_data_page_offset(chunk.bytes.start as i64)
            .set_total_compressed_size(chunk.bytes.len() as i64)
            .build()?;
        let inner =
            SerializedPageReader::new(Arc::new(tap.clone()), &about, chunk.rows as usize, None)?;
        let depths = [stored.max_rep_level(), stored.max_def_level()];
        let physical = stored.physical_type();
        Ok(Self { inner, levels: chunk.levels, physical, depths, translation })
    }

    fn admit(&mut self, page: &Page) -> Option<()> {
        let count = u64::from(page.num_values());
        if page.is_dictionary_page() {
            let per_byte = if self.physical == Type::BOOLEAN { 8 } else { 1 };
            return (count <= page.buffer().len() as u64 * per_byte).then_some(());
        }
        self.levels = self.levels.checked_sub(count)?;
        Some(())
    }

    fn translate(&self, page: &mut Page) -> Option<()> {
        let Some(translation) = &self.translation else { return Some(()) };
        let (buf, start) = match page {
            Page::DictionaryPage { buf, .. } => (buf, 0),
            Page::DataPage {
                buf,
                num_values,
                encoding: Encoding::PLAIN,
                def_level_encoding,
                rep_level_encoding,
                ..
            } => {
                let mut start = 0;
                let levels = self.depths.into_iter().zip([rep_level_encoding, def_level_encoding]);
                for (depth, encoding) in levels.filter(|(depth, _)| *depth > 0) {
                    start += match encoding {
                        Encoding::RLE => {
                            4 + u32::from_le_bytes(*buf.get(start..)?.first_chunk()?) as usize
                        }
                        _ => (*num_values as usize * (depth.ilog2() as usize + 1)).div_ceil(8),
                    };
                }
                (buf, start)
            }
            Page::DataPageV2 {
                buf,
                encoding: Encoding::PLAIN,
                def_levels_byte_len,
                rep_levels_byte_len,
                ..
            } => (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize),
            other => {
                let listed = [Encoding::PLAIN_DICTIONARY, Encoding::RLE_DICTIONARY];
                return listed.contains(&other.encoding()).then_some(());
            }
        };
        let (levels, values) = buf.split_at_checked(start)?;
        *buf = [levels, &translation(values)?].concat().into();
        Some(())
    }
}

impl PageReader for ChunkPages {
    fn get_next_page(&mut self) -> Parsed<Option<Page>> {
        let Some(mut page) = self.inner.get_next_page()? else { return Ok(None) };
        match self.admit(&page).and_then(|()| self.translate(&mut page)) {
            Some(()) => Ok(Some(page)),
            None => Err(ParquetError::General("it contradicts its header or the footer".into())),
        }
    }

    fn peek_next_page(&mut self) -> Parsed<Option<PageMetadata>> {
        self.inner.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Parsed<()> {
        self.inner.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Parsed<bool> {
        self.inner.at_record_boundary()
    }
}

impl Iterator for ChunkPages {
    type Item = Parsed<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// Gives `each` the strings of a plain page, and says whether they fill it.
pub fn plain_strings<'a>(mut page: &'a [u8], mut each: impl FnMut(&'a [u8])) -> Option<()> {
    while let Some((len, rest)) = page.split_first_chunk() {
        let string;
        (string, page) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        each(string);
    }
    page.is_empty().then_some(())
}
