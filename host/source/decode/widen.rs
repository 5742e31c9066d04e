//! Shards that hold one column in different types of number.

use super::Number;
use crate::store::Blob;
use crate::{DType, Error, Result};

/// The one of these types that holds the values of all the others, if there is one.
pub fn widest(dtypes: impl IntoIterator<Item = DType>) -> Option<DType> {
    let mut all = Vec::new();
    for dtype in dtypes {
        if !all.contains(&dtype) {
            all.push(dtype);
        }
    }
    all.iter().copied().find(|&wide| all.iter().all(|&narrow| holds(wide, narrow)))
}

/// `float64` counts as holding 64-bit integers, because pandas turns those into it in any shard with
/// a gap. [`widen`] checks each of them.
fn holds(wide: DType, narrow: DType) -> bool {
    match (wide, narrow) {
        _ if wide == narrow => true,
        (DType::Complex128, DType::Complex64) => true,
        _ if wide.is_complex() || narrow.is_complex() => false,
        (_, DType::Bool) | (DType::F64, _) => true,
        _ if wide.size() <= narrow.size() => false,
        _ => wide.is_float() || !narrow.is_float() && (wide.is_signed() || !narrow.is_signed()),
    }
}

/// `out` begins with values of the type `from`, as many as it has room for of `to`, which holds them.
pub fn widen(from: DType, to: DType, out: &mut [u8], file: &dyn Blob) -> Result<()> {
    // A complex number is widened as its two parts.
    let (from, to) = if from.is_complex() { (DType::F32, DType::F64) } else { (from, to) };
    // From the end, so that no value is overwritten before it is read.
    for index in (0..out.len() / to.size()).rev() {
        let value = Number::read(from, &out[index * from.size()..][..from.size()]);
        if value.loses_digits(to) || !value.write(to, &mut out[index * to.size()..][..to.size()]) {
            let problem = format!(
                "holds the {from} value {value}, which the {to} of another shard would round; save the shards with one type"
            );
            return Err(Error::file(file.path(), problem));
        }
    }
    Ok(())
}
