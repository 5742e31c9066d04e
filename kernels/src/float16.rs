//! The two 16-bit floats. The host's conversions have no branches, so that loops over them vectorise.

use crate::Delivered;

/// The bits of an IEEE half-precision float.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct F16(pub u16);

/// The bits of a bfloat16: the upper half of an `f32`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Bf16(pub u16);

/// A NaN in both types, and the one that the GPU produces.
const NAN: u16 = 0x7fff;

impl Bf16 {
    #[inline(always)]
    pub(crate) fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.0) << 16)
    }
}

impl Delivered for Bf16 {
    // In integer arithmetic, because the GPU's instruction needs sm_80.
    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        let rounded = drop_low_bits(value.to_bits(), 16) as u16;
        // Rounding would carry a NaN's payload into its sign.
        Self(if value.is_nan() { NAN } else { rounded })
    }
}

/// Shifts right by `count`, rounding to nearest and ties to even.
#[inline(always)]
fn drop_low_bits(bits: u32, count: u32) -> u32 {
    let odd = (bits >> count) & 1;
    bits.wrapping_add((1 << (count - 1)) - 1 + odd) >> count
}

#[cfg(not(target_os = "cuda"))]
mod host {
    use super::{Delivered, F16, NAN, drop_low_bits};

    /// The difference of the two exponent biases, in an `f32`'s exponent field.
    const REBIAS: u32 = (127 - 15) << 23;
    const INFINITY: u32 = 0x7c00;
    const SMALLEST_NORMAL: f32 = 1.0 / (1 << 14) as f32;
    const SMALLEST_SUBNORMAL: f32 = 1.0 / (1 << 24) as f32;

    impl F16 {
        #[inline(always)]
        pub(crate) fn widen(self) -> f32 {
            let sign = u32::from(self.0 & 0x8000) << 16;
            let size = u32::from(self.0 & 0x7fff);
            let subnormal = (size as i32 as f32 * SMALLEST_SUBNORMAL).to_bits();
            let rebias = if size >= INFINITY { 2 * REBIAS } else { REBIAS };
            let bits = if size < 0x400 { subnormal } else { (size << 13) + rebias };
            f32::from_bits(sign | bits)
        }
    }

    impl Delivered for F16 {
        #[inline(always)]
        fn from_f32(value: f32) -> Self {
            let sign = (value.to_bits() >> 16) & 0x8000;
            let size = value.abs();
            // Floats just above 0.5 are one subnormal half apart, so the addition does the rounding.
            let subnormal = (size + 0.5).to_bits().wrapping_sub(0.5_f32.to_bits());
            let normal = drop_low_bits(size.to_bits().wrapping_sub(REBIAS), 13).min(INFINITY);
            let bits = if size < SMALLEST_NORMAL { subnormal } else { normal };
            Self(if value.is_nan() { NAN } else { (sign | bits) as u16 })
        }
    }
}

#[cfg(target_os = "cuda")]
#[allow(unsafe_code)]
mod device {
    use core::arch::asm;

    use super::{Delivered, F16};

    impl F16 {
        #[inline(always)]
        pub(crate) fn widen(self) -> f32 {
            let value;
            // SAFETY: converts one register to another, and touches nothing else.
            unsafe {
                asm!("cvt.f32.f16 {}, {};", out(reg32) value, in(reg16) self.0, options(pure, nomem, nostack))
            };
            value
        }
    }

    impl Delivered for F16 {
        #[inline(always)]
        fn from_f32(value: f32) -> Self {
            let bits;
            // SAFETY: converts one register to another, and touches nothing else.
            unsafe {
                asm!("cvt.rn.f16.f32 {}, {};", out(reg16) bits, in(reg32) value, options(pure, nomem, nostack))
            };
            Self(bits)
        }
    }
}
