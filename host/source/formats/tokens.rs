//! Raw numbers, llm.c's token files, and cutting tokens into rows.

use std::path::Path;

use super::Request;
use super::arrays::{Array, ArrayLayout};
use crate::source::advice::{convert_advice, damaged};
use crate::source::{Run, Segment, Stored, Table};
use crate::store::{Blob, BlobReader};
use crate::{DType, Error, Field, Result};

/// The magic number, the version and the token type of GPT-2's files, and of Llama 3's.
const LLM_C: [(u32, u32, DType); 2] = [(20_240_520, 1, DType::U16), (20_240_801, 7, DType::U32)];
const LLM_C_HEADER_BYTES: usize = 1024;

/// A file with no header.
pub fn raw(reader: &BlobReader, dtype: DType, request: &Request) -> Result<Array> {
    let file = reader.blob();
    let field = Field::new(request.name, dtype, request.options.shape.clone().unwrap_or_default());
    if let Some(problem) = field.problem() {
        return Err(Error::setting("shape", problem));
    }
    let (bytes, row_bytes) = (file.len(), field.row_bytes());
    if !bytes.is_multiple_of(row_bytes) {
        let problem = format!(
            "has {bytes} bytes, which is not a whole number of rows of {field} ({row_bytes} bytes each); check `dtype` and `shape`, and that the file is complete"
        );
        return Err(Error::file(file.path(), problem));
    }
    let shape = [&[bytes / row_bytes], &field.shape[..]].concat();
    Ok(ArrayLayout::plain(dtype, shape, 0).array(request.name, file))
}

fn word(bytes: &[u8], index: usize) -> Option<u32> {
    bytes.as_chunks().0.get(index).copied().map(u32::from_le_bytes)
}

pub fn is_llm_c(bytes: &[u8]) -> bool {
    LLM_C.iter().any(|&(magic, ..)| word(bytes, 0) == Some(magic))
}

pub fn llm_c(reader: &BlobReader, request: &Request) -> Result<Array> {
    let (file, bytes) = (reader.blob(), &reader.bytes(0..LLM_C_HEADER_BYTES)?);
    let known = |&&(magic, version, _): &&_| {
        [word(bytes, 0), word(bytes, 1)] == [Some(magic), Some(version)]
    };
    let Some((&(.., dtype), count)) = LLM_C.iter().find(known).zip(word(bytes, 2)) else {
        return Err(Error::file(
            file.path(),
            "has an llm.c header of a version that is not known; write it again with llm.c's write_datafile",
        ));
    };
    check_dtype(&**file, dtype, request)?;
    let promised = LLM_C_HEADER_BYTES + count as usize * dtype.size();
    if promised != file.len() {
        return Err(damaged(
            &**file,
            format_args!(
                "its header promises {count} tokens in {promised} bytes, but it has {}",
                file.len()
            ),
        ));
    }
    Ok(ArrayLayout::plain(dtype, vec![count as usize], LLM_C_HEADER_BYTES)
        .array(request.name, file))
}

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
