//! Arrow IPC files and streams, which Feather and Hugging Face datasets are too.

mod chunk;
mod messages;
mod tensor;
mod types;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use arrow_ipc::Endianness;
use chunk::{Chunk, Walk};
use messages::Messages;
pub use messages::begins_with_schema;
pub use tensor::ArrowTensor;
pub use types::arrow_dtype;
use types::{Footprint, Numeric};

use super::Request;
use crate::source::advice::{FILL_ADVICE, MAX_COLUMNS, too_many_columns, varying};
use crate::source::decode::{Encoding, Number};
use crate::source::options::length_name;
use crate::source::{OpenOptions, Stored, Table};
use crate::store::{Blob, BlobReader, Input};
use crate::{DType, Error, Field, Result};

/// A column of one shard, or of all so far.
struct ArrowColumn<'a> {
    name: String,
    numeric: Result<Numeric, String>,
    chunks: Vec<(&'a Path, Chunk)>,
}

pub fn open(files: &[Arc<dyn Blob>], request: &Request) -> Result<Table> {
    let first = files[0].path();
    let mut columns = shard(&files[0], request)?;
    for file in &files[1..] {
        let mut own: HashMap<_, _> =
            shard(file, request)?.into_iter().map(|column| (column.name.clone(), column)).collect();
        let differs = |what: String| {
            let problem = format!(
                "{what}; name the `columns` that all shards agree on, or write them with one schema"
            );
            Err(Error::file(file.path(), problem))
        };
        for ArrowColumn { name, numeric, chunks } in &mut columns {
            let (other, first) = (own.remove(name), first.display());
            let Ok(expected) = numeric else { continue };
            match other.map(|other| (other.numeric, other.chunks)) {
                Some((Ok(found), more)) if found == *expected => chunks.extend(more),
                Some((Ok(found), _)) => {
                    return differs(format!(
                        "holds {found} in {name:?}, but {first} holds {expected}"
                    ));
                }
                _ => {
                    return differs(format!(
                        "has no numbers in {name:?}, where {first} holds {expected}"
                    ));
                }
            }
        }
        if let Some(name) =
            own.values().filter(|extra| extra.numeric.is_ok()).map(|extra| &extra.name).min()
        {
            return differs(format!("has the column {name:?}, which {} lacks", first.display()));
        }
    }
    let mut table = Table::default();
    if !columns.is_empty()
        && columns.iter().all(|column| column.chunks.is_empty())
        && columns.iter().any(|column| column.numeric.is_ok())
    {
        return Err(Error::file(first, "is empty: it has 0 rows; check what wrote it"));
    }
    for ArrowColumn { name, numeric, chunks } in columns {
        match numeric {
            Ok(numeric) => add(&mut table, &name, &numeric, chunks, request.options)?,
            Err(problem) => table.skip(&name, first, problem),
        }
    }
    Ok(table)
}

/// The wanted columns of one file.
fn shard<'a>(file: &'a Arc<dyn Blob>, request: &Request) -> Result<Vec<ArrowColumn<'a>>> {
    let (messages, mut input) = (Messages::read(&BlobReader::new(file)?)?, Input::opening([file]));
    let (schema, batches) = (messages.schema(), Vec::from_iter(messages.batches()));
    let convert = request.convert_advice();
    if batches.iter().any(|(batch, _)| batch.compression().is_some()) {
        let problem = format!(
            "is compressed Arrow, as Feather is by default, which cannot be read in place; {convert}, or save it with compression=\"uncompressed\""
        );
        return Err(Error::file(file.path(), problem));
    }
    let encoding =
        if schema.endianness() == Endianness::Big { Encoding::Big } else { Encoding::Little };
    let fields = Vec::from_iter(schema.fields().into_iter().flatten().take(MAX_COLUMNS + 1));
    if fields.len() > MAX_COLUMNS {
        return Err(too_many_columns(&**file));
    }
    let wanted = request.options.wanted();
    // With none of the wanted ones there, all are opened so that the error can list them.
    let has_wanted = fields.iter().any(|field| wanted(field.name().unwrap_or_default()));
    let (mut columns, mut before) = (Vec::<ArrowColumn>::new(), Footprint::default());
    let mut names = HashSet::new();
    for field in fields {
        let name = field.name().unwrap_or_default();
        if !names.insert(name) {
            for twin in columns.iter_mut().filter(|column| column.name == name) {
                twin.numeric = Err(
                    "shares its name with another; give each its own with table.rename_columns"
                        .into(),
                );
            }
        } else if wanted(name) || !has_wanted {
            let (numeric, mut chunks) = (types::numeric(field, convert), Vec::new());
            for (batch, body) in batches.iter().filter(|(batch, _)| batch.length() != 0) {
                let Ok(numeric) = &numeric else { break };
                let extra = batch.variadicBufferCounts().into_iter().flatten().take(before.views);
                let buffer = extra
                    .fold(before.buffers, |all, count| all.saturating_add(count as usize))
                    .min(1 << 48);
                let walk = Walk {
                    file,
                    input: &mut input,
                    batch: *batch,
                    body: body.clone(),
                    encoding,
                    node: before.nodes,
                    buffer,
                };
                chunks.push((file.path(), walk.chunk(numeric)?));
            }
            columns.push(ArrowColumn { name: name.to_owned(), numeric, chunks });
        }
        before.add(field, messages.before_version_5);
    }
    Ok(columns)
}

