//! Arrow IPC files and streams, which include Feather.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use arrow_array::RecordBatchReader;
use arrow_ipc::Block;
use arrow_ipc::reader::{FileReader, StreamReader, read_footer_length};
use gpufeed::BoxError;

use super::leaf::Leaf;
use super::spool;
use crate::error::decoding;
use crate::progress::Meter;
use crate::read::input::Gauge;
use crate::write::Table;
use crate::{Error, Result};

const MAX_SCHEMA_BYTES: u64 = 64 << 20;

pub fn ipc_file(path: &Path, file: &Path, table: &mut Table, meter: &mut Meter) -> Result<()> {
    check_byte_order(path, file)?;
    let (opened, gauge) = Gauge::open(file)?;
    decoding(path, "Arrow", || check_footer(&opened))?;
    let read =
        |file, fields| decoding(path, "Arrow", || FileReader::try_new_buffered(file, fields));
    batches((path, file), opened, &gauge, read, table, meter).map(drop)
}

pub fn ipc_stream(path: &Path, file: &Path, table: &mut Table, meter: &mut Meter) -> Result<()> {
    check_byte_order(path, file)?;
    let (opened, gauge) = Gauge::open(file)?;
    let read =
        |file, fields| decoding(path, "Arrow", || StreamReader::try_new_buffered(file, fields));
    let mut reader = batches((path, file), opened, &gauge, read, table, meter)?;
    if reader.get_mut().fill_buf().map_err(Error::io(path))?.iter().any(|&byte| byte != 0) {
        let problem =
            "goes on after the end of its Arrow stream; save each stream to a file of its own";
        return Err(Error::file(path, problem));
    }
    Ok(())
}

/// `FileReader` allocates and clears whatever the footer claims, before it reads a byte.
pub fn check_footer(file: &File) -> Result<(), BoxError> {
    let mut tail = [0; 10];
    let end = file.metadata()?.len().checked_sub(10).ok_or("it has no footer")?;
    file.read_exact_at(&mut tail, end)?;
    let bytes = read_footer_length(tail)? as u64;
    let start = end.checked_sub(bytes).ok_or("its footer is longer than the file")?;
    let mut footer = vec![0; bytes as usize];
    file.read_exact_at(&mut footer, start)?;
    let footer = arrow_ipc::root_as_footer(&footer).map_err(|_| "its footer is garbled")?;
    let mut blocks = footer.recordBatches().into_iter().chain(footer.dictionaries()).flatten();
    let fits = |block: &Block| {
        let parts = [block.offset(), block.metaDataLength().into(), block.bodyLength()];
        parts.iter().try_fold(start, |left, &part| left.checked_sub(part as u64)).is_some()
    };
    if blocks.all(fits) { Ok(()) } else { Err("a batch lies past its end".into()) }
}

/// `StreamReader` does not look at the byte order, and would give wrong numbers.
fn check_byte_order(path: &Path, file: &Path) -> Result<()> {
    let mut file = BufReader::new(File::open(file).map_err(Error::io(path))?);
    let mut word = [0; 4];
    // The schema's length follows a file's magic and padding, and the continuation marker.
    for _ in 0..32 {
        file.read_exact(&mut word).map_err(|cause| Error::damaged(path, "Arrow", cause))?;
        if !matches!(&word, b"ARRO" | b"W1\0\0" | [0, 0, 0, 0] | [255, 255, 255, 255]) {
            break;
        }
    }
    let mut message = Vec::new();
    let bytes = u64::from(u32::from_le_bytes(word)).min(MAX_SCHEMA_BYTES);
    file.take(bytes).read_to_end(&mut message).map_err(Error::io(path))?;
    let schema = arrow_ipc::root_as_message(&message).ok().and_then(|m| m.header_as_schema());
    if schema.is_some_and(|schema| !schema.endianness().equals_to_target_endianness()) {
        return Err(Error::file(
            path,
            "is big-endian Arrow; read it with pyarrow.ipc, which swaps the bytes, and write it again",
        ));
    }
    Ok(())
}

/// `read` makes a reader of a file, for all of its fields or for some. Returns the one that was used up.
fn batches<R: RecordBatchReader>(
    (path, file): (&Path, &Path),
    opened: File,
    gauge: &Gauge,
    read: impl Fn(File, Option<Vec<usize>>) -> Result<R>,
    table: &mut Table,
    meter: &mut Meter,
) -> Result<R> {
    let mut reader = read(opened, None)?;
    let (leaves, images) = Leaf::begin(path, &reader.schema(), table)?;
    let again = |fields| read(File::open(file).map_err(Error::io(path))?, Some(fields));
    let dropped = spool::write((path, file), "Arrow", &images, again, table, meter)?;
    let mut rows = 0_u64;
    while let Some(batch) = decoding(path, "Arrow", || reader.next().transpose())? {
        let kept = spool::kept(&batch, rows, &dropped);
        leaves
            .iter()
            .try_for_each(|leaf| leaf.write(kept.column(leaf.root), rows, &dropped, table))?;
        rows = rows.saturating_add(batch.num_rows() as u64);
        gauge.report(meter)?;
    }
    table.end(rows.saturating_sub(dropped.count())).map(|()| reader)
}
