//! Reading a file's footer, and keeping only what the wanted columns need.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};

use super::chunk::ColumnChunk;
use super::leaves::{self, LeafColumn};
use super::nesting::{MAX_DEPTH, is_too_deep};
use super::pages::guarded;
use crate::source::advice::{MAX_COLUMNS, damaged, long_metadata, too_many_columns};
use crate::source::formats::format::PARQUET_MAGIC;
use crate::store::{Blob, BlobReader};
use crate::{Error, Result};

const MAX_FOOTER_BYTES: usize = 256 << 20;
const MAX_ROWS: u64 = 1 << 40;
/// The footer's length and the magic number.
const END_BYTES: usize = 8;
const FIRST_GUESS_BYTES: usize = 4 << 10;

pub struct ParquetShard {
    pub file: Arc<dyn Blob>,
    pub rows: u64,
    /// The wanted columns, each with its chunks that have rows.
    pub columns: Vec<(Arc<LeafColumn>, Vec<ColumnChunk>)>,
}

/// What the threads that read footers learn from each other.
#[derive(Default)]
pub struct FooterReader {
    /// Shards have footers of about one length, so most need a single read.
    latest_bytes: AtomicUsize,
    /// Shards of one schema share its description.
    latest_leaves: Mutex<Vec<Arc<LeafColumn>>>,
}

impl FooterReader {
    /// `choose` says which of the file's columns are wanted.
    pub fn read(
        &self,
        file: &Arc<dyn Blob>,
        choose: &dyn Fn(&[Arc<LeafColumn>]) -> Vec<usize>,
    ) -> Result<ParquetShard> {
        let footer = self.bytes(file)?;
        if is_too_deep(&footer) {
            let problem = format!(
                "has a schema that is nested over {MAX_DEPTH} levels deep, which is the limit; unless it is damaged, flatten its structures"
            );
            return Err(Error::file(file.path(), problem));
        }
        let unreadable =
            |cause| damaged(&**file, format_args!("its footer is unreadable ({cause})"));
        let (metadata, data_end) = (parse(&footer), file.len() - END_BYTES - footer.len());
        let metadata = metadata.map_err(unreadable)?;
        if metadata.file_metadata().schema_descr().num_columns() > MAX_COLUMNS {
            return Err(too_many_columns(&**file));
        }
        let mut leaves = guarded(|| leaves::of(metadata.file_metadata())).map_err(unreadable)?;
        match &mut *self.latest_leaves.lock() {
            latest if *latest == leaves => leaves.clone_from(latest),
            latest => latest.clone_from(&leaves),
        }
        let chosen = choose(&leaves);
        let room = || Vec::with_capacity(metadata.num_row_groups());
        let mut columns = Vec::from_iter(chosen.iter().map(|&at| (leaves[at].clone(), room())));
        let mut rows = 0;
        for (group, number) in metadata.row_groups().iter().zip(0..) {
            let contradiction = |what: &str| {
                damaged(&**file, format_args!("its footer gives row group {number} {what}"))
            };
            let count = u64::try_from(group.num_rows()).ok().filter(|&it| it <= MAX_ROWS - rows);
            let own = rows..rows + count.ok_or_else(|| contradiction("impossibly many rows"))?;
            rows = own.end;
            for (&at, (leaf, chunks)) in chosen.iter().zip(&mut columns).filter(|_| !own.is_empty())
            {
                let about = group.columns().get(at);
                if about.and_then(|it| it.file_path()).is_some_and(|path| !path.is_empty()) {
                    let problem = "only describes other Parquet files; open those instead";
                    return Err(Error::file(file.path(), problem));
                }
                let new = |it| ColumnChunk::new((file, data_end), (number, own.clone()), leaf, it);
                chunks.push(about.and_then(new).ok_or_else(|| {
                    contradiction(&format!("a place or a count for {:?} that cannot be", leaf.name))
                })?);
            }
        }
        Ok(ParquetShard { file: Arc::clone(file), rows, columns })
    }

    fn bytes(&self, file: &Arc<dyn Blob>) -> Result<Vec<u8>> {
        let (reader, latest) = (BlobReader::new(file)?, self.latest_bytes.load(Relaxed));
        let mut tail = reader.tail(FIRST_GUESS_BYTES.max(latest + latest / 32 + END_BYTES))?;
        let len = match tail.last_chunk::<END_BYTES>().map(|end| end.split_at(4)) {
            Some((&[a, b, c, d], PARQUET_MAGIC)) => u32::from_le_bytes([a, b, c, d]) as usize,
            Some((_, b"PARE")) => {
                let problem = "is encrypted Parquet; write it again without encryption";
                return Err(Error::file(file.path(), problem));
            }
            _ => return Err(damaged(&**file, "it does not end with a Parquet footer")),
        };
        if len + END_BYTES + PARQUET_MAGIC.len() > file.len() {
            return Err(damaged(&**file, "its Parquet footer is longer than the file"));
        } else if len > MAX_FOOTER_BYTES {
            return Err(long_metadata(&**file, len, MAX_FOOTER_BYTES));
        }
        self.latest_bytes.store(len, Relaxed);
        let (start, held) = (file.len() - END_BYTES - len, file.len() - tail.len());
        tail.truncate(tail.len() - END_BYTES);
        if held <= start {
            return Ok(tail.split_off(start - held));
        }
        let mut footer = reader.bytes(start..held)?;
        footer.extend(tail);
        Ok(footer)
    }
}

fn parse(footer: &[u8]) -> Result<ParquetMetaData, String> {
    let with = |statistics| {
        let options = ParquetMetaDataOptions::new()
            .with_encoding_stats_as_mask(false)
            .with_column_stats_policy(statistics);
        guarded(|| ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options)))
    };
    // Old writers left statistics that the crate refuses, and the rows do not depend on them.
    with(ParquetStatisticsPolicy::KeepAll).or_else(|_| with(ParquetStatisticsPolicy::SkipAll))
}
