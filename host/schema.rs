//! Element types, and the description of a column.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::{plain, size, words};
use crate::{Error, Result};

/// The largest row of one column, stored or delivered.
const MAX_ROW_BYTES: usize = 1 << 30;

/// The type of a column's elements, little-endian. The names are NumPy's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DType {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    Bf16,
    F32,
    F64,
    Complex64,
    Complex128,
}

words!(DType, "dtype":
    Bool = "bool", U8 = "uint8", I8 = "int8", U16 = "uint16", I16 = "int16", U32 = "uint32",
    I32 = "int32", U64 = "uint64", I64 = "int64", F16 = "float16", Bf16 = "bfloat16",
    F32 = "float32", F64 = "float64", Complex64 = "complex64", Complex128 = "complex128",
);

impl DType {
    /// The bytes of one element.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::Complex64 => 8,
            Self::Complex128 => 16,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Booleans do not count as integers.
    pub(crate) fn is_integer(self) -> bool {
        !self.is_float() && !self.is_complex() && self != Self::Bool
    }

    /// Whether `f32` would round some of its values.
    pub(crate) fn is_wide(self) -> bool {
        self.size() > 2 && self != Self::F32
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Self::Complex64 | Self::Complex128)
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }
}

/// A Rust type that a column can be read as. A `bool` column is read as `u8`.
pub trait Scalar: sealed::Sealed + bytemuck::Pod + Send + Sync {
    /// The column type that it stands for.
    const DTYPE: DType;
}

mod sealed {
    /// Unsafe code relies on a scalar having the size of its `DTYPE`.
    pub trait Sealed {}
}

macro_rules! scalars {
    ($($type:ty = $dtype:ident),*) => {$(
        impl sealed::Sealed for $type {}

        impl Scalar for $type {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

scalars!(
    u8 = U8,
    i8 = I8,
    u16 = U16,
    i16 = I16,
    u32 = U32,
    i32 = I32,
    u64 = U64,
    i64 = I64,
    half::f16 = F16,
    half::bf16 = Bf16,
    f32 = F32,
    f64 = F64,
    [f32; 2] = Complex64,
    [f64; 2] = Complex128
);

/// A column's name, and the type and shape of one of its rows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// The name.
    pub name: String,
    /// The type of the elements.
    pub dtype: DType,
    /// The shape of one row; empty for a single number.
    pub shape: Vec<usize>,
    /// Whether each row is an encoded image, of any size. Its type is then `uint8`, and its shape is
    /// empty. A loader decodes it to height, width and three channels.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_encoded: bool,
    /// Whether each row is a list of any length. The shape is then that of one item of the list.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ragged: bool,
}

impl Field {
    /// Describes a column whose rows have this type and shape.
    pub fn new(name: impl Into<String>, dtype: DType, shape: impl Into<Vec<usize>>) -> Self {
        Self { name: name.into(), dtype, shape: shape.into(), is_encoded: false, is_ragged: false }
    }

    /// Describes a column whose rows are lists of items with this type and shape.
    pub fn ragged(name: impl Into<String>, dtype: DType, shape: impl Into<Vec<usize>>) -> Self {
        Self { is_ragged: true, ..Self::new(name, dtype, shape) }
    }

    pub(crate) fn encoded(name: impl Into<String>) -> Self {
        Self { is_encoded: true, ..Self::new(name, DType::U8, []) }
    }

    /// The elements of one row.
    pub fn row_len(&self) -> usize {
        self.shape.iter().fold(1, |len, &axis| len.saturating_mul(axis))
    }

    /// The bytes of one row.
    pub fn row_bytes(&self) -> usize {
        self.row_len().saturating_mul(self.dtype.size())
    }

    /// Why rows like these cannot be loaded, if they cannot.
    pub(crate) fn problem(&self) -> Option<String> {
        match self.row_bytes() {
            0 => Some(format!("rows of {self} hold nothing; leave the column out")),
            1..=MAX_ROW_BYTES => None,
            _ => Some(format!(
                "a row of {self} is over the limit of {}; make the first axis the one that counts rows",
                size(MAX_ROW_BYTES as u64)
            )),
        }
    }

    /// Why a ragged column cannot be loaded whose longest row has so many of these items, if it cannot.
    pub(crate) fn problem_with_longest(&self, items: u64) -> Option<String> {
        self.problem().or_else(|| {
            (items.saturating_mul(self.row_bytes() as u64) > MAX_ROW_BYTES as u64).then(|| {
                format!(
                    "a row of {self} has {items} items, which is over the limit of {}; split it into several",
                    size(MAX_ROW_BYTES as u64)
                )
            })
        })
    }

    /// Checks that the column can be read as `T`.
    pub(crate) fn expect<T: Scalar>(&self) -> Result<()> {
        let as_bytes = (self.dtype, T::DTYPE) == (DType::Bool, DType::U8);
        if size_of::<T>() == self.dtype.size() && (self.dtype == T::DTYPE || as_bytes) {
            return Ok(());
        }
        Err(Error::Data(format!(
            "column {:?} holds {}, not {}; ask for that type, or add a cast to the loader",
            self.name,
            self.dtype,
            T::DTYPE
        )))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_encoded {
            return write!(f, "{}: encoded image", plain(&self.name));
        }
        let list = if self.is_ragged { "list of " } else { "" };
        write!(f, "{}: {list}{}", plain(&self.name), self.dtype)?;
        if self.shape.is_empty() { Ok(()) } else { write!(f, "{:?}", self.shape) }
    }
}

/// The error for a name that none of `fields` has.
pub(crate) fn no_such_column<'a>(name: &str, fields: impl Iterator<Item = &'a Field>) -> Error {
    const SHOWN: usize = 20;
    let mut names: Vec<_> =
        fields.take(SHOWN + 1).map(|field| format!("{:?}", field.name)).collect();
    if let Some(extra) = names.get_mut(SHOWN) {
        *extra = "and more".to_owned();
    }
    Error::Data(format!("there is no column {name:?}; the columns are {}", names.join(", ")))
}

/// The index of `axis` among `axes` axes. A negative one counts from the end.
pub(crate) fn axis_index(axis: isize, axes: usize) -> Option<usize> {
    let index = if axis < 0 { axes.checked_add_signed(axis)? } else { axis as usize };
    (index < axes).then_some(index)
}
