//! From a column's chunks in all shards, and what the user asked, to its type and its shape.

use std::sync::Arc;

use parquet::basic::CompressionCodec;

use super::chunk::ColumnChunk;
use super::kinds::LeafKind;
use super::leaves::LeafColumn;
use super::rows::{INNER_LISTS, OuterAxis, RowForm};
use super::segment::ChunkRows;
use super::shape::{inner_lengths, outer_length};
use super::words::{self, WordCodes};
use crate::source::advice::{FILL_ADVICE, OR_RAGGED, TEXT, differs};
use crate::source::decode::widest;
use crate::source::formats::arrow::classes::ClassNames;
use crate::source::{OpenOptions, Segments, Stored, Table};
use crate::{DType, Error, Field, Result};

/// Why a column is not loaded.
enum ColumnFault<'a> {
    /// It is left out of the dataset. The chunk is of the shard to name, and the text is the cause and
    /// the cure.
    LeftOut(&'a ColumnChunk, String),
    Failed(Error),
}

impl From<Error> for ColumnFault<'_> {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Adds it to the table, with its lengths if it is padded, or says there why it cannot be. It has at
/// least one chunk.
pub fn add(table: &mut Table, chunks: Vec<ColumnChunk>, options: &OpenOptions) -> Result<()> {
    let name = &chunks[0].leaf.name.clone();
    let (field, form, vocabulary) = match describe(name, &chunks, options) {
        Ok(described) => described,
        Err(ColumnFault::Failed(error)) => return Err(error),
        Err(ColumnFault::LeftOut(chunk, problem)) => {
            table.skip(name, chunk.file.path(), problem);
            return Ok(());
        }
    };
    let mut classes = ClassNames::default();
    for ColumnChunk { leaf, file, .. } in chunks.iter().filter(|chunk| chunk.first_row == 0) {
        classes.extend(name, ClassNames::new(file.path(), leaf.classes.clone()))?;
    }
    let (is_padded, form) = (matches!(form.outer, OuterAxis::Padded(_)), Arc::new(form));
    let segments = chunks.into_iter().map(|chunk| Box::new(ChunkRows::new(chunk, &form)) as _);
    let segments = Segments::new(segments.collect());
    let mut column = Stored { vocabulary, ..Stored::among(field, &segments, 0) };
    classes.give_to(&mut column);
    table.columns.push(column);
    table.columns.extend(is_padded.then(|| Stored::lengths(name, &segments, 1)));
    Ok(())
}

type Described = (Field, RowForm, Option<Arc<[String]>>);

fn describe<'a>(
    name: &str,
    chunks: &'a [ColumnChunk],
    options: &OpenOptions,
) -> Result<Described, ColumnFault<'a>> {
    let leave_out = |problem: &str, test: &dyn Fn(&ColumnChunk) -> bool| {
        let found = chunks.iter().find(|chunk| test(chunk));
        found.map_or(Ok(()), |chunk| Err(ColumnFault::LeftOut(chunk, problem.into())))
    };
    let lzo = "is compressed with LZO, which is not read; write it again with Snappy or Zstandard";
    leave_out(lzo, &|chunk| chunk.codec == CompressionCodec::LZO)?;
    let (first, dtype, per_day) = united(name, chunks)?;
    let (usual, unusable) = (&*first.leaf, |problem| ColumnFault::LeftOut(first, problem));
    let vocabulary = match (options.vocabularies.get(name), options.most_learned_words) {
        _ if !usual.kind.is_strings() => None,
        (Some(given), _) => Some(Arc::clone(given)),
        (None, most) => {
            let learned = most.map(|most| words::learn(chunks, most)).transpose()?.flatten();
            Some(learned.ok_or_else(|| unusable(uncoded(usual, options)))?)
        }
    };
    let (outer, inner) = axes(first, chunks, options)?;

    let has_nulls = |chunk: &ColumnChunk| match outer {
        OuterAxis::Padded(_) | OuterAxis::Ragged => chunk.gaps.has_null_items,
        _ => chunk.gaps.count > 0,
    };
    let bytes = if let LeafKind::FixedBytes(len) = usual.kind { Some(len) } else { None };
    let is_number = vocabulary.is_none() && bytes.is_none();
    let dtype = match is_number {
        true => options.dtype_for_fill(name, dtype, chunks.iter().any(has_nulls)),
        false => dtype,
    };
    let item = Vec::from_iter(inner.iter().copied().chain(bytes));
    let field = match (outer, &usual.tensor) {
        (OuterAxis::Ragged, _) => Field::ragged(name, dtype, &item[..]),
        (OuterAxis::Fixed(_), Some(shape)) => Field::new(name, dtype, [&shape[..], &item].concat()),
        (OuterAxis::Fixed(len) | OuterAxis::Padded(len), _) => {
            Field::new(name, dtype, [&[len], &item[..]].concat())
        }
        _ => Field::new(name, dtype, &item[..]),
    };
    let item_len = inner.iter().fold(1_u64, |len, &axis| len.saturating_mul(axis as u64)).max(1);
    let longest = chunks.iter().map(|chunk| chunk.levels / chunk.rows / item_len).max();
    let stored = Field::ragged(name, dtype, &item[..]);
    let problem = field.problem().or_else(|| stored.problem_with_longest(longest.unwrap_or(0)));
    if let Some(problem) = problem {
        return Err(unusable(format!("cannot be loaded: {problem}")));
    }
    let fill = options.fill_beside(name, dtype, vocabulary.as_deref())?;
    if fill.is_none() {
        let own = options.default_fill.map(|it| format!(", by its name, as {it} does not suit it"));
        leave_out(&format!("has nulls; {FILL_ADVICE}{}", own.unwrap_or_default()), &has_nulls)?;
    }
    let own_fill = fill.filter(|_| options.fills.contains_key(name));
    let words = vocabulary.as_ref().map(|it| WordCodes::new(name, it, own_fill)).transpose()?;
    let value_bytes = dtype.size() * bytes.unwrap_or(1);
    Ok((field, RowForm { dtype, outer, inner, value_bytes, per_day, words, fill }, vocabulary))
}

