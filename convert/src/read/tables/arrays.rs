//! From Arrow arrays to rows of one shape.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt64Array};
use arrow_schema::DataType;
use arrow_select::take::take;

use super::elements::encode;
use crate::write::{Column, Fault};

/// The values of a list array, and each list's place among them.
pub fn lists(array: &ArrayRef) -> (ArrayRef, Vec<Option<Range<usize>>>) {
    let (values, place): (_, Box<dyn Fn(usize) -> Range<usize>>) = match array.data_type() {
        DataType::List(_) => {
            let (lists, ends) = (array.as_list::<i32>(), array.as_list::<i32>().value_offsets());
            (lists.values(), Box::new(|i| ends[i] as usize..ends[i + 1] as usize))
        }
        DataType::LargeList(_) => {
            let (lists, ends) = (array.as_list::<i64>(), array.as_list::<i64>().value_offsets());
            (lists.values(), Box::new(|i| ends[i] as usize..ends[i + 1] as usize))
        }
        _ => {
            let lists = array.as_fixed_size_list();
            let width = lists.value_length() as usize;
            (lists.values(), Box::new(move |i| i * width..(i + 1) * width))
        }
    };
    (values.clone(), (0..array.len()).map(|i| array.is_valid(i).then(|| place(i))).collect())
}

pub fn pick(
    values: &ArrayRef,
    places: impl Iterator<Item = Option<usize>>,
) -> Result<ArrayRef, Fault> {
    let places: UInt64Array = places.map(|place| place.map(|place| place as u64)).collect();
    if values.is_empty() {
        return Ok(arrow_array::new_null_array(values.data_type(), places.len()));
    }
    take(values, &places, None).map_err(|cause| Fault::Unfit(format!("cannot be read: {cause}")))
}

pub fn uneven(what: &str, column: &Column) -> Fault {
    let pad = column.wording.by_column("pad", &column.name, "LENGTH");
    Fault::Unfit(format!("{what}; pad or cut its outer lists with {pad}"))
}

/// The bytes of an array whose lists have these `widths`. `row_of` gives an index's row number.
pub fn rows(
    mut array: ArrayRef,
    widths: &[usize],
    row_of: &dyn Fn(usize) -> u64,
    column: &mut Column,
) -> Result<Vec<u8>, Fault> {
    let mut per_row = 1;
    for &width in widths {
        let (values, ranges) = lists(&array);
        let lengths = ranges.iter().enumerate().filter_map(|(i, r)| Some((i, r.as_ref()?.len())));
        if let Some((index, len)) = lengths.into_iter().find(|&(_, len)| len != width) {
            let row = row_of(index / per_row);
            let what = format!("has lists of {width} values, but one of {len} in row {row}");
            return Err(uneven(&what, column));
        }
        array = match ranges.first() {
            None => values.slice(0, 0),
            Some(Some(first)) if array.null_count() == 0 => {
                values.slice(first.start, ranges.len() * width)
            }
            Some(_) => {
                let starts = ranges.iter().map(|range| range.as_ref().map(|range| range.start));
                pick(&values, starts.flat_map(|start| (0..width).map(move |i| Some(start? + i))))?
            }
        };
        per_row *= width;
    }
    encode(&array, &|index| row_of(index / per_row), column)
}

/// Adds lists padded or cut to the first of `widths`, and returns their lengths. A missing list is
/// an empty one.
pub fn padded(
    array: &ArrayRef,
    widths: &[usize],
    row_of: &dyn Fn(usize) -> u64,
    column: &mut Column,
) -> Result<Vec<usize>, Fault> {
    let (values, ranges) = lists(array);
    let ranges: Vec<_> = ranges.into_iter().map(Option::unwrap_or_default).collect();
    let kept = || ranges.iter().map(|range| range.clone().take(widths[0]));
    let row_of = |item| {
        let mut lists = kept().enumerate().flat_map(|(number, list)| list.map(move |_| number));
        row_of(lists.nth(item).unwrap_or(0))
    };
    let bytes = rows(pick(&values, kept().flatten().map(Some))?, &widths[1..], &row_of, column)?;
    let (holds, shape) = column.declared().expect("the column was declared");
    let (element_bytes, item_len) = (holds.dtype().size(), shape[1..].iter().product::<usize>());
    let is_short = |range: &Range<usize>| range.len() < widths[0];
    let padding = if ranges.iter().any(is_short) { column.padding()? } else { Vec::new() };
    let mut rest = &bytes[..];
    for len in kept().map(|list| list.len()) {
        let (own, others) = rest.split_at(len * item_len * element_bytes);
        column.append(own)?;
        column.append(&padding.repeat((widths[0] - len) * item_len))?;
        rest = others;
    }
    Ok(ranges.iter().map(Range::len).collect())
}
