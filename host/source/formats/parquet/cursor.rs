//! Reading a column chunk's rows as Parquet stores them: levels, and the values that are not null.

use std::sync::Arc;

use parquet::basic::Type;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{ByteArray, DataType, Int96};
use parquet::errors::Result as Parsed;
use parquet::schema::types::{self, ColumnDescriptor};

use super::chunk::ColumnChunk;
use super::pages::{ChunkPages, PageTap, Translation};
use crate::Result;
use crate::store::Depot;

const FEWER_ROWS: &str = "the pages have fewer rows than the footer says";
/// Memory for more values than this is not reserved in advance, since a damaged footer could ask for
/// any amount.
const MOST_RESERVED: u64 = 1 << 20;

pub enum RawValues {
    Bool(Vec<bool>),
    I32(Vec<i32>),
    I64(Vec<i64>),
    I96(Vec<Int96>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    Strings(Vec<ByteArray>),
}

/// Parquet's levels for some rows. A column with no lists has no repetitions, and one that cannot be
/// null has no definitions.
#[derive(Default)]
pub struct RowLevels {
    pub repetitions: Vec<i16>,
    pub definitions: Vec<i16>,
    pub rows: usize,
    /// How many values go with them.
    pub values: usize,
}

pub struct ChunkCursor {
    pub chunk: ColumnChunk,
    /// How many rows have been read or passed over.
    pub row: u64,
    tap: PageTap,
    reader: ColumnReader,
}

impl ChunkCursor {
    /// With a `translation`, the values come as the type that goes with it. That needs a chunk that
    /// `is_plain`.
    pub fn new(
        chunk: &ColumnChunk,
        depot: &Arc<Depot>,
        translation: Option<(Type, Translation)>,
    ) -> Result<Self> {
        let (tap, mut stored) = (PageTap::new(chunk, depot), Arc::clone(&chunk.leaf.stored));
        let (physical, translation) = translation.unzip();
        let reader = tap.decoding(chunk, || {
            if let Some(physical) = physical {
                let leaf = Arc::new(types::Type::primitive_type_builder("", physical).build()?);
                let (defined, repeated) = (stored.max_def_level(), stored.max_rep_level());
                stored = Arc::new(ColumnDescriptor::new(leaf, defined, repeated, "".into()));
            }
            Ok(get_column_reader(stored, Box::new(ChunkPages::new(chunk, &tap, translation)?)))
        })?;
        Ok(Self { chunk: chunk.clone(), row: 0, tap, reader })
    }

    pub fn rows_left(&self) -> u64 {
        self.chunk.rows - self.row
    }

    /// The next rows, or all that are left if that is fewer.
    pub fn read(&mut self, rows: u64) -> Result<(RawValues, RowLevels)> {
        use ColumnReader::*;
        let (rows, chunk) = (rows.min(self.rows_left()), &self.chunk);
        let room =
            rows.saturating_mul(chunk.levels.div_ceil(chunk.rows)).min(MOST_RESERVED) as usize;
        let levels_for = |most: i16| Vec::with_capacity(if most > 0 { room } else { 0 });
        let mut levels = RowLevels {
            repetitions: levels_for(chunk.leaf.stored.max_rep_level()),
            definitions: levels_for(chunk.leaf.stored.max_def_level()),
            rows: rows as usize,
            values: 0,
        };
        let values = self.tap.decoding(chunk, || {
            Ok(match &mut self.reader {
                BoolColumnReader(it) => RawValues::Bool(levels.read(it, room)?),
                Int32ColumnReader(it) => RawValues::I32(levels.read(it, room)?),
                Int64ColumnReader(it) => RawValues::I64(levels.read(it, room)?),
                Int96ColumnReader(it) => RawValues::I96(levels.read(it, room)?),
                FloatColumnReader(it) => RawValues::F32(levels.read(it, room)?),
                DoubleColumnReader(it) => RawValues::F64(levels.read(it, room)?),
                ByteArrayColumnReader(it) => RawValues::Strings(levels.read(it, room)?),
                FixedLenByteArrayColumnReader(it) => {
                    RawValues::Strings(levels.read(it, room)?.into_iter().map(Into::into).collect())
                }
            })
        })?;
        self.row += rows;
        // The crate counts no last row of a chunk whose final page has no levels.
        let is_short = match levels.repetitions.first() {
            None => levels.rows as u64 != rows,
            Some(&first) => first != 0 || count(&levels.repetitions, |it| it == 0) as u64 != rows,
        };
        levels.rows = rows as usize;
        if is_short { Err(chunk.damaged(FEWER_ROWS)) } else { Ok((values, levels)) }
    }

    pub fn skip(&mut self, rows: u64) -> Result<()> {
        use ColumnReader::*;
        let count = rows as usize;
        let skipped = self.tap.decoding(&self.chunk, || match &mut self.reader {
            BoolColumnReader(it) => it.skip_records(count),
            Int32ColumnReader(it) => it.skip_records(count),
            Int64ColumnReader(it) => it.skip_records(count),
            Int96ColumnReader(it) => it.skip_records(count),
            FloatColumnReader(it) => it.skip_records(count),
            DoubleColumnReader(it) => it.skip_records(count),
            ByteArrayColumnReader(it) => it.skip_records(count),
            FixedLenByteArrayColumnReader(it) => it.skip_records(count),
        })?;
        self.row += rows;
        if skipped == count { Ok(()) } else { Err(self.chunk.damaged(FEWER_ROWS)) }
    }
}

impl RowLevels {
    fn read<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        room: usize,
    ) -> Parsed<Vec<T::T>> {
        let mut values = Vec::with_capacity(room);
        let (repetitions, definitions) = (&mut self.repetitions, &mut self.definitions);
        (self.rows, self.values, _) =
            reader.read_records(self.rows, Some(definitions), Some(repetitions), &mut values)?;
        Ok(values)
    }
}

/// How many of the levels pass a test. Sums of 16 bits keep the loop in whole vectors.
pub fn count(levels: &[i16], test: impl Fn(i16) -> bool) -> usize {
    let sum = |part: &[i16]| part.iter().map(|&level| u16::from(test(level))).sum::<u16>();
    levels.chunks(u16::MAX.into()).map(|part| usize::from(sum(part))).sum()
}
