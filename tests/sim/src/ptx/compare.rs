//! `setp`.

use std::cmp::Ordering;

use super::Result;
use super::decode::Decoder;
use super::program::lanewise;
use super::rounding::Format;
use super::types::Type;

// A comparison is the set of outcomes for which it holds.
const LESS: u64 = 1;
const EQUAL: u64 = 2;
const GREATER: u64 = 4;
const UNORDERED: u64 = 8;

pub fn decode(d: &mut Decoder) -> Result {
    let ty = d.take_type()?;
    let accepted = d.modifiers.take_with(outcomes).ok_or_else(|| d.unsupported())?;
    let format = Format { flush: d.modifiers.take("ftz"), ..Format::plain(ty) };
    // Bit `2 * comparison + third operand` is the result.
    let (table, operands) = match d.modifiers.take_any(&["and", "or", "xor"]) {
        Some("and") => (0b1000, 4),
        Some("or") => (0b1110, 4),
        Some(_) => (0b0110, 4),
        None => (0b1100, 3),
    };
    let all = d.all_operands();
    if all.len() != operands {
        return Err(d.mismatch());
    }
    let mut from = d.sources(&all[1..3], ty)?;
    from.extend(d.sources(&all[3..], Type::PRED)?);
    d.emit_many(all[0].members(), &from, |index| {
        // The second of `p|q` is for the opposite comparison.
        let accepted = if index == 0 { accepted } else { !accepted };
        let result = move |ordering, third: u64| {
            let holds = u64::from(accepted & outcome(ordering) != 0);
            table >> (2 * holds + (third & 1)) & 1
        };
        if ty.is_float() {
            lanewise(move |[a, b, c, _]| result(format.read(a).partial_cmp(&format.read(b)), c))
        } else {
            lanewise(move |[a, b, c, _]| result(Some(ty.integer(a).cmp(&ty.integer(b))), c))
        }
    })
}

#[inline]
fn outcome(ordering: Option<Ordering>) -> u64 {
    ordering.map_or(UNORDERED, |ordering| 1 << (ordering as i8 + 1))
}

fn outcomes(name: &str) -> Option<u64> {
    Some(match name {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" | "lo" => LESS,
        "le" | "ls" => LESS | EQUAL,
        "gt" | "hi" => GREATER,
        "ge" | "hs" => GREATER | EQUAL,
        "num" => LESS | EQUAL | GREATER,
        "nan" => UNORDERED,
        _ => outcomes(name.strip_suffix('u')?)? | UNORDERED,
    })
}
