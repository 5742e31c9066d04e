//! Megatron's token files: an .idx that says where each sequence lies in the .bin beside it.

mod documents;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use documents::HEADER_BYTES;

use super::format::Format;
use super::{Request, tokens};
use crate::source::advice::{damaged, varying};
use crate::source::decode::{Bounds, Cells, Lists, Number, Padded};
use crate::source::{Heeded, Run, Segment, Segments, Stored, Table};
use crate::store::{Blob, BlobReader, Input, Places, overlapped};
use crate::{DType, Error, Field, Result};

pub const MAGIC: &[u8; 9] = b"MMIDIDX\0\0";

pub const FORMAT: Format = Format {
    sign: Some(|head| head.starts_with(MAGIC)),
    reader: Some(open),
    heeded: Heeded::GAPS,
    ..Format::named("a Megatron index")
};

/// Puts its index in the place of each .bin that has one, and of the prefix that the two share.
pub fn indexes_for(paths: &[PathBuf], places: &Places) -> Result<Vec<PathBuf>> {
    let is_index = |path: &Path| {
        if places.file_len(path)?.unwrap_or(0) == 0 {
            return Ok(false);
        }
        match places.open(path).and_then(|it| BlobReader::new(&it)?.bytes(0..MAGIC.len())) {
            Err(error) if places.is_remote(path) => Err(error),
            magic => Ok(magic.is_ok_and(|magic| magic == MAGIC)),
        }
    };
    let listed: HashSet<_> = paths.iter().collect();
    let resolve = |path: &Path| {
        let index = match path.extension() {
            Some(ending) if ending == "bin" => path.with_extension("idx"),
            _ if !places.exists(path)? => path.with_added_extension("idx"),
            _ => return Ok(Some(path.to_owned())),
        };
        Ok(match is_index(&index)? {
            true => Some(index).filter(|index| !listed.contains(index)),
            false => Some(path.to_owned()),
        })
    };
    Ok(places.each(paths, resolve)?.into_iter().flatten().collect())
}

fn shard(index: &Arc<dyn Blob>, request: &Request) -> Result<(Lists, Cells)> {
    let header = BlobReader::new(index)?.bytes(0..HEADER_BYTES)?;
    if header.len() < HEADER_BYTES {
        return Err(damaged(&**index, "it ends inside the header"));
    }
    let number = |at: usize| bytemuck::pod_read_unaligned::<u64>(&header[at..at + 8]);
    let dtype = match (number(9), header[17]) {
        (1, 1) => DType::U8,
        (1, 2) => DType::I8,
        (1, 3) => DType::I16,
        (1, 4) => DType::I32,
        (1, 5) => DType::I64,
        (1, 8) => DType::U16,
        // Forks disagree about the codes of the float types.
        (version, code) => {
            let problem = format!(
                "is a Megatron index of version {version} with type code {code}; only version 1 with integer tokens is read, so preprocess the text again"
            );
            return Err(Error::file(index.path(), problem));
        }
    };
    tokens::check_dtype(&**index, dtype, request)?;
    let rows = number(18);
    if rows > ((index.len() - HEADER_BYTES) / 12) as u64 {
        return Err(damaged(&**index, format_args!("it is too short for its {rows} sequences")));
    }
    let lengths = Cells::new(index, HEADER_BYTES, rows, DType::I32);
    let starts = Cells::new(index, HEADER_BYTES + 4 * rows as usize, rows, DType::I64);

    let data = request.options.places.open(&index.path().with_extension("bin"))?;
    let (mut start, mut length, item_bytes) = ([0], [0], dtype.size() as i64);
    if let Some(last) = rows.checked_sub(1) {
        let input = &mut Input::opening([index]);
        starts.read_integers(last, &mut start, input)?;
        lengths.read_integers(last, &mut length, input)?;
    }
    let promised = start[0].saturating_add(length[0] * item_bytes);
    if promised != data.len() as i64 {
        explain_length(&lengths, &*data, promised, item_bytes, request)?;
    }
    let present = data.len();
    // Rows are located far ahead of their reads, which must not wait for a request.
    let input = &mut Input::opening([index]);
    let (starts, lengths) = match request.options.seq_len {
        None => (starts.at_hand(input)?, lengths.at_hand(input)?),
        Some(_) => (starts, lengths),
    };
    let values = Cells::new(&data, 0, (present / dtype.size()) as u64, dtype);
    let bounds = Bounds::Pointers { starts, lengths, item_bytes };
    Ok((
        Lists {
            file: Arc::clone(index),
            first_row: Some(0),
            rows,
            bounds,
            present: None,
            items: 0..values.count(),
        },
        values,
    ))
}

