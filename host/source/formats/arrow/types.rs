//! Arrow's types, as far as they are arrays of numbers.

use arrow_ipc::{Field, Precision, RecordBatch, Type, UnionMode};

use super::tensor::{ArrowTensor, PERMUTED};
use crate::DType;

/// One level of nesting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Fixed(u64),
    /// Lists of varying length, with offsets of this type.
    List(DType),
}

/// A type that can be loaded.
#[derive(Clone, PartialEq, Eq)]
pub struct Numeric {
    /// The levels of lists, from the outside in.
    pub levels: Vec<Level>,
    /// `None` for Arrow's null type, which a writer gives to a column in which it saw no value.
    pub dtype: Option<DType>,
    /// Whether the last level is a `FixedSizeBinary`, which holds its values itself.
    pub is_binary: bool,
    /// The row shape of a fixed-shape tensor.
    pub tensor: Option<Vec<usize>>,
}

impl Numeric {
    /// Whether two shards can hold one column as these, whatever their types of number.
    pub fn is_shaped_as(&self, other: &Self) -> bool {
        let agree = |pair| !matches!(pair, (&Level::Fixed(a), &Level::Fixed(b)) if a != b);
        // A null may stand for a list, of any depth.
        let reaches = |a: &Self, b: &Self| a.dtype.is_none() || a.levels.len() >= b.levels.len();
        let has_nulls = self.dtype.is_none() || other.dtype.is_none();
        self.levels.iter().zip(&other.levels).all(agree)
            && reaches(self, other)
            && reaches(other, self)
            && (has_nulls || (self.is_binary, &self.tensor) == (other.is_binary, &other.tensor))
    }
}

impl std::fmt::Display for Numeric {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let dtype = self.dtype.map_or("nulls", DType::name);
        if let Some(shape) = &self.tensor {
            return write!(f, "tensors {shape:?} of {dtype}");
        }
        for level in &self.levels {
            match level {
                Level::Fixed(len) => write!(f, "lists of {len} ")?,
                Level::List(DType::I64) => write!(f, "large lists of ")?,
                Level::List(_) => write!(f, "lists of ")?,
            }
        }
        f.write_str(dtype)
    }
}

/// The column's type, or why it cannot be loaded. `convert` is the advice for strings.
pub fn numeric(column: Field, convert: &str) -> Result<Numeric, String> {
    let (mut levels, mut field) = (Vec::new(), column);
    let dtype = loop {
        if field.dictionary().is_some() {
            return Err(format!("holds categories as a dictionary; {convert}"));
        }
        let fixed = field.type_as_fixed_size_list().map(|list| list.listSize());
        let binary = field.type_as_fixed_size_binary().map(|binary| binary.byteWidth());
        levels.push(match (field.type_type(), fixed.or(binary)) {
            (Type::List, _) => Level::List(DType::I32),
            (Type::LargeList, _) => Level::List(DType::I64),
            (_, Some(len @ 0..)) => Level::Fixed(len as u64),
            (Type::Null, _) => break None,
            (kind, _) => break Some(arrow_dtype(field).ok_or_else(|| unusable(kind, convert))?),
        });
        if binary.is_some() {
            break Some(DType::U8);
        }
        let children = field.children().filter(|children| children.len() == 1);
        field = children.ok_or("is a list with no type of items; write the file again")?.get(0);
    };
    let tensor = tensor(column, &levels)?;
    Ok(Numeric { levels, dtype, is_binary: field.type_type() == Type::FixedSizeBinary, tensor })
}

/// Whether it holds strings, or lists of them.
pub fn holds_text(field: Field) -> bool {
    match (field.type_type(), field.children().and_then(|all| all.iter().next())) {
        (Type::List | Type::LargeList | Type::FixedSizeList, Some(item)) => holds_text(item),
        (kind, _) => matches!(kind, Type::Utf8 | Type::LargeUtf8 | Type::Utf8View),
    }
}

/// The element type of a field of single numbers or booleans.
pub fn arrow_dtype(field: Field) -> Option<DType> {
    if let Some(integer) = field.type_as_int() {
        let sign = if integer.is_signed() { "" } else { "u" };
        return format!("{sign}int{}", integer.bitWidth()).parse().ok();
    }
    match field.type_as_floating_point().map(|float| float.precision()) {
        Some(Precision::HALF) => Some(DType::F16),
        Some(Precision::SINGLE) => Some(DType::F32),
        Some(Precision::DOUBLE) => Some(DType::F64),
        _ => (field.type_type() == Type::Bool).then_some(DType::Bool),
    }
}

fn unusable(kind: Type, convert: &str) -> String {
    match kind {
        Type::Utf8 | Type::LargeUtf8 | Type::Utf8View => {
            format!("holds strings; if they are categories, {convert}")
        }
        Type::Struct_ => {
            "holds structures; save table.flatten(), which makes each field a column".into()
        }
        other => format!(
            "holds Arrow's type {other:?}, which is not read; cast it to numbers, or lists of them, and save it again"
        ),
    }
}

fn tensor(column: Field, levels: &[Level]) -> Result<Option<Vec<usize>>, &'static str> {
    let metadata =
        |key: &str| column.custom_metadata()?.iter().find(|pair| pair.key() == Some(key))?.value();
    let list_len = if let [Level::Fixed(len)] = levels { Some(*len) } else { None };
    match ArrowTensor::parse(metadata, list_len)? {
        Some(tensor) if !tensor.names_each_axis() => Err(PERMUTED),
        tensor => Ok(tensor.map(|tensor| tensor.shape)),
    }
}

/// What a column takes from each record batch's lists.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub nodes: usize,
    pub buffers: usize,
    /// Arrays of views, each of which has a further number of buffers that the batch states.
    pub views: usize,
}

impl Footprint {
    /// All the buffers that it takes from this batch.
    pub fn buffers_in(&self, batch: &RecordBatch) -> usize {
        let extra = batch.variadicBufferCounts().into_iter().flatten().take(self.views);
        extra.fold(self.buffers, |all, count| all.saturating_add(count as usize)).min(1 << 48)
    }

    /// The parser has limited the depth of nesting, and the number of fields.
    pub fn add(&mut self, field: Field, before_version_5: bool) {
        self.nodes += 1;
        if field.dictionary().is_some() {
            self.buffers += 2;
            return;
        }
        self.views += usize::from(matches!(field.type_type(), Type::BinaryView | Type::Utf8View));
        self.buffers += match field.type_type() {
            Type::Null | Type::RunEndEncoded => 0,
            Type::FixedSizeList | Type::Struct_ => 1,
            Type::Binary | Type::Utf8 | Type::LargeBinary | Type::LargeUtf8 => 3,
            Type::ListView | Type::LargeListView => 3,
            Type::Union => {
                let is_dense =
                    field.type_as_union().is_some_and(|union| union.mode() == UnionMode::Dense);
                1 + usize::from(is_dense) + usize::from(before_version_5)
            }
            _ => 2,
        };
        field.children().into_iter().flatten().for_each(|child| self.add(child, before_version_5));
    }
}
