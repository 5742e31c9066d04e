//! PTX's scalar types.
//!
//! A slot holds 64 bits. Those above the width of the value in it are arbitrary, so whatever reads
//! a slot first cuts it down, with [`Type::extend`].

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Also untyped bits, and predicates, which are one bit wide.
    Unsigned,
    Signed,
    Float,
    BrainFloat,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
}

impl Type {
    pub const PRED: Self = Self { class: Class::Unsigned, bits: 1 };
    pub const U64: Self = Self { class: Class::Unsigned, bits: 64 };
    pub const F32: Self = Self { class: Class::Float, bits: 32 };
    pub const F64: Self = Self { class: Class::Float, bits: 64 };

    pub fn parse(name: &str) -> Option<Self> {
        let class = match name {
            "pred" => return Some(Self::PRED),
            "bf16" => {
                return Some(Self { class: Class::BrainFloat, bits: 16 });
            }
            "b8" | "b16" | "b32" | "b64" | "u8" | "u16" | "u32" | "u64" => Class::Unsigned,
            "s8" | "s16" | "s32" | "s64" => Class::Signed,
            "f16" | "f32" | "f64" => Class::Float,
            _ => return None,
        };
        Some(Self { class, bits: name[1..].parse().ok()? })
    }

    pub fn bytes(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::BrainFloat)
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    #[inline]
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    /// Widens a value to 64 bits, with its sign if the type is a signed integer.
    #[inline]
    pub fn extend(self, raw: u64) -> u64 {
        let sign = if self.is_signed() { self.sign_bit() } else { 0 };
        ((raw & self.mask()) ^ sign).wrapping_sub(sign)
    }

    /// The number that an integer's bits stand for.
    #[inline]
    pub fn integer(self, raw: u64) -> i128 {
        let wide = self.extend(raw);
        if self.is_signed() { (wide as i64).into() } else { wide.into() }
    }

    /// The value of this integer type that is nearest to `value`.
    #[inline]
    pub fn saturate(self, value: i128) -> u64 {
        let min = if self.is_signed() { -i128::from(self.sign_bit()) } else { 0 };
        value.clamp(min, min + i128::from(self.mask())) as u64
    }
}