/// The least, the greatest and the sum of the sequences' lengths, in long reads.
fn tally(lengths: &Cells) -> Result<(u64, u64, u64)> {
    let (mut least, mut most, mut sum) = (u64::MAX, 0, 0_u64);
    let input = &mut Input::opening([&lengths.blob]);
    let mut all = vec![0_u32; (input.room() / 4).min(lengths.count() as usize).max(1)];
    for first in (0..lengths.count()).step_by(all.len()) {
        let count = all.len().min((lengths.count() - first) as usize);
        lengths.read(first, bytemuck::cast_slice_mut(&mut all[..count]), input)?;
        for length in all[..count].iter().map(|&length| u64::from(length)) {
            (least, most, sum) = (least.min(length), most.max(length), sum.saturating_add(length));
        }
    }
    Ok((least, most, sum))
}

/// Blames the right file when the last sequence does not end where the tokens do. If the lengths add
/// up, only the offsets are wrong, and a stream of tokens does not use those.
fn explain_length(
    lengths: &Cells,
    data: &dyn Blob,
    promised: i64,
    item_bytes: i64,
    request: &Request,
) -> Result<()> {
    let (index, present) = (lengths.blob.path(), data.len());
    if tally(lengths)?.2.saturating_mul(item_bytes as u64) != present as u64 {
        let index = index.display();
        return Err(damaged(
            data,
            format_args!("{index} promises {promised} bytes but it has {present}"),
        ));
    }
    if request.options.seq_len.is_some() {
        return Ok(());
    }
    let cause = match promised as u32 == present as u32 {
        true => "overflowed 32-bit integers when it was written",
        false => "are damaged",
    };
    let problem = format!(
        "has offsets that {cause}: they end at byte {promised}, where its lengths and {} have {present}; give `seq_len`, which does not use them, or write the index again with a current Megatron",
        data.path().display()
    );
    Err(Error::file(index, problem))
}

/// With `seq_len` the column is the stream of tokens, and with `ragged` it has a row for each document.
/// Otherwise it has one for each sequence.
fn open(indexes: &[Arc<dyn Blob>], request: &Request) -> Result<Table> {
    let options = request.options;
    // The files name no column, so a single name in `ragged` can only be meant for this one.
    let name = match options.ragged_set.first() {
        _ if request.is_named => request.name,
        Some(only) if options.ragged_set.len() == 1 => only,
        _ => "tokens",
    };
    let is_remote = indexes.iter().any(|index| index.remote().is_some());
    let shards = overlapped(is_remote, indexes, |index| shard(index, request))?;
    let (first, dtype) = (indexes[0].path(), shards[0].1.dtype);
    if let Some((lists, values)) = shards.iter().find(|(_, values)| values.dtype != dtype) {
        let problem = format!(
            "holds {} tokens, but {} holds {dtype}; shards must have one type",
            values.dtype,
            first.display()
        );
        return Err(Error::file(lists.file.path(), problem));
    }
    let mut table = Table::default();
    if options.seq_len.is_some() {
        let stream = |(_, values): (_, Cells)| -> Box<dyn Segment> {
            Box::new(Run::dense(&values.blob, 0, values.count(), dtype.size()))
        };
        table.columns.push(Stored::new(
            Field::new(name, dtype, []),
            shards.into_iter().map(stream).collect(),
        ));
        return Ok(table);
    }

    if options.is_ragged(name) {
        let field = Field::ragged(name, dtype, []);
        let parts = overlapped(is_remote, &shards, |(lists, values)| {
            documents::of(lists.clone(), values.clone(), &field)
        })?;
        table.columns.push(Stored::new(field, parts));
        return Ok(table);
    }

    let pad = options.pad_of(name, true);
    let (mut least, mut most) = (u64::MAX, 0);
    let unpadded = if pad.is_none() { &shards[..] } else { &[] };
    let tally_of = |(lists, _): &(Lists, _)| match &lists.bounds {
        Bounds::Pointers { lengths, .. } => tally(lengths),
        _ => unreachable!("a Megatron index has pointers"),
    };
    for (shortest, longest, _) in overlapped(is_remote, unpadded, tally_of)? {
        (least, most) = (least.min(shortest), most.max(longest));
    }
    if least < most {
        table.skip(
            name,
            first,
            format!(
                "{}, or give `seq_len` to cut the stream of tokens into inputs and targets",
                varying(least, most)
            ),
        );
        return Ok(table);
    }
    let length = pad.map_or(most, |pad| pad as u64);
    let fill = options.fill_of(name, dtype)?.unwrap_or(Number::ZERO);
    let padded = |(lists, values)| -> Box<dyn Segment> {
        Box::new(Padded { lists, values, item_len: 1, length, fill })
    };
    let parts = shards.iter().cloned().map(padded).collect();
    table.columns.push(Stored::new(Field::new(name, dtype, [length as usize]), parts));
    if pad.is_some() {
        let parts = shards.iter().map(|(lists, _)| Box::new(lists.clone()) as _).collect();
        table.columns.push(Stored::lengths(name, &Segments::new(parts), 0));
    }
    Ok(table)
}
