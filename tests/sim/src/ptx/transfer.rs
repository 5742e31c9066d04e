//! Decodes the instructions that move data: between registers, and to and from memory.

use super::Result;
use super::decode::Decoder;
use super::program::{Action, Address, Space, Update, lanewise};
use super::rounding::Format;
use super::syntax::Operand;
use super::types::Type;

/// Caching, ordering and scope. None matters where each access takes effect at once.
const HINTS: &[&str] = &[
    "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "weak", "volatile", "relaxed", "acquire",
    "release", "acq_rel", "cta", "gpu", "sys",
];

pub fn decode(d: &mut Decoder) -> Result {
    let ty = d.take_type()?;
    match d.name {
        "mov" => mov(d, ty),
        "selp" => d.compute(ty, |[a, b, p]| if p & 1 == 1 { a } else { b }),
        "cvta" => {
            d.modifiers.take("to");
            take_space(d);
            d.compute(ty, |[address]| address)
        }
        "ld" | "ldu" => {
            let [to, at] = d.operands()?;
            let to = vector(d, to)?.iter().map(|to| d.destination(to)).collect::<Result<_>>()?;
            let at = address(d, at, ty)?;
            d.emit(Action::Load { to, at });
            Ok(())
        }
        "st" => {
            let [at, from] = d.operands()?;
            let (at, from) = (address(d, at, ty)?, vector(d, from)?);
            let from = d.sources(from, ty)?;
            d.emit(Action::Store { from, at });
            Ok(())
        }
        _ => atomic(d, ty),
    }
}

fn mov(d: &mut Decoder, ty: Type) -> Result {
    let [to, from] = d.operands()?;
    let (to, from) = (to.members(), from.members());
    let from = d.sources(from, ty)?;
    match (to.len() as u32, from.len() as u32) {
        (parts @ (1 | 2 | 4), 1) => d.emit_many(to, &from, |index| {
            let shift = ty.bits / parts * index as u32;
            lanewise(move |[whole, ..]| whole >> shift)
        }),
        (1, parts @ (2 | 4)) => d.emit_many(to, &from, |_| {
            let bits = ty.bits / parts;
            lanewise(move |values| {
                let high_first = values[..parts as usize].iter().rev();
                high_first.fold(0, |whole, part| whole << bits | part & ((1 << bits) - 1))
            })
        }),
        _ => Err(d.mismatch()),
    }
}

fn atomic(d: &mut Decoder, ty: Type) -> Result {
    let names = ["add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"];
    let name = d.modifiers.take_any(&names).ok_or_else(|| d.unsupported())?;
    let (to, at, from) = match (d.name, d.all_operands()) {
        ("atom", [to, at, from @ ..]) => (d.destination(to)?, at, from),
        ("red", [at, from @ ..]) => (d.temporary(), at, from),
        _ => return Err(d.mismatch()),
    };
    let from = match (name, &d.sources(from, ty)?[..]) {
        ("cas", &[expected, new]) => [expected, new],
        (_, &[operand]) if name != "cas" => [operand; 2],
        _ => return Err(d.mismatch()),
    };
    let int = move |raw| ty.integer(raw);
    let update: Update = match name {
        "add" if ty.is_float() => {
            d.modifiers.take("noftz");
            // On global memory the `f32` form flushes subnormals.
            let format = Format { flush: ty == Type::F32, ..Format::plain(ty) };
            Box::new(move |old, a, _| format.write(format.read(old) + format.read(a)))
        }
        _ if ty.is_float() => return Err(d.unsupported()),
        "add" => Box::new(|old, a, _| old.wrapping_add(a)),
        "and" => Box::new(|old, a, _| old & a),
        "or" => Box::new(|old, a, _| old | a),
        "xor" => Box::new(|old, a, _| old ^ a),
        "min" => Box::new(move |old, a, _| int(old).min(int(a)) as u64),
        "max" => Box::new(move |old, a, _| int(old).max(int(a)) as u64),
        "inc" => Box::new(move |old, a, _| if int(old) >= int(a) { 0 } else { old + 1 }),
        "dec" => Box::new(move |old, a, _| if old == 0 || int(old) > int(a) { a } else { old - 1 }),
        "exch" => Box::new(|_, a, _| a),
        _ => Box::new(move |old, expected, new| if int(old) == int(expected) { new } else { old }),
    };
    let at = address(d, at, ty)?;
    d.emit(Action::Atomic { to, from, at, update });
    Ok(())
}

/// The elements of a data operand, which must be as many as `.v2` or `.v4` says.
fn vector<'a>(d: &mut Decoder, operand: &'a Operand<'a>) -> Result<&'a [Operand<'a>]> {
    let count = match d.modifiers.take_any(&["v2", "v4", "v8"]) {
        None => 1,
        Some("v2") => 2,
        Some("v4") => 4,
        Some(_) => return Err(d.unsupported()),
    };
    Some(operand.members()).filter(|members| members.len() == count).ok_or_else(|| d.mismatch())
}

fn address(d: &mut Decoder, operand: &Operand, ty: Type) -> Result<Address> {
    let Operand::Address(base, offset) = operand else {
        return Err(d.mismatch());
    };
    d.modifiers.0.retain(|name| {
        !HINTS.contains(name) && !name.starts_with("L1::") && !name.starts_with("L2::")
    });
    let base = d.source(base, Type::U64)?;
    Ok(Address { space: take_space(d), base, offset: *offset, fixed: !d.is_register(base), ty })
}

fn take_space(d: &mut Decoder) -> Option<Space> {
    d.modifiers.take_with(|name| match name {
        "global" => Some(Space::Global),
        "param" | "param::entry" => Some(Space::Parameter),
        "local" => Some(Space::Local),
        "const" => Some(Space::Constant),
        _ => None,
    })
}
