//! What a column's elements are, and how one type takes the values of another.

use gpufeed::DType;
use gpufeed::internal::Number;

#[derive(Clone, Debug, PartialEq)]
pub enum Holds {
    Numbers(DType),
    /// Numbers that stand for something else, which the text names.
    Measures(DType, String),
    /// Counts in `int64` of a unit, of which a second has `per_second`. `since` follows its name.
    Times {
        per_second: u32,
        since: &'static str,
    },
    Categories,
}

impl Holds {
    pub fn dtype(&self) -> DType {
        match self {
            Self::Numbers(dtype) | Self::Measures(dtype, _) => *dtype,
            Self::Times { .. } | Self::Categories => DType::I64,
        }
    }

    pub fn meaning(&self) -> Option<String> {
        match self {
            Self::Measures(_, meaning) => Some(meaning.clone()),
            Self::Times { per_second, since } => {
                let prefix = ["", "milli", "micro", "nano"][per_second.ilog10() as usize / 3];
                Some(format!("{prefix}seconds{since}"))
            }
            Self::Numbers(_) | Self::Categories => None,
        }
    }

    pub fn describe(&self, shape: &[usize]) -> String {
        let shape = if shape.is_empty() { String::new() } else { format!("{shape:?}") };
        match self.meaning() {
            _ if *self == Self::Categories => format!("text{shape}"),
            Some(meaning) => format!("{}{shape} ({meaning})", self.dtype()),
            None => format!("{}{shape}", self.dtype()),
        }
    }

    /// Whether this type is made for the other's values. `recast` still checks each, since
    /// float64 lacks the largest integers, and a finer unit the remotest times.
    pub fn takes(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self == other => true,
            (Self::Times { per_second: fine, since }, Self::Times { per_second, since: from }) => {
                since == from && fine > per_second
            }
            (Self::Numbers(wide), Self::Numbers(narrow)) => takes(*wide, *narrow),
            _ => false,
        }
    }

    /// The narrowest type of integers that takes both, as int16 does int8 and uint8.
    pub fn shared_with(&self, other: &Self) -> Option<Self> {
        let types = [DType::I16, DType::I32, DType::I64].map(Self::Numbers);
        types.into_iter().find(|it| it.takes(self) && it.takes(other))
    }

    /// Writes an element as a type that `takes` this one, or returns the value that it lacks.
    pub fn recast(&self, element: &[u8], to: &Self, out: &mut [u8]) -> Result<(), Number> {
        let value = Number::read(self.dtype(), element);
        let scaled = match (self, to, value) {
            (
                Self::Times { per_second, .. },
                Self::Times { per_second: fine, .. },
                Number::Integer(count),
            ) => Number::Integer(count * i128::from(fine / per_second)),
            _ => value,
        };
        if put(scaled, to.dtype(), out) { Ok(()) } else { Err(value) }
    }
}

/// As NumPy's safe casts, but for complex numbers.
fn takes(wide: DType, narrow: DType) -> bool {
    use DType::*;
    let is_wider = wide.size() > narrow.size();
    match (wide, narrow) {
        (Complex64 | Complex128, _) | (_, Complex64 | Complex128) => false,
        (_, Bool) | (F64, _) => true,
        (F16 | F32, _) | (I16 | I32 | I64, I8 | I16 | I32) => is_wider,
        (_, U8 | U16 | U32) => is_wider,
        _ => false,
    }
}

/// Writes a value, and returns whether it survives. A fraction may round, though not to zero.
fn put(value: Number, dtype: DType, out: &mut [u8]) -> bool {
    value.write(dtype, out)
        && match (value, Number::read(dtype, out)) {
            (Number::Integer(whole), Number::Float(kept)) => kept as i128 == whole,
            (Number::Float(real), Number::Float(kept)) => kept != 0.0 || real == 0.0,
            _ => true,
        }
}

/// One element from its text, if the type has that value.
pub fn element(dtype: DType, text: &str) -> Option<Vec<u8>> {
    let is_zeros = |fraction: &str| fraction.bytes().all(|digit| digit == b'0');
    let digits = text.split_once('.').filter(|(_, rest)| is_zeros(rest)).map_or(text, |it| it.0);
    let whole = digits.parse::<i64>().map(i128::from).or(digits.parse::<u64>().map(i128::from));
    let truth = text.to_lowercase().parse::<bool>().ok().filter(|_| dtype == DType::Bool);
    let value = match whole.ok().or(truth.map(i128::from)) {
        Some(whole) => Number::Integer(whole),
        None => {
            let real: f64 = text.parse().ok()?;
            let overflows = real.is_infinite() && text.contains(|c: char| c.is_ascii_digit());
            // An integer just below the least of int64 would round to that one.
            let is_rounded = real == i64::MIN as f64 && dtype == DType::I64;
            (!overflows && !is_rounded).then_some(Number::Float(real))?
        }
    };
    let mut bytes = vec![0; dtype.size()];
    put(value, dtype, &mut bytes).then_some(bytes)
}

/// A number as the name of a category, which NaN is not. `1.0` and `1` have the same name.
pub fn category(dtype: DType, element: &[u8]) -> Option<String> {
    match (dtype, Number::read(dtype, element)) {
        (_, Number::Float(real)) if real.is_nan() => None,
        (DType::Bool, _) => Some((element[0] != 0).to_string()),
        (DType::F16 | DType::F32, Number::Float(real)) => Some((real as f32).to_string()),
        (_, value) => Some(value.to_string()),
    }
}
