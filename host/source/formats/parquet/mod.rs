//! Parquet files, whose column chunks are decoded forwards as their rows are needed.
//!
//! Opening keeps a [`ColumnChunk`] of each footer's entry for the wanted columns. Each becomes a segment,
//! and the way of its rows is `pages`, `cursor`, `values` and `rows`.

mod chunk;
mod column;
mod cursor;
mod footer;
mod images;
mod kinds;
mod leaves;
mod nesting;
mod pages;
mod partitions;
mod rows;
mod segment;
mod shape;
mod unpacker;
mod values;
mod words;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chunk::ColumnChunk;
use footer::{FooterReader, ParquetShard};
use kinds::LeafKind;
use leaves::LeafColumn;
pub use nesting::{MAX_DEPTH as MAX_PARQUET_DEPTH, is_too_deep as is_parquet_too_deep};
pub use values::int96_nanoseconds;

use super::Request;
use crate::source::advice::differs;
use crate::source::{OpenOptions, Table};
use crate::store::{self, Blob};
use crate::{Error, Result};

/// Begins the name of a column in which pandas keeps a row index that has none.
const PANDAS_INDEX: &str = "__index_level_";

pub fn open(files: &[Arc<dyn Blob>], request: &Request) -> Result<Table> {
    let options = request.options;
    let mut keys = partitions::find(request.typed, files);
    keys.retain(|key| options.wants(&key.name) && (!request.is_named || request.name == key.name));
    let is_wanted = |leaf: &LeafColumn| match leaf.name.strip_suffix(".path") {
        Some(image) if leaf.is_path && !is_named(&leaf.name, options) => {
            options.has_images_in(image) && options.wants(image)
        }
        _ => options.wants(&leaf.name),
    };
    let choose = |leaves: &[Arc<LeafColumn>]| {
        // With none of the wanted ones there, all are opened so that the error can list them.
        let takes_all = keys.is_empty() && !leaves.iter().any(|leaf| is_wanted(leaf));
        Vec::from_iter((0..leaves.len()).filter(|&at| takes_all || is_wanted(&leaves[at])))
    };
    let footers = FooterReader::default();
    let mut shards = store::in_parallel(files, |file| footers.read(file, &choose))?;
    if shards.iter().all(|shard| shard.rows == 0) {
        return Err(Error::file(files[0].path(), "is empty: it has 0 rows; check what wrote it"));
    }
    let mut table = Table::default();
    let columns = join(&mut shards, options, &mut table)?;
    let names = HashSet::<String>::from_iter(columns.iter().map(|it| it[0].leaf.name.clone()));
    let paths = columns.iter().filter(|chunks| chunks[0].leaf.is_path);
    let mut paths: HashMap<_, _> = paths.map(|it| (it[0].leaf.name.clone(), it.clone())).collect();
    for chunks in columns {
        let leaf = Arc::clone(&chunks[0].leaf);
        if options.has_images_in(&leaf.name) {
            let paths = paths.remove(&format!("{}.path", leaf.name)).unwrap_or_default();
            table.columns.push(images::column(&leaf.name, chunks, paths)?);
        } else if !leaf.is_path || is_named(&leaf.name, options) {
            column::add(&mut table, chunks, options)?;
        }
    }
    for key in keys.into_iter().filter(|key| !names.contains(&key.name)) {
        key.add_to(&mut table, &shards, options)?;
    }
    Ok(table)
}

/// Whether a setting names this column.
fn is_named(column: &str, options: &OpenOptions) -> bool {
    options.is_chosen(column)
        || options.vocabularies.contains_key(column)
        || options.has_images_in(column)
}

/// Takes each column's chunks from all shards that have rows, in the first one's order of columns.
fn join(
    shards: &mut [ParquetShard],
    options: &OpenOptions,
    table: &mut Table,
) -> Result<Vec<Vec<ColumnChunk>>> {
    let mut shards = shards.iter_mut().filter(|shard| shard.rows > 0);
    let Some(ParquetShard { file: first, columns, .. }) = shards.next() else { return Ok(vec![]) };
    let (first, mut joined, mut left_out) = (first.path(), Vec::new(), HashSet::new());
    for (leaf, chunks) in std::mem::take(columns) {
        let is_index = leaf.name.starts_with(PANDAS_INDEX) && !options.is_chosen(&leaf.name);
        let index = "is the row index that pandas adds; name it in `columns` to have it";
        match leaf.problem.as_deref().or(is_index.then_some(index)) {
            Some(problem) if left_out.insert(leaf.name.clone()) => {
                table.skip(&leaf.name, first, problem)
            }
            Some(_) => {}
            None => joined.push(chunks),
        }
    }
    // Shards need not agree on a column that could not be loaded from any of them.
    let matters = |leaf: &LeafColumn| match leaf.kind {
        _ if leaf.is_path || leaf.name.starts_with(PANDAS_INDEX) => is_named(&leaf.name, options),
        LeafKind::Null | LeafKind::Text | LeafKind::Binary => is_named(&leaf.name, options),
        _ => true,
    };
    for ParquetShard { file, columns, .. } in shards {
        let own = std::mem::take(columns).into_iter();
        let mut own: HashMap<_, _> =
            own.map(|(leaf, chunks)| (leaf.name.clone(), chunks)).collect();
        let (path, first) = (file.path(), first.display());
        for chunks in joined.iter_mut().filter(|chunks| !chunks.is_empty()) {
            let leaf = Arc::clone(&chunks[0].leaf);
            let name = &leaf.name;
            let what = match own.remove(name) {
                Some(more) if let Some(problem) = more[0].leaf.problem.clone() => {
                    format!("has a column {name:?} that {problem}")
                }
                Some(more) => {
                    chunks.extend(more);
                    continue;
                }
                None if leaf.is_path && !matters(&leaf) => continue,
                None => format!("lacks the column {name:?}, which {first} has"),
            };
            if chunks.iter().any(|chunk| matters(&chunk.leaf)) {
                return Err(differs(path, what));
            }
            table.skip(name, path, "is not in all shards; write them with one schema");
            left_out.insert(name.clone());
            chunks.clear();
        }
        let extra =
            own.iter().filter(|(name, it)| matters(&it[0].leaf) && !left_out.contains(*name));
        if let Some(name) = extra.map(|(name, _)| name).min() {
            return Err(differs(path, format!("has the column {name:?}, which {first} lacks")));
        }
    }
    joined.retain(|chunks| !chunks.is_empty());
    Ok(joined)
}
