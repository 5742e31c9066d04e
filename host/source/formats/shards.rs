//! Joining the arrays of several files into columns.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Request;
use super::arrays::Array;
use crate::source::advice::{MAX_COLUMNS, too_many_columns};
use crate::source::columns::vocabulary;
use crate::source::decode::{Rewrite, Rewritten, widest};
use crate::source::{Run, Segment, Stored, Table};
use crate::store::{Blob, BlobReader, overlapped};
use crate::{DType, Error, Field, Result};

/// One file's share of a column.
type Share = (Field, Box<dyn Segment>);

/// Finds the arrays of one file.
type ReadArrays<'a> = dyn Fn(&BlobReader) -> Result<Vec<Array>> + Sync + 'a;

/// Joins the arrays of the same name in each shard.
pub fn table(files: &[Arc<dyn Blob>], request: &Request, read: &ReadArrays) -> Result<Table> {
    let options = request.options;
    let read = |file| {
        let mut arrays = read(&BlobReader::new(file)?)?;
        // With none of the wanted ones there, all are kept so that the error can list them.
        if arrays.iter().any(|array| options.wants(&array.name)) {
            arrays.retain(|array| options.wants(&array.name));
        }
        if arrays.len() > MAX_COLUMNS { Err(too_many_columns(&**file)) } else { Ok(arrays) }
    };
    let (first, mut table, mut columns) = (files[0].path(), Table::default(), Vec::new());
    let is_remote = files.iter().any(|file| file.remote().is_some());
    let mut all = overlapped(is_remote, files, read)?.into_iter();
    for Array { name, outcome } in all.next().unwrap_or_default() {
        match outcome {
            Ok(share) => columns.push(vec![share]),
            Err(problem) => table.skip(&name, first, problem),
        }
    }
    let skipped: HashSet<_> = table.skipped.iter().map(|skipped| &skipped.name).collect();
    for (file, arrays) in files[1..].iter().zip(all) {
        let mut own: HashMap<_, _> =
            arrays.into_iter().map(|array| (array.name, array.outcome)).collect();
        let refuse = |problem| Err(Error::file(file.path(), problem));
        for shares in &mut columns {
            let (expected, first) = (&shares[0].0, first.display());
            match own.remove(&expected.name) {
                Some(Ok(share)) => shares.push(share),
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
        if let Some(name) = own.keys().filter(|name| !skipped.contains(name)).min() {
            return refuse(format!(
                "holds {name:?}, which {} lacks; name the `columns` that all shards have",
                first.display()
            ));
        }
    }
    let is_lone_npy = columns.len() == 1 && first.extension().is_some_and(|ending| ending == "npy");
    for shares in columns {
        // Inputs and targets are cut from the tokens as they lie.
        let (field, segments) = united(shares, options.seq_len.is_none())?;
        table.columns.push(match is_lone_npy && field.dtype == DType::I64 {
            true => vocabulary::column(field, segments, &options.places)?,
            false => Stored::new(field, segments),
        });
    }
    if !options.has_chosen() {
        keep_one_length(&mut table, request, &*files[0]);
    }
    Ok(table)
}

/// Gives a column's shards one type. A shard with no rows has no say, since NumPy makes an empty list
/// a flat array of `float64`.
fn united(shares: Vec<Share>, may_widen: bool) -> Result<(Field, Vec<Box<dyn Segment>>)> {
    let with_rows = || shares.iter().filter(|(_, segment)| segment.rows() > 0);
    let (usual, first) = with_rows().next().unwrap_or(&shares[0]);
    let dtype = widest(with_rows().map(|(field, _)| field.dtype)).filter(|_| may_widen);
    let is_odd = |(field, _): &&Share| {
        field.shape != usual.shape || dtype.is_none() && field.dtype != usual.dtype
    };
    if let Some((field, odd)) = with_rows().find(is_odd) {
        let rule = match () {
            _ if field.shape != usual.shape => "a column's shards must have one row shape",
            _ if may_widen => "no shard's type holds the values of all, so save them with one type",
            _ => "`seq_len` needs shards of one type",
        };
        let first = first.blobs()[0].path().display();
        let problem = format!("holds {field}, but {first} holds {usual}; {rule}");
        return Err(Error::file(odd.blobs()[0].path(), problem));
    }
    let field = Field { dtype: dtype.unwrap_or(usual.dtype), ..usual.clone() };
    let segment = |(own, inner): Share| -> Box<dyn Segment> {
        let rewrite = Rewrite::Widen { from: own.dtype, to: field.dtype };
        match inner.rows() {
            _ if own == field => inner,
            0 => Box::new(Run::dense(inner.blobs()[0], 0, 0, field.row_bytes())),
            _ => Box::new(Rewritten { inner, rewrite }),
        }
    };
    let segments = shares.into_iter().map(segment).collect();
    Ok((field, segments))
}

/// An archive may hold several splits, or constants beside the data. This keeps the length of the
/// array that was named, or else the length that most bytes belong to.
fn keep_one_length(table: &mut Table, request: &Request, file: &dyn Blob) {
    let mut bytes = HashMap::<u64, u64>::new();
    for column in &table.columns {
        *bytes.entry(column.rows()).or_default() += column.rows() * column.field.row_bytes() as u64;
    }
    let named =
        table.columns.iter().find(|column| request.is_named && column.field.name == request.name);
    let largest = || bytes.iter().max_by_key(|&(rows, bytes)| (bytes, rows)).map(|(&rows, _)| rows);
    let Some(rows) = named.map(|column| column.rows()).or_else(largest) else { return };
    for other in std::mem::take(&mut table.columns) {
        if other.rows() == rows {
            table.columns.push(other);
        } else {
            let problem = format!(
                "has {} rows where the others have {rows}; name it in `columns` to open it instead",
                other.rows()
            );
            table.skip(&other.field.name, file.path(), problem);
        }
    }
}
