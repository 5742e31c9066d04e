//! IDX, the format of MNIST: two zeros, a type, a rank, the axes, and the data, all big-endian.

use super::arrays::{Array, ArrayLayout};
use super::format::Format;
use super::shards;
use crate::source::advice::damaged;
use crate::store::BlobReader;
use crate::{DType, Result};

const MAX_HEADER_BYTES: usize = 4 + 4 * 32;

pub const FORMAT: Format = Format {
    reader: Some(|files, request| {
        shards::table(files, request, &|file| Ok(vec![array(file, request.name)?]))
    }),
    ..Format::named("an IDX file")
};

/// Returns the layout that a header describes, and the file size that it implies.
fn header(bytes: &[u8]) -> Option<(ArrayLayout, usize)> {
    let [0, 0, code, rank @ 1..=32, rest @ ..] = bytes else { return None };
    let dtype = match code {
        0x08 => DType::U8,
        0x09 => DType::I8,
        0x0b => DType::I16,
        0x0c => DType::I32,
        0x0d => DType::F32,
        0x0e => DType::F64,
        _ => return None,
    };
    let axes = rest.as_chunks().0.get(..usize::from(*rank))?;
    let shape: Vec<_> = axes.iter().map(|&axis| u32::from_be_bytes(axis) as usize).collect();
    let offset_bytes = 4 + 4 * shape.len();
    let data_bytes = shape.iter().fold(dtype.size(), |all, &axis| all.saturating_mul(axis));
    let layout = ArrayLayout { big_endian: true, ..ArrayLayout::plain(dtype, shape, offset_bytes) };
    Some((layout, data_bytes.saturating_add(offset_bytes)))
}

/// The size of a file that begins with this IDX header, if it is one.
pub fn promised_bytes(bytes: &[u8]) -> Option<usize> {
    header(bytes).map(|(_, size)| size)
}

fn array(reader: &BlobReader, name: &str) -> Result<Array> {
    let (file, present) = (reader.blob(), reader.blob().len());
    match header(&reader.bytes(0..MAX_HEADER_BYTES)?) {
        Some((layout, size)) if size == present => Ok(layout.array(name, file)),
        other => {
            let promised = other.map_or(0, |(_, size)| size);
            Err(damaged(
                &**file,
                format_args!(
                    "its IDX header promises {promised} bytes but it has {present} (for raw numbers, give `dtype`)"
                ),
            ))
        }
    }
}