/// Adds a column to the table, with its lengths if it is padded, or says there why it cannot be.
fn add(
    table: &mut Table,
    name: &str,
    numeric: &Numeric,
    chunks: Vec<(&Path, Chunk)>,
    options: &OpenOptions,
) -> Result<()> {
    let mut skip = |path, problem: String| {
        table.skip(name, path, problem);
        Ok(())
    };
    let shard_with = |test: &dyn Fn(&Chunk) -> bool| {
        chunks.iter().find(|(_, chunk)| test(chunk)).map(|(path, _)| *path)
    };
    if let Some(path) = shard_with(&|chunk| chunk.has_inner_nulls) {
        return skip(
            path,
            "has null lists inside its lists; replace them, and save it again".into(),
        );
    }
    let (mut shape, mut pad) = (Vec::new(), None);
    for level in 0..numeric.levels.len() {
        let spreads = || chunks.iter().filter_map(|(_, chunk)| chunk.lengths[level]);
        let (least, most) =
            spreads().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let usual = spreads().next().map(|(least, _)| (least, least));
        let odd = shard_with(&|chunk| chunk.lengths[level].is_some_and(|own| Some(own) != usual));
        if level == 0 && numeric.tensor.is_none() {
            pad = options.pad_of(name, odd.is_some());
        }
        shape.push(match (level, pad, odd) {
            (0, Some(length), _) => length,
            (_, _, None) => most as usize,
            (0, _, Some(path)) => return skip(path, varying(least, most)),
            (_, _, Some(path)) => return skip(path, format!("has inner lists of {least} to {most} values; only the outermost can be padded, so save these with one length")),
        });
    }
    let field = Field::new(name, numeric.dtype, numeric.tensor.as_deref().unwrap_or(&shape));
    if let Some(problem) = field.problem() {
        return skip(chunks[0].0, format!("cannot be loaded: {problem}"));
    }
    let fill = options.fill_of(name, numeric.dtype)?;
    let has_nulls =
        |chunk: &Chunk| chunk.values.nulls.is_some() || chunk.has_null_rows() && pad.is_none();
    if let Some(path) = shard_with(&has_nulls).filter(|_| fill.is_none()) {
        return skip(path, format!("has nulls; {FILL_ADVICE}"));
    }

    let lengths = pad.map(|_| {
        let parts =
            chunks.iter().filter_map(|(_, chunk)| Some(Box::new(chunk.lists.clone()?) as _));
        Stored::new(Field::new(length_name(name), DType::I64, []), parts.collect())
    });
    let length = shape.first().map_or(1, |&length| length as u64);
    let (item_len, fill) = (field.row_len() as u64 / length, fill.unwrap_or(Number::ZERO));
    let parts =
        chunks.into_iter().map(|(_, chunk)| chunk.segment(length, item_len, fill)).collect();
    table.columns.push(Stored::new(field, parts));
    table.columns.extend(lengths);
    Ok(())
}
