//! The types that arithmetic is done in.

use core::ops::{Add, Mul, Sub};

use crate::{Delivered, Element};

/// `f32` or `f64`.
pub trait Real:
    Delivered + PartialOrd + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    /// Positive zero.
    const ZERO: Self;
    /// The nearest value to a stored one.
    fn read(value: impl Element) -> Self;
    /// The nearest value of the delivered type.
    fn round<T: Delivered>(self) -> T;
    /// Whether this is a NaN.
    fn is_nan(self) -> bool;
    /// `ln(1 + self)`, within two units in the last place, from operations that both devices round alike.
    fn log1p(self) -> Self;
}

macro_rules! reals {
    ($($type:ident, $bits:ty, $read:ident, $round:ident, [$($odd:literal)*];)*) => {$(
        impl Real for $type {
            const ZERO: Self = 0.0;

            #[inline(always)]
            fn read(value: impl Element) -> Self {
                value.$read()
            }

            #[inline(always)]
            fn round<T: Delivered>(self) -> T {
                T::$round(self)
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                $type::is_nan(self)
            }

            #[inline(always)]
            fn log1p(self) -> Self {
                use core::$type::consts::{FRAC_1_SQRT_2, LN_2};
                const FRACTION_BITS: u32 = $type::MANTISSA_DIGITS - 1;

                // 1 + x = 2^k * (1 + f), with 1 + f between the roots of 1/2 and 2.
                let sum = 1.0 + self;
                let k = (sum.to_bits() as $bits).wrapping_sub(FRAC_1_SQRT_2.to_bits() as $bits) >> FRACTION_BITS;
                let f = Self::from_bits((sum.to_bits() as $bits).wrapping_sub(k << FRACTION_BITS) as _) - 1.0;
                // ln(1 + f) = 2 atanh(s), and 2s = f - s f.
                let s = f / (2.0 + f);
                let mut series = 0.0;
                $(series = (series + 2.0 / $odd) * (s * s);)*
                // What the first addition rounded away.
                let lost = (self - (sum - 1.0)) / sum;
                let result = k as i32 as Self * LN_2 + (f - (s * (f - series) - lost));

                let special = if sum == 0.0 { Self::NEG_INFINITY } else if sum > 0.0 { self } else { Self::NAN };
                if sum > 0.0 && sum != 1.0 && sum < Self::INFINITY { result } else { special }
            }
        }
    )*};
}

reals! {
    f32, i32, to_f32, from_f32, [9.0 7.0 5.0 3.0];
    f64, i64, to_f64, from_f64, [21.0 19.0 17.0 15.0 13.0 11.0 9.0 7.0 5.0 3.0];
}
