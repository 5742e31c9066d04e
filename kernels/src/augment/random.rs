//! Random numbers of the distributions that augmentation needs.

use core::f64::consts::LN_2;

use crate::Real;
use crate::order::{below, derive};

/// The numbers that follow from one key.
pub struct Dice {
    key: u64,
    count: u64,
}

impl Dice {
    #[inline(always)]
    pub fn new(key: u64) -> Self {
        Self { key, count: 0 }
    }

    #[inline(always)]
    pub fn bits(&mut self) -> u64 {
        self.count += 1;
        derive(self.key, self.count)
    }

    #[inline(always)]
    pub fn below(&mut self, bound: u32) -> u32 {
        below(self.bits(), bound.into()) as u32
    }

    /// Between 0 and 1, and never either of them.
    #[inline(always)]
    pub fn fraction(&mut self) -> f64 {
        (self.bits() >> 11 | 1) as i64 as f64 * (1.0 / (1_u64 << 53) as f64)
    }

    #[inline(always)]
    pub fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        low + (high - low) * self.fraction()
    }

    /// Beta(alpha, alpha), by rejection from a logistic distribution (Cheng, 1978).
    #[inline(always)]
    pub fn beta(&mut self, alpha: f64) -> f64 {
        let sharpness = if alpha > 1.0 { root(alpha) } else { alpha };
        // At least a quarter of the tries succeed, so there is no need to bound them.
        loop {
            let (place, height) = (self.fraction(), self.fraction());
            let logit = ln(place / (1.0 - place)) / sharpness;
            let small = exp(-logit.abs());
            let ln_cosh = 0.5 * logit.abs() + ln(1.0 + small) - LN_2;
            if ln(4.0 * place * (1.0 - place) * height) <= -2.0 * alpha * ln_cosh {
                return if logit < 0.0 { small } else { 1.0 } / (1.0 + small);
            }
        }
    }
}

/// A standard normal value for element `index`, from one hash.
///
/// It is the sum of six uniform ones, with a cubic term that gives the tails their weight back.
#[inline(always)]
pub fn noise(key: u64, index: u32) -> f32 {
    let bits = derive(key, index.into());
    let [low, high] = [bits as u32, (bits >> 32) as u32];
    let sum = (low & 1023) + (low >> 10 & 1023) + (low >> 22);
    let sum = sum + (high & 1023) + (high >> 10 & 1023) + (high >> 22);
    let x = (sum as i32 - 3 * 1023) as f32 * (1.0 / 724.077);
    x * (0.9722 + 0.0099 * (x * x))
}

/// The natural logarithm of a number that is not negative. That of 0 is finite, and below -709.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let (bits, one) = (x.to_bits(), 1.0_f64.to_bits());
    let mantissa = f64::from_bits(bits & ((1 << 52) - 1) | one);
    f64::from((bits >> 52 & 0x7ff) as i32 - 1023) * LN_2 + Real::log1p(mantissa - 1.0)
}

/// `e` to a power, which is held within 700 of 0.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let x = if x.abs() < 700.0 { x } else { 700.0_f64.copysign(x) };
    let twos = (x * (1.0 / LN_2) + 1023.5) as i32;
    let rest = x - f64::from(twos - 1023) * LN_2;
    let mut sum = 1.0;
    macro_rules! series {
        ($($term:literal)*) => {$(sum = 1.0 + sum * rest * (1.0 / $term);)*};
    }
    series!(12.0 11.0 10.0 9.0 8.0 7.0 6.0 5.0 4.0 3.0 2.0 1.0);
    sum * f64::from_bits((twos as u64) << 52)
}

/// The square root, which `core` lacks.
#[inline(always)]
pub fn root(x: f64) -> f64 {
    exp(0.5 * ln(x))
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec::Vec;

    use super::*;

    #[test]
    fn logarithms_and_powers_are_those_of_std() {
        for x in (-6990..6990).map(|tenths| f64::from(tenths) / 10.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-12, "{x}");
            assert!((ln(x.exp()) - x).abs() < 1e-12, "{x}");
        }
        assert!(root(0.0) < 1e-150);
    }

    #[test]
    fn beta_has_its_mean_and_its_variance() {
        for alpha in [1e-6, 0.05, 0.2, 1.0, 1.5, 32.0, 1e6] {
            let drawn = Vec::from_iter((0..20_000).map(|key| Dice::new(key).beta(alpha) - 0.5));
            let moment = |power| drawn.iter().map(|it| it.powi(power)).sum::<f64>() / 20_000.0;
            let variance = 0.25 / (2.0 * alpha + 1.0);
            assert!(moment(1).abs() < 0.03 * variance.sqrt(), "{alpha}");
            assert!((moment(2) / variance - 1.0).abs() < 0.04, "{alpha}");
        }
    }

    #[test]
    fn noise_is_normal() {
        let drawn = Vec::from_iter((0..2_000_000).map(|index| noise(7, index)));
        for (bound, share) in [(-3.0, 0.00135), (-2.0, 0.02275), (-0.5, 0.30854), (1.0, 0.84134)] {
            let found = drawn.iter().filter(|&&it| it < bound).count() as f64 / 2e6;
            assert!((found - share).abs() < 0.001, "{found} are below {bound}");
        }
    }
}
