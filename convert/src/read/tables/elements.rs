//! From Arrow's element types to NumPy's. The library maps those that are plain numbers.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType,
};
use arrow_array::{Array, ArrayRef};
use arrow_ipc::convert::IpcSchemaEncoder;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use arrow_select::take::take;
use gpufeed::DType;
use gpufeed::internal::arrow_dtype;

use crate::write::{Column, Fault, Holds};

/// The type that a list holds.
pub fn item(list: &DataType) -> Option<&DataType> {
    match list {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            Some(item.data_type())
        }
        _ => None,
    }
}

fn is_text(data_type: &DataType) -> bool {
    use DataType::*;
    matches!(data_type, Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView)
}

/// The library's element type for a number or a boolean. It takes types as Arrow's files state them.
fn plain(data_type: &DataType) -> Option<DType> {
    // The encoder panics on a dictionary, at any depth.
    if !data_type.is_numeric() && *data_type != DataType::Boolean {
        return None;
    }
    let schema = Schema::new(vec![Field::new("", data_type.clone(), true)]);
    let encoded = IpcSchemaEncoder::new().schema_to_fb(&schema);
    arrow_dtype(arrow_ipc::root_as_schema(encoded.finished_data()).ok()?.fields()?.get(0))
}

/// What the innermost elements of this type become, and the shape of one. `None` is Arrow's type
/// for a column that has no value to tell by.
pub fn holds(data_type: &DataType) -> Result<Option<(Holds, Vec<usize>)>, Fault> {
    use DataType::*;
    let times = |unit: &TimeUnit, since| {
        let per_second = match unit {
            TimeUnit::Second => 1,
            TimeUnit::Millisecond => 1_000,
            TimeUnit::Microsecond => 1_000_000,
            TimeUnit::Nanosecond => 1_000_000_000,
        };
        Holds::Times { per_second, since }
    };
    if let Some(item) = item(data_type) {
        return holds(item);
    }
    let holds = match data_type {
        _ if let Some(dtype) = plain(data_type) => Holds::Numbers(dtype),
        Date32 => Holds::Measures(DType::I32, "days since 1970".into()),
        Date64 => times(&TimeUnit::Millisecond, " since 1970"),
        Timestamp(unit, _) => times(unit, " since 1970"),
        Time32(unit) => Holds::Measures(
            DType::I32,
            times(unit, " since midnight").meaning().unwrap_or_default(),
        ),
        Time64(unit) => times(unit, " since midnight"),
        Duration(unit) => times(unit, ""),
        Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => {
            Holds::Measures(DType::F64, "decimals, rounded".into())
        }
        text if is_text(text) => Holds::Categories,
        FixedSizeBinary(len) => return Ok(Some((Holds::Numbers(DType::U8), vec![*len as usize]))),
        Dictionary(_, values) if !values.is_nested() && !matches!(**values, Dictionary(..)) => {
            return holds(values);
        }
        Null => return Ok(None),
        other => {
            let kind: String = other.to_string().chars().take_while(|c| *c != '(').collect();
            return Err(Fault::Unfit(format!(
                "holds Arrow's type {kind}, which has no place in an array; write it as columns of numbers or of lists"
            )));
        }
    };
    Ok(Some((holds, Vec::new())))
}

