//! Integer arithmetic.

use super::Result;
use super::decode::Decoder;
use super::types::Type;

pub fn decode(d: &mut Decoder) -> Result {
    let ty = d.take_type()?;
    let int = move |raw| ty.integer(raw);
    let variant = d.modifiers.take_any(&["lo", "hi", "wide", "sat"]);
    match (d.name, variant) {
        ("add", None) => d.compute(ty, |[a, b]| a.wrapping_add(b)),
        ("sub", None) => d.compute(ty, |[a, b]| a.wrapping_sub(b)),
        ("add", Some("sat")) => d.compute(ty, move |[a, b]| ty.saturate(int(a) + int(b))),
        ("sub", Some("sat")) => d.compute(ty, move |[a, b]| ty.saturate(int(a) - int(b))),
        ("mul", Some("lo")) => d.compute(ty, |[a, b]| a.wrapping_mul(b)),
        ("mul", Some("hi")) => d.compute(ty, move |[a, b]| high(ty, a, b)),
        ("mul", Some("wide")) => d.compute(ty, move |[a, b]| wide(ty, a, b)),
        ("mad", Some("lo")) => d.compute(ty, |[a, b, c]| a.wrapping_mul(b).wrapping_add(c)),
        ("mad", Some("hi")) => d.compute(ty, move |[a, b, c]| high(ty, a, b).wrapping_add(c)),
        ("mad", Some("wide")) => d.compute(ty, move |[a, b, c]| wide(ty, a, b).wrapping_add(c)),
        // Dividing by zero does not trap, and its result is unspecified.
        ("div", None) => {
            d.compute(ty, move |[a, b]| int(a).checked_div(int(b)).unwrap_or(-1) as u64)
        }
        ("rem", None) => {
            d.compute(ty, move |[a, b]| int(a).checked_rem(int(b)).unwrap_or(-1) as u64)
        }
        ("neg", None) => d.compute(ty, |[a]| a.wrapping_neg()),
        ("abs", None) => d.compute(ty, move |[a]| int(a).unsigned_abs() as u64),
        ("min", None) => d.compute(ty, move |[a, b]| int(a).min(int(b)) as u64),
        ("max", None) => d.compute(ty, move |[a, b]| int(a).max(int(b)) as u64),
        _ => Err(d.unsupported()),
    }
}

#[inline]
fn wide(ty: Type, a: u64, b: u64) -> u64 {
    ty.extend(a).wrapping_mul(ty.extend(b))
}

#[inline]
fn high(ty: Type, a: u64, b: u64) -> u64 {
    if ty.bits < 64 {
        return wide(ty, a, b) >> ty.bits;
    }
    (ty.integer(a).wrapping_mul(ty.integer(b)) >> 64) as u64
}
