//! Floats of every width, by way of `f64`, in every rounding direction.

use half::{bf16, f16};

use super::types::{Class, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "rn" => Self::Nearest,
            "rz" => Self::Zero,
            "rm" => Self::Down,
            "rp" => Self::Up,
            _ => return None,
        })
    }

    #[inline]
    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    /// Rounds an integer to the precision of the float type `ty`.
    #[inline]
    pub fn integer_to_float(self, value: i128, ty: Type) -> f64 {
        let excess = (128 - value.unsigned_abs().leading_zeros()).saturating_sub(limits(ty).0);
        if excess == 0 {
            return value as i64 as f64;
        }
        let (floor, rest) = (value >> excess, value & ((1 << excess) - 1));
        let half = 1 << (excess - 1);
        let up = match self {
            Self::Nearest => rest > half || (rest == half && floor & 1 == 1),
            Self::Zero => rest != 0 && value < 0,
            Self::Down => false,
            Self::Up => rest != 0,
        };
        (floor as i64 + i64::from(up)) as f64 * power_of_two(excess as i32)
    }
}

/// How an instruction reads and writes one float type.
#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub ty: Type,
    pub rounding: Rounding,
    /// `.ftz`: subnormals become zero.
    pub flush: bool,
    /// `.sat`: results are clamped to [0, 1], and NaN becomes 0.
    pub saturate: bool,
}

impl Format {
    pub fn plain(ty: Type) -> Self {
        Self { ty, rounding: Rounding::Nearest, flush: false, saturate: false }
    }

    #[inline]
    pub fn read(self, raw: u64) -> f64 {
        let raw = self.flushed(raw);
        match (self.ty.bits, self.ty.class) {
            (32, _) => f32::from_bits(raw as u32).into(),
            (64, _) => f64::from_bits(raw),
            (_, Class::BrainFloat) => bf16::from_bits(raw as u16).into(),
            _ => f16::from_bits(raw as u16).into(),
        }
    }

    /// A NaN becomes the GPU's, which has every bit set but the sign. Only `f64` keeps payloads.
    #[inline]
    pub fn write(self, value: f64) -> u64 {
        let value = match self.saturate {
            true if value > 0.0 => value.min(1.0),
            true => 0.0,
            false => value,
        };
        self.flushed(match (self.ty.bits, self.ty.class) {
            (64, _) => value.to_bits(),
            _ if value.is_nan() => self.ty.mask() >> 1,
            (32, _) if self.rounding == Rounding::Nearest => (value as f32).to_bits().into(),
            (32, _) => self.narrow(value).to_bits().into(),
            (_, Class::BrainFloat) => bf16::from_f32(self.narrow(value)).to_bits().into(),
            _ => f16::from_f32(self.narrow(value)).to_bits().into(),
        })
    }

    /// `a + b`, in such a way that [`Format::write`] gives what one rounding of the true sum would.
    ///
    /// An inexact sum gets an odd last bit, which keeps it off the narrower types' ties and values.
    pub fn sum(self, a: f64, b: f64) -> f64 {
        let sum = if self.rounding == Rounding::Down { -(-a - b) } else { a + b };
        let b_part = sum - a;
        let error = (a - (sum - b_part)) + (b - b_part);
        if !sum.is_finite() || error == 0.0 || sum.to_bits() & 1 == 1 {
            sum
        } else if error > 0.0 {
            sum.next_up()
        } else {
            sum.next_down()
        }
    }

    #[inline]
    fn flushed(self, raw: u64) -> u64 {
        if !self.flush {
            return raw;
        }
        let exponent = (raw & self.ty.mask() >> 1) >> (limits(self.ty).0 - 1);
        if exponent == 0 { raw & self.ty.sign_bit() } else { raw }
    }

    /// Rounds to a value of this type, which is at most 32 bits wide.
    fn narrow(self, value: f64) -> f32 {
        if value.is_infinite() {
            return value as f32;
        }
        let (precision, max_exponent) = limits(self.ty);
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        let step = |exponent: i32| power_of_two(exponent + 1 - precision as i32);
        let unit = step(exponent.clamp(1 - max_exponent, max_exponent));
        let rounded = self.rounding.to_integer(value / unit) * unit;
        let max = power_of_two(max_exponent + 1) - step(max_exponent);
        if rounded.abs() <= max {
            return rounded as f32;
        }
        let outwards = match self.rounding {
            Rounding::Nearest => true,
            Rounding::Zero => false,
            Rounding::Down => value < 0.0,
            Rounding::Up => value > 0.0,
        };
        (if outwards { f64::INFINITY } else { max }).copysign(value) as f32
    }
}

/// A float type's precision in bits, and its largest exponent.
#[inline]
pub fn limits(ty: Type) -> (u32, i32) {
    match (ty.bits, ty.class) {
        (64, _) => (53, 1023),
        (32, _) => (24, 127),
        (_, Class::BrainFloat) => (8, 127),
        _ => (11, 15),
    }
}

#[inline]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