/// A chunk of the shard whose kind the column has, the type that holds the values of all shards, and
/// for times the finest of their units.
fn united<'a>(
    name: &str,
    chunks: &'a [ColumnChunk],
) -> Result<(&'a ColumnChunk, DType, i64), ColumnFault<'a>> {
    let typed = || chunks.iter().filter_map(|chunk| Some((chunk, chunk.leaf.kind.dtype()?)));
    let Some((first, usual_dtype)) = typed().next() else {
        return Err(ColumnFault::LeftOut(&chunks[0], "holds only nulls; leave it out".into()));
    };
    let (usual, path) = (&*first.leaf, first.file.path().display());
    let agrees = |own: &LeafColumn| {
        let mut fixed =
            own.lists.iter().zip(&usual.lists).filter_map(|(a, b)| a.fixed.zip(b.fixed));
        fixed.all(|(a, b)| a == b)
            && match own.kind {
                // A null may stand for a list, of any depth.
                LeafKind::Null => own.lists.len() <= usual.lists.len(),
                kind => {
                    kind.goes_with(usual.kind)
                        && (own.lists.len(), &own.tensor) == (usual.lists.len(), &usual.tensor)
                }
            }
    };
    if let Some(odd) = chunks.iter().find(|chunk| !agrees(&chunk.leaf)) {
        let what = format!("holds {} in {name:?}, but {path} holds {usual}", odd.leaf);
        return Err(differs(odd.file.path(), what).into());
    }
    let per_day = typed().map(|(chunk, _)| chunk.leaf.kind.per_day()).max().unwrap_or(1);
    let dtype = match typed().find(|&(_, own)| own != usual_dtype) {
        _ if typed().any(|(chunk, _)| chunk.leaf.kind.per_day() != per_day) => DType::I64,
        None => usual_dtype,
        Some((odd, own)) => widest(typed().map(|(_, dtype)| dtype)).ok_or_else(|| {
            let what = format!(
                "holds {own} in {name:?}, but {path} holds {usual_dtype}, and no shard's type holds the values of all"
            );
            differs(odd.file.path(), what)
        })?,
    };
    Ok((first, dtype, per_day))
}

/// What becomes of the outermost lists, and the lengths of those within them.
fn axes<'a>(
    first: &'a ColumnChunk,
    chunks: &'a [ColumnChunk],
    options: &OpenOptions,
) -> Result<(OuterAxis, Vec<usize>), ColumnFault<'a>> {
    let (usual, unusable) = (&*first.leaf, |problem| ColumnFault::LeftOut(first, problem));
    if usual.lists.is_empty() {
        return Ok((OuterAxis::Absent, Vec::new()));
    }
    let inner = inner_lengths(usual, chunks)?.ok_or_else(|| unusable(INNER_LISTS.into()))?;
    let item_len = inner.iter().fold(1_u64, |len, &axis| len.saturating_mul(axis as u64));
    let (name, may_vary) = (&*usual.name, usual.tensor.is_none());
    let outer = match options.pad_of(name, false) {
        Some(len) if may_vary => OuterAxis::Padded(len),
        _ if may_vary && options.is_ragged(name) => OuterAxis::Ragged,
        _ => match (outer_length(usual, chunks, item_len)?, options.pad_of(name, true)) {
            (Some(len), _) => OuterAxis::Fixed(len),
            (None, Some(len)) => OuterAxis::Padded(len),
            (None, None) => {
                return Err(unusable(format!(
                    "has rows of varying length; give it a `pad` length to pad or cut them to{OR_RAGGED}"
                )));
            }
        },
    };
    Ok((outer, inner))
}

/// Why a column of strings that has no vocabulary is left out.
fn uncoded(leaf: &LeafColumn, options: &OpenOptions) -> String {
    let cure = match options.most_learned_words {
        Some(most) => format!(
            "give it a `vocabulary` (they are not words, or pass the limit of {most} learned words)"
        ),
        None => "give it a `vocabulary`, or use `learn_vocabularies`".into(),
    };
    match leaf.kind {
        _ if options.is_ragged(&leaf.name) => {
            format!("{TEXT}, or if its strings are categories, {cure}")
        }
        LeafKind::Binary if leaf.lists.is_empty() => format!(
            "holds bytes of varying length; if they are encoded images, name it in `images`, and if they are categories, {cure}"
        ),
        _ => format!("holds strings; if they are categories, {cure}"),
    }
}
