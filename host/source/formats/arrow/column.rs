//! One column, from its chunks in all shards.

use std::path::Path;

use super::chunk::Chunk;
use super::classes::ClassNames;
use super::types::Numeric;
use crate::source::advice::{FILL_ADVICE, differs, varying};
use crate::source::decode::{Number, widest};
use crate::source::{OpenOptions, Segment, Segments, Stored, Table};
use crate::{DType, Field, Result};

/// A column of one shard, or of all so far.
pub struct ArrowColumn<'a> {
    pub name: String,
    /// The shard whose type `numeric` is.
    pub path: &'a Path,
    pub numeric: Result<Numeric, String>,
    pub chunks: Vec<(&'a Path, Chunk)>,
    /// These take the place of `chunks` if it was asked for as encoded images.
    pub images: Option<Vec<Box<dyn Segment>>>,
    pub classes: ClassNames,
}

impl<'a> ArrowColumn<'a> {
    pub fn has_numbers(&self) -> bool {
        self.numeric.as_ref().is_ok_and(|numeric| numeric.dtype.is_some())
    }

    /// Adds what the next shard has of it.
    pub fn extend(&mut self, other: Option<Self>, shard: &'a Path) -> Result<()> {
        let (name, first) = (&self.name, self.path.display());
        if let Some(images) = &mut self.images {
            let lacks = || differs(shard, format!("lacks the column {name:?}, which {first} has"));
            images.extend(other.and_then(|other| other.images).ok_or_else(lacks)?);
            return Ok(());
        }
        let Ok(expected) = &self.numeric else { return Ok(()) };
        let Some(Self { numeric: Ok(found), chunks, classes, .. }) = other else {
            let what = format!("has no numbers in {name:?}, where {first} holds {expected}");
            return Err(differs(shard, what));
        };
        if chunks.is_empty() {
            return Ok(());
        } else if !found.is_shaped_as(expected) && !self.chunks.is_empty() {
            let what = format!("holds {found} in {name:?}, but {first} holds {expected}");
            return Err(differs(shard, what));
        }
        let says_more = (found.dtype.is_some(), found.levels.len())
            > (expected.dtype.is_some(), expected.levels.len());
        if says_more || self.chunks.is_empty() {
            (self.path, self.numeric) = (shard, Ok(found));
        }
        self.chunks.extend(chunks);
        self.classes.extend(&self.name, classes)
    }

    /// Adds it to the table, with its lengths if it is padded, or says there why it cannot be.
    pub fn add_to(self, table: &mut Table, options: &OpenOptions) -> Result<()> {
        let Self { name, path, numeric, mut chunks, images, classes, .. } = self;
        if let Some(images) = images {
            table.columns.push(Stored::new(Field::encoded(name), images));
            return Ok(());
        }
        let typed = numeric.and_then(|numeric| {
            Ok((numeric.dtype.ok_or("holds only nulls; leave it out")?, numeric))
        });
        let (usual, numeric) = match typed {
            Ok(typed) => typed,
            Err(problem) => {
                table.skip(&name, path, problem);
                return Ok(());
            }
        };
        let dtypes = || chunks.iter().filter_map(|(path, chunk)| Some((*path, chunk.dtype()?)));
        let dtype = match dtypes().find(|&(_, own)| own != usual) {
            None => usual,
            Some((odd, own)) => widest(dtypes().map(|(_, dtype)| dtype)).ok_or_else(|| {
                let first = path.display();
                differs(odd, format!("holds {own} in {name:?}, but {first} holds {usual}, and no shard's type holds the values of all"))
            })?,
        };
        chunks.iter_mut().for_each(|(_, chunk)| chunk.conform(dtype, numeric.levels.len()));
        let before = table.columns.len();
        add(table, &name, (dtype, &numeric), chunks, options)?;
        if let Some(column) = table.columns.get_mut(before) {
            classes.give_to(column);
        }
        Ok(())
    }
}

fn add(
    table: &mut Table,
    name: &str,
    (dtype, numeric): (DType, &Numeric),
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
    let is_ragged =
        options.is_ragged(name) && !numeric.levels.is_empty() && numeric.tensor.is_none();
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
            (0, ..) if is_ragged => most as usize,
            (_, _, None) => most as usize,
            (0, _, Some(path)) => return skip(path, varying(least, most)),
            (_, _, Some(path)) => return skip(path, format!("has inner lists of {least} to {most} values; only the outermost can be padded or ragged, so save these with one length")),
        });
    }
    let field = match is_ragged {
        true => Field::ragged(name, dtype, &shape[1..]),
        false => Field::new(name, dtype, numeric.tensor.as_deref().unwrap_or(&shape)),
    };
    let problem =
        if is_ragged { field.problem_with_longest(shape[0] as u64) } else { field.problem() };
    if let Some(problem) = problem {
        return skip(chunks[0].0, format!("cannot be loaded: {problem}"));
    }
    let fill = options.fill_of(name, dtype)?;
    let has_nulls = |chunk: &Chunk| {
        chunk.values.nulls.is_some() || chunk.has_null_rows() && pad.is_none() && !is_ragged
    };
    if let Some(path) = shard_with(&has_nulls).filter(|_| fill.is_none()) {
        return skip(path, format!("has nulls; {FILL_ADVICE}"));
    }

    let fill = fill.unwrap_or(Number::ZERO);
    if is_ragged {
        let item_len = field.row_len() as u64;
        let parts = chunks.into_iter().map(|(_, chunk)| chunk.ragged(item_len, fill)).collect();
        table.columns.push(Stored::new(field, parts));
        return Ok(());
    }
    let lengths = pad.map(|_| {
        let parts =
            chunks.iter().filter_map(|(_, chunk)| Some(Box::new(chunk.lists.clone()?) as _));
        Stored::lengths(name, &Segments::new(parts.collect()), 0)
    });
    let length = shape.first().map_or(1, |&length| length as u64);
    let item_len = field.row_len() as u64 / length;
    let parts =
        chunks.into_iter().map(|(_, chunk)| chunk.segment(length, item_len, fill)).collect();
    table.columns.push(Stored::new(field, parts));
    table.columns.extend(lengths);
    Ok(())
}