/// The bytes of an array that holds no lists, with its nulls filled.
pub fn encode(
    array: &ArrayRef,
    row_of: &dyn Fn(usize) -> u64,
    column: &mut Column,
) -> Result<Vec<u8>, Fault> {
    use DataType::*;
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        let values = take(dictionary.values(), dictionary.keys(), None)
            .map_err(|cause| Fault::Unfit(format!("cannot be read: {cause}")))?;
        return encode(&values, row_of, column);
    }
    let mut bytes = match array.data_type() {
        Boolean => array.as_boolean().values().iter().map(u8::from).collect(),
        Utf8 => codes(array.as_string::<i32>().iter(), column)?,
        LargeUtf8 => codes(array.as_string::<i64>().iter(), column)?,
        Utf8View => codes(array.as_string_view().iter(), column)?,
        Binary => codes(array.as_binary::<i32>().iter(), column)?,
        LargeBinary => codes(array.as_binary::<i64>().iter(), column)?,
        BinaryView => codes(array.as_binary_view().iter(), column)?,
        Decimal32(_, scale) => decimals::<Decimal32Type>(array, *scale, column),
        Decimal64(_, scale) => decimals::<Decimal64Type>(array, *scale, column),
        Decimal128(_, scale) => decimals::<Decimal128Type>(array, *scale, column),
        Decimal256(_, scale) => decimals::<Decimal256Type>(array, *scale, column),
        plain => {
            let width = match plain {
                FixedSizeBinary(len) => *len as usize,
                _ => plain.primitive_width().expect("`holds` lets no other type through"),
            };
            let data = array.to_data();
            data.buffers()[0][data.offset() * width..][..data.len() * width].to_vec()
        }
    };
    if !is_text(array.data_type()) {
        let per_value =
            if let FixedSizeBinary(len) = array.data_type() { *len as usize } else { 1 };
        let place = |index| format!("in row {}", row_of(index / per_value));
        bytes = column
            .adopt(&bytes, &|index| array.is_null(index / per_value), &place)?
            .unwrap_or(bytes);
    }
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        let missing = || nulls.iter().enumerate().filter(|(_, valid)| !valid).map(|(i, _)| i);
        let place = || format!("in row {}", row_of(missing().next().unwrap_or(0)));
        let width = bytes.len() / array.len();
        let fill = column.fill(nulls.null_count() as u64, place)?;
        let fill = fill.repeat(width / fill.len());
        missing().for_each(|i| bytes[i * width..][..width].copy_from_slice(&fill));
    }
    Ok(bytes)
}

/// Gives a code to each word that an array of categories lists, as pandas does those that no row has.
pub fn reserve_listed(array: &ArrayRef, column: &mut Column) {
    let Some(words) = array.as_any_dictionary_opt().map(|it| it.values()) else { return };
    let short = words.as_string_opt::<i32>().into_iter().flatten();
    let words = short.chain(words.as_string_opt::<i64>().into_iter().flatten()).flatten();
    let words: Vec<_> = words.filter(|word| !column.marks_gap(word)).collect();
    column.vocabulary.reserve(&words);
}

fn codes(
    words: impl Iterator<Item = Option<impl AsRef<[u8]>>>,
    column: &mut Column,
) -> Result<Vec<u8>, Fault> {
    let wording = column.wording;
    let not_text = |_| {
        Fault::Unfit(format!(
            "holds bytes that are not text; if they are images, name it, or the structure that has it, in {}",
            wording.name("images")
        ))
    };
    let mut bytes = Vec::new();
    for word in words {
        bytes.extend(match word {
            Some(word) => column.code(str::from_utf8(word.as_ref()).map_err(not_text)?)?,
            None => [0; 8],
        });
    }
    Ok(bytes)
}

/// Goes through text, which rounds once. Dividing by a power of ten would round twice.
fn decimals<T: DecimalType<Native: std::fmt::Display>>(
    array: &ArrayRef,
    scale: i8,
    column: &mut Column,
) -> Vec<u8> {
    let nearest = |digits| format!("{digits}e{}", -i32::from(scale)).parse().unwrap_or(f64::NAN);
    let reals: Vec<f64> = array.as_primitive::<T>().values().iter().map(nearest).collect();
    // Databases export their ids as decimals with no fraction.
    let is_rounded =
        |(index, real): (usize, &f64)| real.abs() >= 2_f64.powi(53) && array.is_valid(index);
    if reals.iter().enumerate().any(is_rounded) {
        column.remark("has decimals past 2^53, whose last digits float64 lacks; if they are ids, write them as integers or text".into());
    }
    reals.into_iter().flat_map(f64::to_le_bytes).collect()
}
