//! The safetensors format.

use std::sync::Arc;

use safetensors::{Dtype, SafeTensors};

use super::arrays::{Array, Layout};
use super::damaged;
use crate::source::MappedFile;
use crate::{DType, Result};

pub fn arrays(file: &Arc<MappedFile>) -> Result<Vec<Array>> {
    let (header_bytes, metadata) =
        SafeTensors::read_metadata(file.bytes()).map_err(|cause| damaged(file, cause))?;
    // The file keeps no order of the user's.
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
        Layout::plain(dtype, info.shape.clone(), 8 + header_bytes + info.data_offsets.0)
            .array(name, file)
    });
    Ok(arrays.collect())
}
