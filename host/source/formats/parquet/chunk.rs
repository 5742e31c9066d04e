//! One column of one row group: the little of a footer that is kept.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{CompressionCodec, Encoding, PageType, Type};
use parquet::file::metadata::ColumnChunkMetaData;

use super::kinds::LeafKind;
use super::leaves::LeafColumn;
use crate::Error;
use crate::source::advice::damaged;
use crate::store::Blob;

/// Reading ahead goes in steps of this, so that requests are few.
const REACH_STEP_BYTES: usize = 256 << 10;
/// What the crate's decoders have beside their pages.
const DECODER_BYTES: u64 = 8 << 10;
const LEAST_READ_BYTES: u64 = 64 << 10;
const ZSTD_CONTEXT_BYTES: u64 = 96 << 10;
/// Writers stop adding to a dictionary when it passes this size.
const USUAL_DICTIONARY_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct ColumnChunk {
    pub file: Arc<dyn Blob>,
    pub leaf: Arc<LeafColumn>,
    /// Where its pages lie, which is before the file's footer.
    pub bytes: Range<usize>,
    pub group: u32,
    /// The number of its first row within the file.
    pub first_row: u64,
    /// It has at least one row.
    pub rows: u64,
    /// The number of its values, with one more for each null and each empty list. It is at least
    /// `rows`.
    pub levels: u64,
    /// What its pages take once they are decompressed, or its strings once they are decoded.
    pub plain_bytes: u64,
    /// An estimate of what a decoder holds between blocks, from the footer alone.
    pub decoder_bytes: u64,
    /// What the dictionary and an average page take as they are stored.
    dictionary_bytes: u32,
    page_bytes: u32,
    pub codec: CompressionCodec,
    /// Whether each value is stored plainly, in a page or in the dictionary.
    pub is_plain: bool,
    /// Whether the dictionary is known to have all its values.
    pub is_all_listed: bool,
    pub gaps: ChunkGaps,
}

/// The levels of a chunk that stand for no value, as far as the footer says.
#[derive(Clone, Copy, Default)]
pub struct ChunkGaps {
    /// Nulls at any depth and empty lists, or 0 if it does not say.
    pub count: u64,
    /// How many of them are null rows, if it says.
    pub null_rows: Option<u64>,
    pub has_empty_rows: bool,
    pub has_null_items: bool,
    /// Whether it has null or empty lists within other lists.
    pub has_inner_gaps: bool,
}

