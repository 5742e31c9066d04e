//! From the fields of an Arrow schema to columns.

use std::ops::Range;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, Schema};
use gpufeed::DType;
use gpufeed::internal::ArrowTensor;

use super::arrays::{lists, padded, pick, rows, uneven};
use super::elements::{holds, item, reserve_listed};
use super::spool::ImageField;
use crate::read::images::encoded::Dropped;
use crate::write::{Column, Fault, Holds, PANDAS_INDEX, Table};
use crate::{Error, Result};

/// The most elements that missing and short lists may grow to at once.
const PIECE_ELEMENTS: usize = 1 << 22;
/// The most elements in a row whose list may be missing.
const MAX_FILLED_ELEMENTS: usize = 1 << 27;

/// A field that becomes a column: one of the table's, or one within its structs.
pub struct Leaf {
    /// The table's field that it is or lies in.
    pub root: usize,
    /// The way down through structs.
    children: Vec<usize>,
    pub column: Option<usize>,
    /// The length to pad to, and the column of lengths.
    pad: Option<(usize, Option<usize>)>,
    /// The row shape of a fixed-shape tensor.
    tensor: Option<Vec<usize>>,
    /// What its elements become, and the shape of one, unless it has only nulls in this shard.
    elements: Option<(Holds, Vec<usize>)>,
}

impl Leaf {
    /// Starts a shard with this schema. The fields of images are returned apart from the leaves.
    pub fn begin(
        path: &Path,
        schema: &Schema,
        table: &mut Table,
    ) -> Result<(Vec<Self>, Vec<ImageField>)> {
        let images = &table.settings.images;
        let mut found = Vec::new();
        for (name, way, field) in flatten(schema, table.name, images) {
            // A struct that is null in all of a shard's rows is saved without its fields.
            let (count, prefix) = (found.len(), format!("{name}."));
            if field.data_type().is_null() {
                let is_inner =
                    |it: &&String| it.starts_with(&prefix) && schema.index_of(it).is_err();
                let inner = table.foreseen_names.iter().filter(is_inner);
                found.extend(inner.map(|inner| (inner.clone(), way.clone(), field)));
            }
            found.extend((found.len() == count).then_some((name, way, field)));
        }
        let with_lengths =
            |(name, ..): &(String, _, _)| [Some(name.clone()), table.lengths_of(name)];
        let names: Vec<_> = found.iter().flat_map(with_lengths).flatten().collect();
        let mut numbers = table.begin(path, &names)?.into_iter();
        let (mut leaves, mut encoded) = (Vec::new(), Vec::new());
        for (name, way, field) in found {
            let column = numbers.next().flatten();
            let pad = table.settings.pads.get(&name).map(|&len| (len, numbers.next().flatten()));
            if way.len() == 1 && images.contains(&name) {
                if pad.is_some() {
                    let problem = format!("{name:?} holds images, and not lists; leave it out");
                    return Err(Error::setting("pad", problem));
                }
                let (root, name) = (way[0], field.name().clone());
                encoded.extend(column.map(|column| ImageField { root, name, column }));
                continue;
            }
            if name.starts_with(PANDAS_INDEX) {
                table.leave_index(column, &name)?;
            }
            let (mut tensor, mut elements) = (None, None);
            table.write(column, |_| {
                tensor = tensor_shape(field)?;
                elements = holds(field.data_type())?;
                Ok(())
            })?;
            let children = way[1..].to_vec();
            leaves.push(Self { root: way[0], children, column, pad, tensor, elements });
        }
        Ok((leaves, encoded))
    }

    /// Adds this leaf's part of a root array, which has the shard's rows from `first_row` on, except
    /// those that were `dropped`.
    pub fn write(
        &self,
        root: &ArrayRef,
        first_row: u64,
        dropped: &Dropped,
        table: &mut Table,
    ) -> Result<()> {
        let mut lengths = Vec::new();
        table.write(self.column, |column| {
            let mut array = root.clone();
            for &child in &self.children {
                let parent = array.as_struct();
                // What lies under a missing struct is arbitrary.
                let places = (0..parent.len()).map(|i| parent.is_valid(i).then_some(i));
                array = match parent.null_count() {
                    0 => parent.column(child).clone(),
                    _ => pick(parent.column(child), places)?,
                };
            }
            if array.is_empty() {
                return Ok(());
            }
            if first_row == 0 {
                reserve_listed(&array, column);
            }
            let count = array.len();
            let elements = self.elements.clone();
            // Writers give a column that has no values any type, so its type does not count.
            let Some((holds, element)) =
                elements.clone().filter(|_| array.logical_null_count() < count)
            else {
                if let Some((holds, element)) = elements
                    && let Ok((shape, _)) = self.shape(&array, element, column)
                {
                    column.suggest(holds, shape);
                }
                lengths = self.pad.map_or(Vec::new(), |_| lengths_of(&array));
                return column
                    .lack(count as u64, || format!("in row {}", dropped.row(first_row, 0)));
            };
            if column.is_categories() && !element.is_empty() {
                return Err(Fault::Unfit("holds raw bytes, which cannot be categories".into()));
            }
            let (shape, widths) = self.shape(&array, element, column)?;
            column.declare(holds, &shape)?;
            let piece_rows = (PIECE_ELEMENTS / widths.iter().product::<usize>()).max(1);
            for start in (0..array.len()).step_by(piece_rows) {
                let piece = array.slice(start, piece_rows.min(array.len() - start));
                let row_of = |index| dropped.row(first_row, start + index);
                match self.pad {
                    Some(_) => lengths.extend(padded(&piece, &widths, &row_of, column)?),
                    None => {
                        let bytes = rows(piece, &widths, &row_of, column)?;
                        column.append(&bytes)?;
                    }
                }
            }
            Ok(())
        })?;
        table.write(self.pad.and_then(|(_, column)| column), |column| {
            column.declare(Holds::Numbers(DType::I64), &[])?;
            lengths.iter().try_for_each(|length| column.append(&length.to_le_bytes()))
        })
    }

