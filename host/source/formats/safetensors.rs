//! The safetensors format.

use std::sync::Arc;

use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::arrays::{Array, ArrayLayout};
use super::{Request, shards};
use crate::source::Table;
use crate::source::advice::{damaged, long_metadata};
use crate::store::{Blob, BlobReader};
use crate::{DType, Result};

/// The format's own limit.
const MAX_HEADER_BYTES: usize = 100_000_000;

/// The header, and where the data begins.
fn header(reader: &BlobReader) -> Result<(Metadata, usize)> {
    let file = &**reader.blob();
    let stated = reader.bytes(0..8)?.try_into().map_or(usize::MAX, usize::from_le_bytes);
    if stated > file.len().saturating_sub(8) {
        return Err(damaged(file, format_args!("it cannot have a header of {stated} bytes")));
    } else if stated > MAX_HEADER_BYTES {
        return Err(long_metadata(file, stated, MAX_HEADER_BYTES));
    }
    let metadata: Metadata = serde_json::from_slice(&reader.bytes(8..8 + stated)?)
        .map_err(|cause| damaged(file, cause))?;
    let (promised, present) = (metadata.data_len(), file.len() - 8 - stated);
    if promised != present {
        let what =
            format_args!("its header promises {promised} bytes of data but it has {present}");
        return Err(damaged(file, what));
    }
    Ok((metadata, 8 + stated))
}

pub fn open(files: &[Arc<dyn Blob>], request: &Request) -> Result<Table> {
    shards::table(files, request, &arrays)
}

fn arrays(reader: &BlobReader) -> Result<Vec<Array>> {
    let (metadata, data_at) = header(reader)?;
    // The file does not keep the order in which the tensors were saved, so they go by name.
    let mut tensors = Vec::from_iter(metadata.tensors());
    tensors.sort_by(|(a, _), (b, _)| natord::compare(a, b).then_with(|| a.cmp(b)));
    let arrays = tensors.iter().map(|(name, info)| {
        let dtype = match info.dtype {
            Dtype::BOOL => DType::Bool,
            Dtype::U8 => DType::U8,
            Dtype::I8 => DType::I8,
            Dtype::U16 => DType::U16,
            Dtype::I16 => DType::I16,
            Dtype::U32 => DType::U32,
            Dtype::I32 => DType::I32,
            Dtype::U64 => DType::U64,
            Dtype::I64 => DType::I64,
            Dtype::F16 => DType::F16,
            Dtype::BF16 => DType::Bf16,
            Dtype::F32 => DType::F32,
            Dtype::F64 => DType::F64,
            Dtype::C64 => DType::Complex64,
            other => {
                return Array::unusable(
                    name,
                    format!(
                        "holds {other}, which is not read; save it as bfloat16, or viewed as uint8"
                    ),
                );
            }
        };
        ArrayLayout::plain(dtype, info.shape.clone(), data_at + info.data_offsets.0)
            .array(name, reader.blob())
    });
    Ok(arrays.collect())
}