impl ColumnChunk {
    /// `rows` are the row group's within the file. It is `None` if the footer contradicts itself.
    pub fn new(
        (file, data_end): (&Arc<dyn Blob>, usize),
        (group, rows): (u32, Range<u64>),
        leaf: &Arc<LeafColumn>,
        about: &ColumnChunkMetaData,
    ) -> Option<Self> {
        let data_start = usize::try_from(about.data_page_offset()).ok()?;
        // Some writers give 0 for a dictionary that there is not.
        let dictionary = about.dictionary_page_offset().filter(|&at| at > 0);
        let start = dictionary.map_or(data_start, |at| data_start.min(at as usize));
        let bytes = start..start.checked_add(about.compressed_size().try_into().ok()?)?;
        let (levels, count) = (u64::try_from(about.num_values()).ok()?, rows.end - rows.start);
        let has_rows = if leaf.lists.is_empty() { levels == count } else { levels >= count };
        if bytes.end > data_end || !bytes.contains(&data_start) || !has_rows {
            return None;
        }
        let stats = about.page_encoding_stats().into_iter().flatten();
        let pages = || stats.clone().filter(|it| it.page_type != PageType::DICTIONARY_PAGE);
        let page_count = pages().map(|it| it.count.max(0) as u64).sum::<u64>().max(1);
        let is_listed =
            |encoding| matches!(encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
        #[allow(deprecated)]
        let is_plain = |encoding| {
            matches!(encoding, Encoding::PLAIN | Encoding::RLE | Encoding::BIT_PACKED)
                || is_listed(encoding)
        };
        let decompressed = u64::try_from(about.uncompressed_size()).ok()?.min(1 << 48);
        let decoded = about.unencoded_byte_array_data_bytes().unwrap_or(0).clamp(0, 1 << 48);
        let mut chunk = Self {
            file: Arc::clone(file),
            leaf: Arc::clone(leaf),
            group,
            first_row: rows.start,
            rows: count,
            levels,
            plain_bytes: decompressed.max(decoded as u64),
            decoder_bytes: 0,
            dictionary_bytes: u32::try_from(data_start - start).ok()?,
            page_bytes: ((bytes.end - data_start) as u64 / page_count).min(u32::MAX.into()) as u32,
            bytes,
            codec: about.compression_codec(),
            is_plain: about.encodings().all(is_plain),
            is_all_listed: pages().next().is_some() && pages().all(|it| is_listed(it.encoding)),
            gaps: ChunkGaps::of(leaf, about, levels),
        };
        chunk.decoder_bytes = chunk.estimate_decoder(decompressed, page_count);
        Some(chunk)
    }

    /// The default order follows from this, so it must not change.
    fn estimate_decoder(&self, decompressed: u64, pages: u64) -> u64 {
        let (stored, listed) = (self.bytes.len() as u64, u64::from(self.dictionary_bytes));
        let decompressed = decompressed.max(stored);
        // A dictionary often has more than its share of what compression saved.
        let share = (u128::from(listed) * u128::from(decompressed) / u128::from(stored)) as u64;
        let likely = (4 * listed).min(USUAL_DICTIONARY_BYTES).max(share);
        let dictionary = likely.min(listed + decompressed - stored);
        let page = (decompressed - share) / pages;
        // The crate keeps a handle for each string of a dictionary.
        let handles = match self.leaf.stored.physical_type() {
            Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => dictionary.min(USUAL_DICTIONARY_BYTES),
            _ => 0,
        };
        // The stream keeps what it last read, which is the page itself unless that is compressed.
        let least_read = stored.min(LEAST_READ_BYTES);
        let read = least_read.max(self.page_bytes.into());
        let working = match self.codec {
            CompressionCodec::UNCOMPRESSED => read,
            CompressionCodec::ZSTD => read + page + ZSTD_CONTEXT_BYTES,
            _ => read + page,
        };
        dictionary + handles + working + DECODER_BYTES
    }

    /// The bytes that a decoder is likely to have read once it has given so many rows.
    pub fn reach(&self, rows: u64) -> Range<usize> {
        let (Range { start, end }, listed) = (self.bytes.clone(), self.dictionary_bytes as usize);
        let pages = (end - start - listed) as u128;
        let share = (pages * u128::from(rows.min(self.rows)) / u128::from(self.rows)) as usize;
        let len = (listed + share + self.page_bytes as usize).next_multiple_of(REACH_STEP_BYTES);
        start..end.min(start + len)
    }

    /// Whether it may have a value.
    pub fn has_values(&self) -> bool {
        self.gaps.count < self.levels
    }

    /// Makes an error of a `problem` that is worded to follow the column's name.
    pub fn error(&self, problem: impl Display) -> Error {
        let (name, group) = (&self.leaf.name, self.group);
        Error::file(self.file.path(), format!("in row group {group}, column {name:?} {problem}"))
    }

    pub fn damaged(&self, what: impl Display) -> Error {
        let (name, group) = (&self.leaf.name, self.group);
        damaged(&*self.file, format_args!("in row group {group} of column {name:?}, {what}"))
    }
}

impl ChunkGaps {
    fn of(leaf: &LeafColumn, about: &ColumnChunkMetaData, levels: u64) -> Self {
        let most = leaf.stored.max_def_level();
        let histogram = about.definition_level_histogram().map(|it| it.values()).filter(|all| {
            let sum = all.iter().try_fold(0_u64, |sum, &it| sum.checked_add(it.try_into().ok()?));
            all.len() == most as usize + 1 && sum == Some(levels)
        });
        let Some(histogram) = histogram else {
            let count = match about.statistics().and_then(|it| it.null_count_opt()) {
                _ if most == 0 => 0,
                _ if leaf.kind == LeafKind::Null => levels,
                stated => stated.unwrap_or(0).min(levels),
            };
            return Self { count, ..Self::default() };
        };
        let sum = |from: i16, to: i16| histogram[from as usize..to as usize].iter().sum::<i64>();
        let count = sum(0, most) as u64;
        let Some((outer, inner)) = leaf.lists.first().zip(leaf.lists.last()) else {
            return Self { count, ..Self::default() };
        };
        Self {
            count,
            null_rows: Some(sum(0, outer.defined - 1) as u64),
            has_empty_rows: sum(outer.defined - 1, outer.defined) > 0,
            has_null_items: sum(inner.defined, most) > 0,
            has_inner_gaps: sum(outer.defined, inner.defined) > 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use parquet::file::metadata::{FileMetaData, PageEncodingStats};
    use parquet::schema::parser::parse_message_type;
    use parquet::schema::types::SchemaDescriptor;

    use super::super::leaves;
    use super::*;

    const START: i64 = 4;

    /// A million floats, with the stored bytes of the dictionary and of all, and the plain bytes of all.
    fn chunk(
        codec: CompressionCodec,
        [listed, stored, plain]: [i64; 3],
        pages: i32,
    ) -> ColumnChunk {
        let schema = parse_message_type("message m { optional float v; }").unwrap();
        let schema = Arc::new(SchemaDescriptor::new(schema.into()));
        let leaf = &leaves::of(&FileMetaData::new(1, 0, None, None, schema, None)).unwrap()[0];
        let (page_type, encoding) = (PageType::DATA_PAGE, Encoding::PLAIN);
        let stats = (pages > 0).then_some(PageEncodingStats { page_type, encoding, count: pages });
        let about = ColumnChunkMetaData::builder(Arc::clone(&leaf.stored))
            .set_compression_codec(codec)
            .set_num_values(1_000_000)
            .set_dictionary_page_offset((listed > 0).then_some(START))
            .set_data_page_offset(START + listed)
            .set_total_compressed_size(stored)
            .set_total_uncompressed_size(plain)
            .set_page_encoding_stats(stats.into_iter().collect());
        let file = (&crate::store::of_values(vec![0_u8]), usize::MAX);
        ColumnChunk::new(file, (0, 0..1_000_000), leaf, &about.build().unwrap()).unwrap()
    }

    #[test]
    fn the_estimates_that_decide_a_seeds_order_stay_as_they_are() {
        use CompressionCodec::*;
        let estimate = |codec, sizes, pages| chunk(codec, sizes, pages).decoder_bytes;
        assert_eq!(estimate(SNAPPY, [1_000_000, 5_000_000, 5_000_000], 50), 1_168_192);
        assert_eq!(estimate(ZSTD, [100_000, 1_100_000, 2_200_000], 100), 592_032);
        assert_eq!(estimate(SNAPPY, [0, 3_000_000, 4_000_000], 0), 7_008_192);
        assert_eq!(estimate(UNCOMPRESSED, [0, 4_000_000, 4_000_000], 4), 1_008_192);
    }

    #[test]
    fn the_reach_rises_from_the_dictionary_and_a_page_to_the_chunks_end() {
        let chunk = chunk(CompressionCodec::SNAPPY, [1_000_000, 5_000_000, 5_000_000], 50);
        let ends = Vec::from_iter((0..=101).map(|part| chunk.reach(part * 10_000).end));
        assert!(ends.is_sorted());
        assert_eq!(chunk.reach(1), 4..4 + 5 * REACH_STEP_BYTES);
        assert_eq!(ends[100..], [chunk.bytes.end; 2]);
    }
}
