//! The types that columns are stored and delivered in.

use crate::{Bf16, F16};

/// A stored boolean. Any byte but zero is true, as in NumPy.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Bool(pub u8);

mod sealed {
    pub trait Sealed {}
}

/// A type that a column can be stored in. It has no padding, and every bit pattern is a value.
pub trait Element: sealed::Sealed + Copy + Send + Sync + 'static {
    /// Whether `f32` cannot hold every value, so that arithmetic is done in `f64`.
    const WIDE: bool;
    /// The nearest `f32`.
    fn to_f32(self) -> f32;
    /// The nearest `f64`.
    fn to_f64(self) -> f64;
}

/// A type that computed values are delivered in.
pub trait Delivered: Element {
    /// Rounds to the nearest value, ties to even.
    fn from_f32(value: f32) -> Self;
    /// Rounds likewise. The 16-bit types round through `f32`.
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        Self::from_f32(value as f32)
    }
}

/// A stored type that can be widened without loss.
pub trait Integer: Element {
    /// Extends by sign or by zeros, as the type demands.
    fn to_i64(self) -> i64;
    /// Keeps the low bits.
    fn from_i64(value: i64) -> Self;
}

macro_rules! elements {
    ($($type:ty, $wide:literal, |$value:ident| $exact:expr;)*) => {$(
        impl sealed::Sealed for $type {}

        impl Element for $type {
            const WIDE: bool = $wide;
            #[inline(always)]
            fn to_f32(self) -> f32 {
                let $value = self;
                $exact as f32
            }
            #[inline(always)]
            fn to_f64(self) -> f64 {
                let $value = self;
                $exact as f64
            }
        }
    )*};
}

elements! {
    Bool, false, |v| u8::from(v.0 != 0);
    u8, false, |v| v;
    i8, false, |v| v;
    u16, false, |v| v;
    i16, false, |v| v;
    u32, true, |v| v;
    i32, true, |v| v;
    u64, true, |v| v;
    i64, true, |v| v;
    F16, false, |v| v.widen();
    Bf16, false, |v| v.widen();
    f32, false, |v| v;
    f64, true, |v| v;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Integer for $type {
            #[inline(always)]
            fn to_i64(self) -> i64 {
                self as i64
            }
            #[inline(always)]
            fn from_i64(value: i64) -> Self {
                value as Self
            }
        }
    )*};
}

integers!(u8 i8 u16 i16 u32 i32 i64);

impl Integer for Bool {
    #[inline(always)]
    fn to_i64(self) -> i64 {
        i64::from(self.0 != 0)
    }
    #[inline(always)]
    fn from_i64(value: i64) -> Self {
        Self(value as u8)
    }
}

/// Integers are only given values that they hold exactly: pixels that were moved, not computed.
macro_rules! rounded_by_cast {
    ($($type:ty)*) => {$(
        impl Delivered for $type {
            #[inline(always)]
            fn from_f32(value: f32) -> Self {
                value as Self
            }
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
        }
    )*};
}

rounded_by_cast!(f32 f64 u8 u16 i16 i64);
