//! The columns that Hive, Spark and pyarrow keep in the names of folders, such as `year=2023`.

use std::collections::HashMap;
use std::path::{Path, PathBuf, absolute};

use gpufeed::DType;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;

use crate::write::{Column, Fault, Holds, element};

/// Stands in a folder's name for a missing value.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// For each key, the value of each shard that has one.
#[derive(Default)]
pub struct Partitions(IndexMap<String, Key>);

#[derive(Default)]
pub struct Key {
    values: HashMap<PathBuf, String>,
    has_gaps: bool,
    /// The type that holds all the values, if they are numbers.
    dtype: Option<DType>,
}

impl Partitions {
    /// Reads the folders between the sources as they were typed and their files. A folder that
    /// holds all the sources, such as a run's `lr=0.1`, is no partition.
    pub fn find<'a>(typed: impl Iterator<Item = &'a Path>, files: &[&Path]) -> Self {
        let folder = |path: &Path| {
            Some(absolute(path).ok()?.ancestors().find(|folder| folder.is_dir())?.to_owned())
        };
        let shared = |a: PathBuf, b: PathBuf| -> PathBuf {
            a.iter().zip(&b).take_while(|(a, b)| a == b).map(|(part, _)| part).collect()
        };
        let depth = typed.filter_map(folder).reduce(shared).map_or(0, |root| root.iter().count());
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut keys = IndexMap::<String, Key>::new();
        for &file in files {
            let whole = absolute(file).unwrap_or_default();
            let parts = whole.parent().into_iter().flatten().skip(depth);
            let pairs = parts.filter_map(|part| part.to_str()?.split_once('='));
            for (name, value) in pairs.filter(|(name, _)| !name.is_empty()) {
                let key = keys.entry(decoded(name)).or_default();
                if value != NULL && !value.is_empty() {
                    key.values.insert(file.to_owned(), decoded(value));
                }
            }
        }
        for key in keys.values_mut() {
            let all = |fits: fn(&str) -> bool| key.values.values().all(|value| fits(value));
            let is_real = |text: &str| {
                text.parse().is_ok_and(f64::is_finite) && element(DType::F64, text).is_some()
            };
            key.has_gaps = key.values.len() < files.len();
            key.dtype = match all(|text| text.parse::<i64>().is_ok()) {
                true => Some(DType::I64),
                false => all(is_real).then_some(DType::F64),
            };
        }
        Self(keys)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Adds the value that all the rows of a shard share.
    pub fn write(&self, shard: &Path, rows: u64, column: &mut Column) -> Result<(), Fault> {
        let key = &self.0[&column.name];
        let dtype = match key.dtype {
            _ if column.is_categories() => None,
            // As in CSV, integers with gaps become floats, which have NaN.
            Some(_) if key.has_gaps && column.given_fill().is_none() => Some(DType::F64),
            dtype => dtype,
        };
        column.declare(dtype.map_or(Holds::Categories, Holds::Numbers), &[])?;
        let Some(text) = key.values.get(shard).filter(|text| !column.marks_gap(text)) else {
            return column.lack(rows, || "in the name of a folder".into());
        };
        let value = match dtype {
            None => column.code(text)?.to_vec(),
            Some(dtype) => element(dtype, text).ok_or_else(|| {
                let fill = column.wording.by_column("fill", &column.name, "0");
                Fault::Unfit(format!(
                    "has gaps, and {dtype} cannot hold {text}; keep it with {fill}"
                ))
            })?,
        };
        column.repeat(&value, rows)
    }
}
