//! From a file's schema to its columns. Each is a leaf of the schema, within any lists and structures.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::Repetition;
use parquet::errors::ParquetError;
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::{ColumnDescPtr, Type};
use serde_json::Value;

use super::kinds::LeafKind;
use crate::source::formats::ArrowTensor;
use crate::source::formats::arrow::classes;

const SHARED_NAME: &str =
    "shares its name with another; give each its own with table.rename_columns";

/// One level of lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ListLevel {
    /// The least definition level that stands for an item. One less is an empty list.
    pub defined: i16,
    /// Its length, if the Arrow schema in the footer fixes that.
    pub fixed: Option<u64>,
}

#[derive(PartialEq)]
pub struct LeafColumn {
    /// A field of a structure is named `structure.field`.
    pub name: String,
    pub stored: ColumnDescPtr,
    /// The lists that it lies within, from the outside in.
    pub lists: Vec<ListLevel>,
    /// This is `Null` if there is a `problem`.
    pub kind: LeafKind,
    /// Why it can never be loaded.
    pub problem: Option<String>,
    /// The row shape of a fixed-shape tensor.
    pub tensor: Option<Vec<usize>>,
    /// Whether it is the `path` of Hugging Face's `Image`, whose `bytes` have the structure's name.
    pub is_path: bool,
    /// What its codes stand for.
    pub classes: Option<Vec<Value>>,
}

impl fmt::Display for LeafColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(shape) = &self.tensor {
            return write!(f, "tensors {shape:?} of {}", self.kind);
        }
        for level in &self.lists {
            f.write_str("lists of ")?;
            level.fixed.map_or(Ok(()), |len| write!(f, "{len} "))?;
        }
        self.kind.fmt(f)
    }
}

/// What the fields above a leaf say of it.
#[derive(Clone, Default)]
struct Ancestry {
    name: String,
    fixed: Vec<Option<u64>>,
    problem: Option<String>,
    tensor: Option<Vec<usize>>,
    is_path: bool,
}

/// Returns a file's columns, in the order in which a row group has their chunks.
pub fn of(file: &FileMetaData) -> Result<Vec<Arc<LeafColumn>>, ParquetError> {
    let stored = file.schema_descr();
    // A tool that rewrites a file may keep an Arrow schema which no longer describes it.
    let schema = parquet_to_arrow_schema(stored, file.key_value_metadata())
        .or_else(|_| parquet_to_arrow_schema(stored, None))?;
    let (mut found, mut defined) = (Vec::new(), Vec::new());
    for field in schema.fields() {
        descend(field, Ancestry { name: field.name().clone(), ..Ancestry::default() }, &mut found);
    }
    stored.root_schema().get_fields().iter().for_each(|it| repeats(it, 0, &[], &mut defined));
    if !found.iter().map(|(above, _)| above.fixed.len()).eq(defined.iter().map(Vec::len)) {
        return Err(ParquetError::General("its schema contradicts itself".into()));
    }
    let mut uses = HashMap::<String, usize>::new();
    found.iter().for_each(|(above, _)| *uses.entry(above.name.clone()).or_default() += 1);
    let mut classes = classes::of(schema.metadata().get(classes::KEY).map(String::as_str));
    let each = found.into_iter().zip(defined).zip(stored.columns());
    let leaves = each.map(|(((above, kind), defined), stored)| {
        let Ancestry { name, fixed, problem, tensor, is_path } = above;
        let problem = problem.or_else(|| (uses[&name] > 1).then(|| SHARED_NAME.into()));
        let kind = problem.map_or(kind, Err);
        let lists = defined.into_iter().zip(fixed);
        Arc::new(LeafColumn {
            stored: Arc::clone(stored),
            lists: lists.map(|(defined, fixed)| ListLevel { defined, fixed }).collect(),
            kind: kind.clone().unwrap_or(LeafKind::Null),
            problem: kind.err(),
            classes: classes.remove(&name),
            name,
            tensor,
            is_path,
        })
    });
    Ok(leaves.collect())
}

fn descend(
    field: &Field,
    mut above: Ancestry,
    found: &mut Vec<(Ancestry, Result<LeafKind, String>)>,
) {
    use DataType::*;
    let (item, fixed) = match field.data_type() {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => (item, None),
        FixedSizeList(item, len) => (item, u64::try_from(*len).ok()),
        Map(entries, _) => {
            above.problem = LeafKind::of(field.data_type()).err();
            (entries, None)
        }
        Struct(parts) => {
            let is_image = above.fixed.is_empty() && is_image(parts);
            for part in parts {
                let mut own =
                    Ancestry { is_path: is_image && part.name() == "path", ..above.clone() };
                if own.problem.is_none() && (!is_image || own.is_path) {
                    own.name = format!("{}.{}", own.name, part.name());
                }
                descend(part, own, found);
            }
            return;
        }
        leaf => return found.push((above, LeafKind::of(leaf))),
    };
    if above.fixed.is_empty() {
        match ArrowTensor::parse(|key| field.metadata().get(key).map(String::as_str), fixed) {
            Ok(tensor) => above.tensor = tensor.map(|tensor| tensor.shape),
            Err(problem) => above.problem = Some(problem.into()),
        }
    }
    above.fixed.push(fixed);
    descend(item, above, found);
}

/// Whether these are the fields of Hugging Face's `Image`.
fn is_image(parts: &Fields) -> bool {
    let fits = |part: &Arc<Field>| {
        matches!(
            (&**part.name(), LeafKind::of(part.data_type())),
            ("bytes", Ok(LeafKind::Binary | LeafKind::Null))
                | ("path", Ok(LeafKind::Text | LeafKind::Null))
        )
    };
    parts.iter().all(fits) && parts.find("bytes").is_some()
}

/// Adds, for each leaf of a node, the definition levels of the repeated nodes on its way.
fn repeats(node: &Type, level: i16, above: &[i16], each: &mut Vec<Vec<i16>>) {
    let info = node.get_basic_info();
    let repetition = if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED };
    let level = level + i16::from(repetition != Repetition::REQUIRED);
    let own = (repetition == Repetition::REPEATED).then_some(level);
    let own = Vec::from_iter(above.iter().copied().chain(own));
    match node.is_primitive() {
        true => each.push(own),
        false => node.get_fields().iter().for_each(|part| repeats(part, level, &own, each)),
    }
}
