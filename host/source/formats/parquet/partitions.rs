//! The columns that Hive's layout keeps in the names of folders, such as `year=2023`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf, absolute};
use std::sync::Arc;

use smallvec::smallvec;

use super::footer::ParquetShard;
use crate::source::advice::FILL_ADVICE;
use crate::source::columns::vocabulary::repeated_word;
use crate::source::decode::Number;
use crate::source::folders::hive::{days_since_1970, partition_number_type, partition_pair};
use crate::source::{Blobs, OpenOptions, Segment, Stored, Table};
use crate::store::{Blob, Input};
use crate::{DType, Error, Field, Result};

pub struct PartitionKey {
    pub name: String,
    /// Its value by the number of the shard. A shard in which it is null has no entry.
    values: BTreeMap<usize, String>,
}

fn whole(path: &Path) -> PathBuf {
    absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// A bare file name lies in the working directory. If it had no folder, it would share none with the
/// other shards, and the working directory's own names would be taken for partitions.
fn folder_of(file: &Path) -> PathBuf {
    let mut folder = whole(file);
    folder.pop();
    folder
}

/// Reads the folders below the one that holds all that was typed, so a run's `lr=0.1` is no partition.
pub fn find(typed: &[PathBuf], files: &[Arc<dyn Blob>]) -> Vec<PartitionKey> {
    let folders = Vec::from_iter(files.iter().map(|file| folder_of(file.path())));
    // A part with a wildcard differs from the folders that it matched, so the shared start ends there.
    let shared = |path: &PathBuf| path.iter().zip(&folders[0]).take_while(|(a, b)| a == b).count();
    let typed = typed.iter().map(|path| shared(&whole(path)));
    let depth = folders.iter().map(shared).chain(typed).min().unwrap_or(0);
    let (mut keys, mut places) = (Vec::new(), HashMap::new());
    for (shard, folder) in folders.iter().enumerate() {
        for (name, value) in folder.iter().skip(depth).filter_map(partition_pair) {
            let place = *places.entry(name.clone()).or_insert_with(|| {
                keys.push(PartitionKey { name, values: BTreeMap::new() });
                keys.len() - 1
            });
            keys[place].values.extend(value.map(|value| (shard, value)));
        }
    }
    keys
}

impl PartitionKey {
    /// Adds it to the table as a column, or says there why it cannot be one. `shards` are the files
    /// that `find` was given.
    pub fn add_to(
        self,
        table: &mut Table,
        shards: &[ParquetShard],
        options: &OpenOptions,
    ) -> Result<()> {
        let Self { name, values } = self;
        let filled = shards.iter().enumerate().filter(|(_, shard)| shard.rows > 0);
        let filled = Vec::from_iter(filled.map(|(at, shard)| (shard, values.get(&at))));
        let gap = filled.iter().find(|(_, text)| text.is_none()).map(|(shard, _)| &shard.file);
        let (given, own_fill) = (options.vocabularies.get(&name), options.fills.get(&name));
        let are_dates = values.values().all(|text| days_since_1970(text).is_some());
        let dtype = partition_number_type(values.values()).or(are_dates.then_some(DType::I32));
        let dtype = dtype.filter(|_| given.is_none());
        let mut missing_code = None;
        let vocabulary = dtype.is_none().then(|| {
            given.cloned().unwrap_or_else(|| {
                let words = BTreeSet::from_iter(values.values().cloned());
                missing_code = (gap.is_some() && own_fill.is_none()).then_some(words.len());
                words.into_iter().chain(missing_code.map(|_| String::new())).collect()
            })
        });
        let dtype = dtype.map_or(DType::I64, |it| options.dtype_for_fill(&name, it, gap.is_some()));
        let fill = options.fill_beside(&name, dtype, vocabulary.as_deref())?;
        let fill = missing_code.map(|code| Number::Integer(code as i128)).or(fill);
        if let Some(file) = gap.filter(|_| fill.is_none()) {
            table.skip(&name, file.path(), format!("is null in a folder's name; {FILL_ADVICE}"));
            return Ok(());
        }
        let mut codes = HashMap::new();
        for (word, code) in vocabulary.iter().flat_map(|words| words.iter()).zip(0..) {
            if codes.insert(word, Number::Integer(code)).is_some() {
                return Err(repeated_word(&name, word));
            }
        }
        let value = |text: &String| match &vocabulary {
            Some(_) => codes.get(text).or(own_fill).copied(),
            None if are_dates => days_since_1970(text).map(|days| Number::Integer(days.into())),
            None => text.parse().ok().filter(|it: &Number| !it.loses_digits(dtype)),
        };
        let mut segments = Vec::<Box<dyn Segment>>::new();
        for (shard, text) in filled {
            let value = text.map_or(fill, value).ok_or_else(|| {
                let cause = match vocabulary {
                    Some(_) => "its vocabulary lacks; add it, or give the column a `fill` for unknown strings",
                    None => "float64 would round; give the column an integer `fill`, or a `vocabulary`",
                };
                let text = text.map_or("", String::as_str);
                let problem = format!("lies in a folder whose {name:?} is {text:?}, which {cause}");
                Error::file(shard.file.path(), problem)
            })?;
            let file = Arc::clone(&shard.file);
            segments.push(Box::new(PartitionRows { file, rows: shard.rows, dtype, value }));
        }
        let column = Stored::new(Field::new(name, dtype, []), segments);
        table.columns.push(Stored { vocabulary, missing_code, ..column });
        Ok(())
    }
}

/// The value that all the rows of a shard share.
struct PartitionRows {
    file: Arc<dyn Blob>,
    rows: u64,
    dtype: DType,
    value: Number,
}

impl Segment for PartitionRows {
    fn rows(&self) -> u64 {
        self.rows
    }

    /// It reads none of the file, but a segment without one is taken for a user's source.
    fn blobs(&self) -> Blobs<'_> {
        smallvec![&self.file]
    }

    fn stored_bytes(&self) -> u64 {
        0
    }

    fn least_room(&self) -> usize {
        0
    }

    fn decode(
        &self,
        _: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        _: &mut Input,
    ) -> Result<()> {
        columns.iter_mut().for_each(|(_, out)| self.value.repeat(self.dtype, out));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shard_with_a_bare_name_shares_the_working_directory_with_the_others() {
        let here = std::env::current_dir().unwrap();
        assert_eq!(folder_of("a.parquet".as_ref()), here);
        assert_eq!(folder_of("k=1/b.parquet".as_ref()), here.join("k=1"));
    }
}
