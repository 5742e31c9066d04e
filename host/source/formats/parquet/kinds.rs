//! What the innermost values of a Parquet column stand for.

use std::fmt;

use arrow_schema::{DataType, TimeUnit};

use crate::DType;

pub const NANOSECONDS_A_DAY: i64 = 86_400_000_000_000;
const MILLISECONDS_A_DAY: i64 = 86_400_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LeafKind {
    /// The type that a writer gives to a column in which it saw no value.
    Null,
    Number(DType),
    /// An integer of which a day has `per_day`. `what` is a plural, such as "dates".
    Time {
        what: &'static str,
        dtype: DType,
        per_day: i64,
    },
    /// A decimal with this many digits after the point.
    Decimal(i8),
    FixedBytes(usize),
    Text,
    /// Bytes of varying length. Old writers store text this way too.
    Binary,
}

impl LeafKind {
    /// Finds the kind of an Arrow type. The error is worded to follow the column's name.
    pub fn of(data_type: &DataType) -> Result<Self, String> {
        use DataType::*;
        let time = |what, dtype, unit: &TimeUnit| {
            let per_day = match unit {
                TimeUnit::Second => MILLISECONDS_A_DAY / 1000,
                TimeUnit::Millisecond => MILLISECONDS_A_DAY,
                TimeUnit::Microsecond => NANOSECONDS_A_DAY / 1000,
                TimeUnit::Nanosecond => NANOSECONDS_A_DAY,
            };
            Self::Time { what, dtype, per_day }
        };
        Ok(match data_type {
            Null => Self::Null,
            Boolean => Self::Number(DType::Bool),
            Int8 => Self::Number(DType::I8),
            Int16 => Self::Number(DType::I16),
            Int32 => Self::Number(DType::I32),
            Int64 => Self::Number(DType::I64),
            UInt8 => Self::Number(DType::U8),
            UInt16 => Self::Number(DType::U16),
            UInt32 => Self::Number(DType::U32),
            UInt64 => Self::Number(DType::U64),
            Float16 => Self::Number(DType::F16),
            Float32 => Self::Number(DType::F32),
            Float64 => Self::Number(DType::F64),
            Date32 => Self::Time { what: "dates", dtype: DType::I32, per_day: 1 },
            Date64 => time("dates", DType::I64, &TimeUnit::Millisecond),
            Timestamp(unit, _) => time("timestamps", DType::I64, unit),
            Time32(unit) => time("times of day", DType::I32, unit),
            Time64(unit) => time("times of day", DType::I64, unit),
            Duration(unit) => time("durations", DType::I64, unit),
            Decimal32(_, scale) | Decimal64(_, scale) => Self::Decimal(*scale),
            Decimal128(_, scale) | Decimal256(_, scale) => Self::Decimal(*scale),
            FixedSizeBinary(len @ 0..) => Self::FixedBytes(*len as usize),
            Utf8 | LargeUtf8 | Utf8View => Self::Text,
            Binary | LargeBinary | BinaryView => Self::Binary,
            Dictionary(_, values) => return Self::of(values),
            other => {
                let name = String::from_iter(other.to_string().chars().take_while(|&c| c != '('));
                return Err(format!(
                    "holds the type {name}, which has no place in an array; write it as columns of numbers or of lists"
                ));
            }
        })
    }

    /// The type that it is decoded to. Strings become codes.
    pub fn dtype(self) -> Option<DType> {
        match self {
            Self::Null => None,
            Self::Number(dtype) | Self::Time { dtype, .. } => Some(dtype),
            Self::Decimal(_) => Some(DType::F64),
            Self::FixedBytes(_) => Some(DType::U8),
            Self::Text | Self::Binary => Some(DType::I64),
        }
    }

    pub fn is_strings(self) -> bool {
        matches!(self, Self::Text | Self::Binary)
    }

    /// How many of its units a day has, or 1 if it is no time.
    pub fn per_day(self) -> i64 {
        if let Self::Time { per_day, .. } = self { per_day } else { 1 }
    }

    /// Whether two shards can hold one column as these, whatever their widths and units.
    pub fn goes_with(self, other: Self) -> bool {
        match (self, other) {
            (Self::Number(_) | Self::Decimal(_), Self::Number(_) | Self::Decimal(_)) => true,
            (Self::Time { what, .. }, Self::Time { what: theirs, .. }) => what == theirs,
            _ => self == other || self.is_strings() && other.is_strings(),
        }
    }
}

impl fmt::Display for LeafKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("nulls"),
            Self::Number(dtype) => f.write_str(dtype.name()),
            Self::Time { what, .. } => f.write_str(what),
            Self::Decimal(_) => f.write_str("decimals"),
            Self::FixedBytes(len) => write!(f, "strings of {len} bytes"),
            Self::Text => f.write_str("strings"),
            Self::Binary => f.write_str("bytes of varying length"),
        }
    }
}
