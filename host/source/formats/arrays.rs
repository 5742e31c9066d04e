//! What the formats that hold whole arrays have in common.

use std::collections::HashMap;
use std::sync::Arc;

use super::{MAX_COLUMNS, Request, too_many_columns};
use crate::source::decode::{Decode, Part, storage, swap_bytes};
use crate::source::table::Table;
use crate::source::{Backing, CHUNK_BYTES, Input, MappedFile, Run};
use crate::{DType, Error, Field, Result};

/// One file's share of a column, or why it cannot be one.
pub struct Array {
    name: String,
    outcome: Result<(Field, Part), String>,
}

impl Array {
    pub fn unusable(name: &str, problem: impl Into<String>) -> Self {
        Self { name: name.into(), outcome: Err(problem.into()) }
    }
}

/// How an array lies in its file. Whoever makes one has checked that all of it is there.
pub struct Layout {
    pub dtype: DType,
    /// The first axis counts rows.
    pub shape: Vec<usize>,
    pub offset_bytes: usize,
    pub big_endian: bool,
    /// Whether the first axis varies fastest.
    pub fortran: bool,
    /// The shape of each item, which is empty but for a field of a structure.
    pub item_shape: Vec<usize>,
    /// From one item to the next.
    pub item_bytes: usize,
}

impl Layout {
    /// Little-endian numbers in C order.
    pub fn plain(dtype: DType, shape: Vec<usize>, offset_bytes: usize) -> Self {
        let (item_shape, item_bytes) = (Vec::new(), dtype.size());
        Self {
            dtype,
            shape,
            offset_bytes,
            big_endian: false,
            fortran: false,
            item_shape,
            item_bytes,
        }
    }

    pub fn array(mut self, name: &str, file: &Arc<MappedFile>) -> Array {
        let Some((&rows, axes)) = self.shape.split_first() else {
            return Array::unusable(
                name,
                "holds a single number, with no axis to count rows along; save an array of at least one dimension",
            );
        };
        let field = Field::new(name, self.dtype, [axes, &self.item_shape].concat());
        if let Some(problem) = field.problem() {
            return Array::unusable(name, format!("cannot be loaded: {problem}"));
        }
        let items: usize = axes.iter().product();
        self.big_endian &= self.dtype.size() > 1;
        self.fortran &= self.shape.iter().filter(|&&axis| axis > 1).count() > 1;
        let run = Run {
            backing: Backing::File(Arc::clone(file)),
            offset_bytes: self.offset_bytes,
            rows: rows as u64,
            stride_bytes: items.saturating_mul(self.item_bytes),
        };
        let is_whole = items == 1 || run.stride_bytes == field.row_bytes();
        let part = if is_whole && !self.fortran && !self.big_endian {
            run.into()
        } else {
            let (backing, bytes) = (run.backing.clone(), run.rows * run.stride_bytes as u64);
            let own_bytes = field.row_bytes() / items;
            let run = Run { stride_bytes: self.item_bytes, ..run };
            Part::decoded(
                &backing,
                run.rows,
                bytes,
                Rearranged { run, items, own_bytes, layout: self },
            )
        };
        Array { name: name.into(), outcome: Ok((field, part)) }
    }
}

/// An array that is big-endian, in Fortran order, or interleaved with other fields.
struct Rearranged {
    /// With a row for each item.
    run: Run,
    /// In a row.
    items: usize,
    /// Of an item.
    own_bytes: usize,
    layout: Layout,
}

impl Rearranged {
    /// Item `index` of every row lies in one stretch. This is the number of that stretch.
    fn stretch(&self, mut index: usize) -> usize {
        self.layout.shape[1..].iter().rev().fold(0, |stretch, &axis| {
            let within = index % axis;
            index /= axis;
            stretch * axis + within
        })
    }

