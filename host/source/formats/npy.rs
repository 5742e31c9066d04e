//! NumPy's .npy format.

use std::ops::Range;

use npyz::{Endianness, TypeChar, TypeStr};

use super::arrays::{Array, ArrayLayout};
use super::format::Format;
use super::npy_text::{MAGIC, PICKLED, header, header_text};
use super::shards;
use crate::store::BlobReader;
use crate::{DType, Error, Result};

const USUAL_HEADER_BYTES: usize = 512;

pub const FORMAT: Format = Format {
    column_ending: Some("npy"),
    reader: Some(|files, request| {
        shards::table(files, request, &|file| arrays(file, 0..file.blob().len(), request.name, ""))
    }),
    ..Format::named("a .npy file")
};

/// The array in these bytes of a file as the column `name`, or a column for each of its fields,
/// whose name follows `prefix`.
pub fn arrays(
    reader: &BlobReader,
    within: Range<usize>,
    name: &str,
    prefix: &str,
) -> Result<Vec<Array>> {
    let array = |(name, layout): NamedLayout| match layout {
        Ok(layout) => layout.array(&name, reader.blob()),
        Err(problem) => Array::unusable(&name, problem),
    };
    Ok(layouts(reader, within, name, prefix)?.into_iter().map(array).collect())
}

/// A column's name, and how it lies or why it cannot be loaded.
type NamedLayout = (String, Result<ArrayLayout, String>);

/// As `arrays`, before any axis is taken to count rows.
pub fn layouts(
    reader: &BlobReader,
    within: Range<usize>,
    name: &str,
    prefix: &str,
) -> Result<Vec<NamedLayout>> {
    let file = reader.blob();
    let refuse = |problem: String| Error::file(file.path(), problem);
    let read =
        |at: usize, len| reader.bytes(within.start + at..within.end.min(within.start + at + len));
    let mut head = read(0, USUAL_HEADER_BYTES)?;
    if let Ok(text) = header_text(&head)
        && text.end > head.len()
    {
        head = read(0, text.end)?;
    }
    let (header, header_bytes) = match header(&head) {
        Ok((header, end)) if !header.uses_pickled_array() => (header, end),
        Err(problem) if problem != PICKLED => return Err(refuse(problem)),
        _ => return Ok(vec![(name.into(), Err(PICKLED.into()))]),
    };
    let (dtype, shape) = (header.dtype(), header.shape());
    let item_bytes = dtype.num_bytes().unwrap_or(usize::MAX);
    let promised = shape.iter().fold(item_bytes as u64, |all, &axis| all.saturating_mul(axis));
    let present = within.len() - header_bytes;
    if promised > present as u64 {
        return Err(refuse(format!(
            "is truncated: the header promises {promised} bytes of data but {present} are present; write or copy the file again"
        )));
    }
    if read(header_bytes + promised as usize, MAGIC.len())? == MAGIC {
        return Err(refuse("holds several arrays, saved one after another; save each to a file of its own, and open those as shards".into()));
    }

    let mut leaves = Vec::new();
    flatten(&dtype, None, 0, &mut leaves);
    let array = |Leaf { path, offset_bytes, dtype }| {
        let name = path.map_or(name.to_owned(), |path| format!("{prefix}{path}"));
        let (mut item_shape, mut dtype) = (Vec::new(), dtype);
        while let npyz::DType::Array(len, inner) = dtype {
            item_shape.push(*len as usize);
            dtype = inner;
        }
        let npyz::DType::Plain(plain) = dtype else {
            let problem = "holds arrays of structures; save each of their fields as an array";
            return (name, Err(problem.into()));
        };
        let Some(dtype) = scalar(plain) else {
            let problem = format!(
                "holds elements of type '{plain}', which GPUs do not compute with; convert them with astype, or strings to codes with np.unique(array, return_inverse=True)"
            );
            return (name, Err(problem));
        };
        let layout = ArrayLayout {
            offset_bytes: within.start + header_bytes + offset_bytes,
            big_endian: plain.endianness() == Endianness::Big,
            fortran: header.order() == npyz::Order::Fortran,
            item_shape,
            item_bytes,
            ..ArrayLayout::plain(dtype, shape.iter().map(|&axis| axis as usize).collect(), 0)
        };
        (name, Ok(layout))
    };
    Ok(leaves.into_iter().map(array).collect())
}

/// A field of a structure that is no structure itself.
struct Leaf<'a> {
    /// The names that lead to it, with dots between them.
    path: Option<String>,
    offset_bytes: usize,
    dtype: &'a npyz::DType,
}

fn flatten<'a>(
    dtype: &'a npyz::DType,
    path: Option<String>,
    mut offset_bytes: usize,
    leaves: &mut Vec<Leaf<'a>>,
) {
    let npyz::DType::Record(fields) = dtype else {
        return leaves.push(Leaf { path, offset_bytes, dtype });
    };
    for npyz::Field { name, dtype } in fields {
        // Padding has no name.
        if !name.is_empty() {
            let path = path.as_ref().map_or(name.clone(), |path| format!("{path}.{name}"));
            flatten(dtype, Some(path), offset_bytes, leaves);
        }
        offset_bytes = offset_bytes.saturating_add(dtype.num_bytes().unwrap_or(0)).min(1 << 60);
    }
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