    /// The shape of a row, and the length of the lists at each level.
    fn shape(
        &self,
        array: &ArrayRef,
        element_shape: Vec<usize>,
        column: &Column,
    ) -> Result<(Vec<usize>, Vec<usize>), Fault> {
        let known = column.declared().map(|(_, shape)| shape).filter(|_| self.tensor.is_none());
        let mut widths = Vec::new();
        let mut level = array.clone();
        while item(level.data_type()).is_some() {
            let (values, ranges) = lists(&level);
            let width = match (level.data_type(), self.pad) {
                (_, Some((length, _))) if widths.is_empty() => Some(length),
                (DataType::FixedSizeList(_, width), _) => Some(*width as usize),
                _ => (known.and_then(|shape| shape.get(widths.len()).copied()))
                    .or_else(|| ranges.iter().flatten().map(Range::len).find(|&len| len > 0)),
            };
            widths.push(width.ok_or_else(|| uneven("starts with empty or missing lists", column))?);
            level = values;
        }
        if self.pad.is_some() && widths.is_empty() {
            return Err(Fault::Unfit("holds no lists, so it cannot be padded".into()));
        }
        let elements = widths.iter().fold(1_usize, |all, &width| all.saturating_mul(width));
        if elements > MAX_FILLED_ELEMENTS {
            return Err(Fault::Unfit(format!(
                "has rows of {elements} elements, over the limit of {MAX_FILLED_ELEMENTS}; split them"
            )));
        }
        let tensor = self.tensor.as_ref().filter(|_| self.pad.is_none());
        Ok(([tensor.unwrap_or(&widths).clone(), element_shape].concat(), widths))
    }
}

/// The length of each list in an array that has no values. What is not a list counts as an empty one.
fn lengths_of(array: &ArrayRef) -> Vec<usize> {
    match item(array.data_type()) {
        Some(_) => lists(array).1.into_iter().map(|list| list.map_or(0, |it| it.len())).collect(),
        None => vec![0; array.len()],
    }
}

/// The name of each field that becomes a column, the way down to it, and the field. A lone one
/// takes the name that its source was `given`.
pub fn flatten<'a>(
    schema: &'a Schema,
    given: Option<&str>,
    images: &[String],
) -> Vec<(String, Vec<usize>, &'a Field)> {
    let roots = schema.fields().iter().enumerate();
    let mut left: Vec<_> = roots.map(|(n, it)| (it.name().clone(), vec![n], &**it)).rev().collect();
    let mut found = Vec::new();
    while let Some((name, way, field)) = left.pop() {
        let own = given.filter(|_| schema.fields().len() == 1).unwrap_or(&name);
        let is_images = way.len() == 1 && images.iter().any(|it| it == own);
        let (DataType::Struct(children), false) = (field.data_type(), is_images) else {
            found.push((name, way, field));
            continue;
        };
        left.extend(children.iter().enumerate().rev().map(|(number, child)| {
            (format!("{name}.{}", child.name()), [&way[..], &[number]].concat(), &**child)
        }));
    }
    if let (Some(given), [(name, ..)]) = (given, &mut found[..]) {
        *name = given.to_owned();
    }
    found
}

fn tensor_shape(field: &Field) -> Result<Option<Vec<usize>>, Fault> {
    let list_len = match field.data_type() {
        DataType::FixedSizeList(_, len) => u64::try_from(*len).ok(),
        _ => None,
    };
    let tensor = ArrowTensor::parse(|key| field.metadata().get(key).map(String::as_str), list_len);
    Ok(tensor.map_err(|problem| Fault::Unfit(problem.into()))?.map(|tensor| tensor.shape))
}
