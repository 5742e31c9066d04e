//! The shared arithmetic, against the `half` crate and the machine's own division.

use gpufeed_kernels::{Bf16, Delivered, Divisor, Element, F16, Real};
use half::{bf16, f16};

#[test]
fn every_half_widens_exactly() {
    for bits in 0..=u16::MAX {
        let (ours, theirs) = (F16(bits).to_f32(), f16::from_bits(bits).to_f32());
        assert!(
            ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan(),
            "{bits:#x}"
        );
    }
}

#[test]
fn rounding_is_right_on_both_sides_of_every_tie() {
    // Every tie of either type has its low 12 bits clear.
    for bits in (0..1_u32 << 20).flat_map(|high| [0, 1, 0xfff].map(|low| high << 12 | low)) {
        let value = f32::from_bits(bits);
        let (half, brain) = (F16::from_f32(value), Bf16::from_f32(value));
        if value.is_nan() {
            assert!(half.to_f32().is_nan() && brain.to_f32().is_nan(), "{bits:#x}");
        } else {
            assert_eq!(half.0, f16::from_f32(value).to_bits(), "{bits:#x}");
            assert_eq!(brain.0, bf16::from_f32(value).to_bits(), "{bits:#x}");
        }
    }
}

#[test]
fn a_prepared_divisor_divides_exactly() {
    let edges = || {
        (0..31)
            .flat_map(|k| [(1 << k) - 1, 1 << k, (1 << k) + 1])
            .chain(0..300)
            .chain([Divisor::MAX])
    };
    for value in edges().filter(|&value| value > 0) {
        let divisor = Divisor::new(value as usize).unwrap();
        for n in edges() {
            assert_eq!(divisor.div_rem(n), (n / value, n % value), "{n} / {value}");
        }
    }
    assert!(Divisor::new(0).is_none() && Divisor::new(1 << 31).is_none());
}

#[test]
fn log1p_is_within_two_units_in_the_last_place() {
    for bits in (0..=u32::MAX).step_by(4099).chain([f32::INFINITY, -1.0, -0.0].map(f32::to_bits)) {
        let narrow = f32::from_bits(bits);
        let wide = f64::from(narrow) * 1.000_000_001_f64.powi(i32::from(narrow != -1.0));
        let (exact_narrow, exact_wide) = (f64::from(narrow).ln_1p() as f32, wide.ln_1p());
        if exact_narrow.is_nan() {
            assert!(narrow.log1p().is_nan() && wide.log1p().is_nan(), "{narrow}");
        } else {
            assert!(narrow.log1p().to_bits().abs_diff(exact_narrow.to_bits()) <= 2, "{narrow}");
            assert!(wide.log1p().to_bits().abs_diff(exact_wide.to_bits()) <= 2, "{wide}");
        }
    }
}
