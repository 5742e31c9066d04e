//! A column of any real type, on either device, as plain numbers.

use std::borrow::Cow;

use crate::source::Number;
use crate::{Column, DType, Result};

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
        match Number::read(self.dtype, bytes) {
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        }
    }
}