    fn transpose(&self, first: u64, out: &mut [u8], input: &mut dyn Input) -> Result<()> {
        let Self { run, items, own_bytes, .. } = self;
        let (row_bytes, at_once) = (items * own_bytes, (CHUNK_BYTES / run.stride_bytes).max(1));
        for (out, first) in out.chunks_mut(at_once * row_bytes).zip((first..).step_by(at_once)) {
            let count = (out.len() / row_bytes) as u64;
            for index in 0..*items {
                let start = self.stretch(index) as u64 * run.rows + first;
                let bytes = input.get(&run.backing, run.span(start, count, *own_bytes))?;
                let pairs = bytes
                    .chunks(run.stride_bytes)
                    .zip(out[index * own_bytes..].chunks_mut(row_bytes));
                match *own_bytes {
                    4 => pairs.for_each(|(item, out)| out[..4].copy_from_slice(&item[..4])),
                    8 => pairs.for_each(|(item, out)| out[..8].copy_from_slice(&item[..8])),
                    len => pairs.for_each(|(item, out)| out[..len].copy_from_slice(&item[..len])),
                }
            }
        }
        Ok(())
    }
}

impl Decode for Rearranged {
    fn read(&self, first: u64, out: &mut [u8], input: &mut dyn Input) -> Result<()> {
        if self.layout.fortran {
            self.transpose(first, out, input)?;
        } else {
            self.run.read(first * self.items as u64, self.own_bytes, out, input)?;
        }
        if self.layout.big_endian {
            swap_bytes(self.layout.dtype, out);
        }
        Ok(())
    }
}

/// Joins the arrays of the same name in each shard.
pub fn table(
    files: &[Arc<MappedFile>],
    request: &Request,
    read: &dyn Fn(&Arc<MappedFile>) -> Result<Vec<Array>>,
) -> Result<Table> {
    let wanted = request.options.wanted();
    let read = |file| {
        let mut arrays = read(file)?;
        file.release_all();
        // With none of the wanted ones there, all are kept so that the error can list them.
        if arrays.iter().any(|array| wanted(&array.name)) {
            arrays.retain(|array| wanted(&array.name));
        }
        if arrays.len() > MAX_COLUMNS { Err(too_many_columns(file)) } else { Ok(arrays) }
    };
    let (first, mut table, mut columns) = (files[0].path(), Table::default(), Vec::new());
    for Array { name, outcome } in read(&files[0])? {
        match outcome {
            Ok((field, part)) => columns.push((field, vec![part])),
            Err(problem) => table.skip(&name, first, problem),
        }
    }
    for file in &files[1..] {
        let mut own: HashMap<_, _> =
            read(file)?.into_iter().map(|array| (array.name, array.outcome)).collect();
        let refuse = |problem| Err(Error::file(file.path(), problem));
        for (expected, parts) in &mut columns {
            let first = first.display();
            match own.remove(&expected.name) {
                Some(Ok((field, part))) if field == *expected => parts.push(part),
                Some(Ok((field, _))) => {
                    return refuse(format!(
                        "holds {field}, but {first} holds {expected}; a column's shards must have one type and row shape"
                    ));
                }
                Some(Err(problem)) => {
                    return refuse(format!("column {:?} {problem}", expected.name));
                }
                None => {
                    return refuse(format!(
                        "lacks {expected}, which {first} holds; name the `columns` that all shards have"
                    ));
                }
            }
        }
        own.retain(|name, _| table.skipped.iter().all(|skipped| skipped.name != *name));
        if let Some(name) = own.keys().min() {
            return refuse(format!(
                "holds {name:?}, which {} lacks; name the `columns` that all shards have",
                first.display()
            ));
        }
    }
    table.columns = columns.into_iter().map(|(field, parts)| storage(field, parts)).collect();
    if request.options.chosen().is_none() {
        keep_one_length(&mut table, request, &files[0]);
    }
    Ok(table)
}

/// An archive may hold several splits, or constants beside the data. This keeps the length of the
/// array that was named, or else the length that most bytes belong to.
fn keep_one_length(table: &mut Table, request: &Request, file: &MappedFile) {
    let mut bytes = HashMap::<u64, u64>::new();
    for column in &table.columns {
        *bytes.entry(column.rows).or_default() += column.rows * column.field.row_bytes() as u64;
    }
    let named =
        table.columns.iter().find(|column| request.is_named && column.field.name == request.name);
    let largest = || bytes.iter().max_by_key(|&(rows, bytes)| (bytes, rows)).map(|(&rows, _)| rows);
    let Some(rows) = named.map(|column| column.rows).or_else(largest) else { return };
    for other in std::mem::take(&mut table.columns) {
        if other.rows == rows {
            table.columns.push(other);
        } else {
            let problem = format!(
                "has {} rows where the others have {rows}; name it in `columns` to open it instead",
                other.rows
            );
            table.skip(&other.field.name, file.path(), problem);
        }
    }
}
