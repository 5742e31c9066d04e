//! A column of any real type, on either device, as plain numbers.

use std::borrow::Cow;

use bytemuck::pod_read_unaligned as read;

use crate::{Column, DType, Result, bf16, f16};

pub struct Numbers<'a> {
    bytes: Cow<'a, [u8]>,
    dtype: DType,
    pub row_len: usize,
}

impl<'a> Numbers<'a> {
    pub fn new(column: &'a Column) -> Result<Self> {
        let bytes =
            column.as_bytes().map(Cow::from).or_else(|_| column.to_bytes().map(Cow::from))?;
        Ok(Self { bytes, dtype: column.dtype(), row_len: column.field().row_len() })
    }

    pub fn get(&self, row: usize, element: usize) -> f64 {
        let size = self.dtype.size();
        let bytes = &self.bytes[(row * self.row_len + element) * size..][..size];
        match self.dtype {
            DType::Bool => f64::from(bytes[0] != 0),
            DType::U8 => bytes[0].into(),
            DType::I8 => read::<i8>(bytes).into(),
            DType::U16 => read::<u16>(bytes).into(),
            DType::I16 => read::<i16>(bytes).into(),
            DType::U32 => read::<u32>(bytes).into(),
            DType::I32 => read::<i32>(bytes).into(),
            DType::U64 => read::<u64>(bytes) as f64,
            DType::I64 => read::<i64>(bytes) as f64,
            DType::F16 => read::<f16>(bytes).into(),
            DType::Bf16 => read::<bf16>(bytes).into(),
            DType::F32 => read::<f32>(bytes).into(),
            DType::F64 => read(bytes),
            other => unreachable!("{other} is not drawn"),
        }
    }
}
