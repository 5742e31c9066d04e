//! What the formats of tokens share: checking their type, and cutting them into rows.

use std::path::Path;

use super::Request;
use crate::source::advice::convert_advice;
use crate::source::{Run, Segment, Stored, Table};
use crate::store::Blob;
use crate::{DType, Error, Field, Result};

/// Refuses a `dtype` that contradicts the header of a token file.
pub fn check_dtype(file: &dyn Blob, stored: DType, request: &Request) -> Result<()> {
    match request.options.dtype {
        Some(given) if given != stored => {
            let problem = format!(
                "holds {stored} tokens by its header, but `dtype` is {given}; leave `dtype` out"
            );
            Err(Error::file(file.path(), problem))
        }
        _ => Ok(()),
    }
}

/// Turns one column of tokens into `inputs` and `targets`, which share their bytes.
///
/// Row `i` of a shard begins at its token `i * seq_len`, so each token is a target once.
pub fn cut(table: Table, seq_len: usize, path: &Path) -> Result<Table> {
    if let Some(images) = table.columns.iter().find(|column| column.field.is_encoded) {
        let name = &images.field.name;
        let problem = format!("cuts tokens, but {name:?} holds encoded images; leave it out");
        return Err(Error::setting("seq_len", problem));
    }
    let is_tokens = |column: &&Stored| {
        let Field { dtype, shape, .. } = &column.field;
        shape.is_empty() && !dtype.is_float() && !dtype.is_complex() && *dtype != DType::Bool
    };
    let only = table.columns.first().filter(|_| table.columns.len() == 1).filter(is_tokens);
    let plain = |column: &&Stored| {
        column.segments.are_runs()
            && column.segments.runs().all(|run| run.stride_bytes == run.row_bytes)
    };
    let Some(column) = only.filter(plain) else {
        let held: Vec<_> =
            table.columns.iter().take(4).map(|column| column.field.to_string()).collect();
        let problem = format!(
            "holds {}, but `seq_len` cuts one flat little-endian array of integers; leave it out, or use `pad` for rows of varying length",
            held.join(", ")
        );
        return Err(Error::file(path, problem));
    };
    let runs = || column.segments.runs();
    if runs().count() > column.segments.blobs().len() {
        let problem = format!(
            "holds its tokens in several record batches, and `seq_len` would lose the end of each; {}",
            convert_advice(&[path.to_owned()], &[])
        );
        return Err(Error::file(path, problem));
    }
    let field = |name| Field::new(name, column.field.dtype, [seq_len]);
    if field("inputs").problem().is_some() {
        return Err(Error::setting(
            "seq_len",
            format!("is {seq_len}; it must be at least 1, and a row at most 1 GiB"),
        ));
    }
    let shifted = |(name, tokens): (&'static str, usize)| {
        let size = column.field.dtype.size();
        let rows_of = |run: &Run| -> Box<dyn Segment> {
            let rows = run.rows.saturating_sub(1) / seq_len as u64;
            Box::new(Run::dense(&run.blob, run.offset_bytes + tokens * size, rows, seq_len * size))
        };
        Stored { is_tokens: true, ..Stored::new(field(name), runs().map(rows_of).collect()) }
    };
    let columns = [("inputs", 0), ("targets", 1)].map(shifted);
    if columns[0].rows() == 0 {
        let most = runs().map(|run| run.rows).max().unwrap_or(0);
        let problem = format!(
            "has at most {most} tokens in a shard, but a row needs {}; lower `seq_len`",
            seq_len + 1
        );
        return Err(Error::file(path, problem));
    }
    Ok(Table { columns: columns.into(), skipped: Vec::new(), ..table })
}
