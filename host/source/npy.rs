//! NumPy's .npy format.

use std::sync::Arc;

use npyz::{Endianness, NpyHeader, TypeChar, TypeStr};

use super::{Backing, MappedFile, Run};
use crate::{DType, Error, Field, Result};

const MAGIC: &[u8] = b"\x93NUMPY";
const PICKLED: &str = "holds pickled Python objects, which are never loaded because they can run \
    code; save a numeric array, such as np.stack(array).astype(\"float32\")";
const MAX_HEADER_BYTES: usize = 1 << 20;

/// Describes the file's array as the column `name`, with a row for each index of its first axis.
pub fn column(name: &str, file: MappedFile) -> Result<(Field, Run)> {
    let refuse = |problem: String| Error::file(file.path(), problem);
    let (header, offset_bytes) = header(file.bytes()).map_err(refuse)?;
    let dtype = dtype(&header).map_err(refuse)?;
    let Some((&rows, shape)) = header.shape().split_first() else {
        return Err(refuse("holds a single number, with no axis to count rows along; save an array of at least one dimension".into()));
    };
    if header.order() == npyz::Order::Fortran
        && header.shape().iter().filter(|&&axis| axis > 1).count() > 1
    {
        return Err(refuse("is in Fortran order, so its rows are not contiguous; save np.ascontiguousarray(array) instead".into()));
    }
    let field =
        Field::new(name, dtype, shape.iter().map(|&axis| axis as usize).collect::<Vec<_>>());
    if let Some(problem) = field.problem() {
        return Err(refuse(problem));
    }

    let stride_bytes = field.row_bytes();
    let (promised, present) =
        (u128::from(rows) * stride_bytes as u128, file.bytes().len() - offset_bytes);
    if promised > present as u128 {
        return Err(refuse(format!(
            "is truncated: the header promises {promised} bytes of data but {present} are present; write or copy the file again"
        )));
    }
    if file.bytes()[offset_bytes + promised as usize..].starts_with(MAGIC) {
        return Err(refuse("holds several arrays, saved one after another; save each to a file of its own, and open those as shards".into()));
    }
    Ok((field, Run { backing: Backing::File(Arc::new(file)), offset_bytes, rows, stride_bytes }))
}

/// The header, and where the data begins.
fn header(bytes: &[u8]) -> Result<(NpyHeader, usize), String> {
    let truncated = || {
        format!(
            "is truncated: it ends inside the header, after {} bytes; write or copy the file again",
            bytes.len()
        )
    };
    let end = match *bytes
        .strip_prefix(MAGIC)
        .ok_or_else(|| if MAGIC.starts_with(bytes) { truncated() } else { not_npy(bytes) })?
    {
        [1, _, a, b, ..] => 10 + usize::from(u16::from_le_bytes([a, b])),
        [_, _, a, b, c, d, ..] => 12 + u32::from_le_bytes([a, b, c, d]) as usize,
        _ => return Err(truncated()),
    };
    if end > MAX_HEADER_BYTES {
        return Err(format!(
            "has a header of {end} bytes, over the limit of {MAX_HEADER_BYTES}; it is probably damaged, so save it again"
        ));
    }
    let text = bytes.get(..end).ok_or_else(truncated)?;
    // npyz multiplies the axes unchecked, which panics in a debug build.
    let parsed = std::panic::catch_unwind(|| NpyHeader::from_reader(text))
        .unwrap_or_else(|_| Err(std::io::Error::other("the shape overflows")));
    match parsed {
        Ok(header) => Ok((header, end)),
        // Old NumPy gave objects a size, as in '|O8', which npyz does not parse.
        Err(_) if text.windows(3).any(|word| word == b"'|O") => Err(PICKLED.into()),
        Err(cause) => {
            let cause = cause.to_string();
            Err(format!(
                "has a damaged header ({}); save it again with np.save",
                cause.lines().next().unwrap_or_default()
            ))
        }
    }
}

fn not_npy(bytes: &[u8]) -> String {
    let what = match bytes {
        [0x80, 2..=5, ..] => "is a pickle, which is never loaded because it can run code",
        [b'P', b'K', 3, 4, ..] => "is a zip archive, as np.savez and torch.save write",
        [0x1f, 0x8b, ..] => "is compressed with gzip",
        _ if bytes.starts_with(b"version https://git-lfs") => {
            return "is a Git LFS pointer; fetch the data with `git lfs pull`".into();
        }
        _ => "does not begin as a .npy file does",
    };
    format!("{what}; save each array with np.save")
}

fn dtype(header: &NpyHeader) -> Result<DType, String> {
    if header.uses_pickled_array() {
        return Err(PICKLED.into());
    }
    let npyz::DType::Plain(plain) = header.dtype() else {
        return Err("holds a structured array; save each field to a file of its own".into());
    };
    let dtype = scalar(&plain).ok_or_else(|| format!("holds elements of type '{plain}', which GPUs do not compute with; convert them with astype"))?;
    if plain.endianness() == Endianness::Big && dtype.size() > 1 {
        return Err(format!("is big-endian ('{plain}'); save array.astype(\"{dtype}\") instead"));
    }
    Ok(dtype)
}

fn scalar(plain: &TypeStr) -> Option<DType> {
    Some(match (plain.type_char(), plain.size_field()) {
        (TypeChar::Bool, 1) => DType::Bool,
        (TypeChar::Uint, 1) => DType::U8,
        (TypeChar::Uint, 2) => DType::U16,
        (TypeChar::Uint, 4) => DType::U32,
        (TypeChar::Uint, 8) => DType::U64,
        (TypeChar::Int, 1) => DType::I8,
        (TypeChar::Int, 2) => DType::I16,
        (TypeChar::Int, 4) => DType::I32,
        (TypeChar::Int, 8) => DType::I64,
        (TypeChar::Float, 2) => DType::F16,
        (TypeChar::Float, 4) => DType::F32,
        (TypeChar::Float, 8) => DType::F64,
        (TypeChar::Complex, 8) => DType::Complex64,
        (TypeChar::Complex, 16) => DType::Complex128,
        _ => return None,
    })
}
