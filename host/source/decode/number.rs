//! One value, between types.

use std::fmt;
use std::str::FromStr;

use bytemuck::pod_read_unaligned as read;
use half::{bf16, f16};

use crate::DType;

#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub(crate) const ZERO: Self = Self::Integer(0);

    /// Reads one element. Of a complex number it reads the real part.
    #[inline(always)]
    pub fn read(dtype: DType, bytes: &[u8]) -> Self {
        match dtype {
            DType::Bool => Self::Integer((bytes[0] != 0).into()),
            DType::U8 => Self::Integer(bytes[0].into()),
            DType::I8 => Self::Integer(read::<i8>(bytes).into()),
            DType::U16 => Self::Integer(read::<u16>(bytes).into()),
            DType::I16 => Self::Integer(read::<i16>(bytes).into()),
            DType::U32 => Self::Integer(read::<u32>(bytes).into()),
            DType::I32 => Self::Integer(read::<i32>(bytes).into()),
            DType::U64 => Self::Integer(read::<u64>(bytes).into()),
            DType::I64 => Self::Integer(read::<i64>(bytes).into()),
            DType::F16 => Self::Float(read::<f16>(bytes).into()),
            DType::Bf16 => Self::Float(read::<bf16>(bytes).into()),
            DType::F32 | DType::Complex64 => Self::Float(read::<f32>(&bytes[..4]).into()),
            DType::F64 | DType::Complex128 => Self::Float(read(&bytes[..8])),
        }
    }

    /// Writes one element, and returns whether the type has this value. Float types round,
    /// but not to infinity.
    #[inline(always)]
    #[must_use]
    pub fn write(self, dtype: DType, out: &mut [u8]) -> bool {
        let float = || match self {
            // The conversion from 64 bits is one instruction.
            Self::Integer(value) => {
                i64::try_from(value).map_or_else(|_| value as f64, |value| value as f64)
            }
            Self::Float(value) => value,
        };
        match dtype {
            DType::F16 => out.copy_from_slice(&f16::from_f64(float()).to_le_bytes()),
            DType::Bf16 => out.copy_from_slice(&bf16::from_f64(float()).to_le_bytes()),
            DType::F32 => out.copy_from_slice(&(float() as f32).to_le_bytes()),
            DType::F64 => out.copy_from_slice(&float().to_le_bytes()),
            DType::Complex64 => out.copy_from_slice(bytemuck::bytes_of(&[float() as f32, 0.0])),
            DType::Complex128 => out.copy_from_slice(bytemuck::bytes_of(&[float(), 0.0])),
            _ => {
                let value = match self {
                    Self::Integer(value) => value,
                    Self::Float(value) if value.fract() == 0.0 => value as i128,
                    Self::Float(_) => return false,
                };
                let bits = if dtype == DType::Bool { 1 } else { 8 * dtype.size() };
                let least = if dtype.is_signed() { -1 << (bits - 1) } else { 0 };
                out.copy_from_slice(&value.to_le_bytes()[..dtype.size()]);
                return (least..least + (1 << bits)).contains(&value);
            }
        }
        !float().is_finite() || matches!(Self::read(dtype, out), Self::Float(it) if it.is_finite())
    }

    /// Whether the type has this value, or for a float type one near it.
    pub(crate) fn fits(self, dtype: DType) -> bool {
        self.write(dtype, &mut [0; 16][..dtype.size()])
    }

    /// Whether it is an integer of 64 bits that not even `float64` has, on its way into a type of
    /// floats. A longer one can only have been meant as a float.
    #[inline]
    pub(crate) fn loses_digits(self, dtype: DType) -> bool {
        (dtype.is_float() || dtype.is_complex())
            && matches!(self, Self::Integer(value)
                if (1 << f64::MANTISSA_DIGITS..1 << 64).contains(&value.unsigned_abs())
                    && value as f64 as i128 != value)
    }

    /// Fills `out` with this value, which the type has.
    pub fn repeat(self, dtype: DType, out: &mut [u8]) {
        let element = &mut [0; 16][..dtype.size()];
        let _ = self.write(dtype, element);
        if element.iter().all(|&byte| byte == element[0]) {
            return out.fill(element[0]);
        }
        out.chunks_exact_mut(element.len()).for_each(|out| out.copy_from_slice(element));
    }
}

/// Keeps every digit of an integer.
impl FromStr for Number {
    type Err = std::num::ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text.parse::<i128>(), text.parse()?) {
            // Only a float has a negative zero.
            (Ok(0) | Err(_), float) => Ok(Self::Float(float)),
            (Ok(integer), _) => Ok(Self::Integer(integer)),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
        }
    }
}
