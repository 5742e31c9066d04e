//! The columns that Hive, Spark and pyarrow keep in the names of folders, such as `year=2023`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf, absolute};

use gpufeed::DType;
use gpufeed::internal::{partition_number_type as number_type, partition_pair as pair};
use indexmap::IndexMap;
use walkdir::WalkDir;

use crate::write::{Column, Fault, Holds, element};

#[derive(Default)]
pub struct Partitions {
    /// For each key, the value of each shard that has one.
    keys: IndexMap<String, Key>,
    /// The folder just above the partitions, if all the shards have the same.
    pub root: Option<PathBuf>,
}

#[derive(Default)]
pub struct Key {
    values: HashMap<PathBuf, String>,
    has_gaps: bool,
    /// The type that holds all the values, if they are numbers.
    dtype: Option<DType>,
    /// Whether they are text only because two of them are the same number.
    are_alike: bool,
    /// A value with zeros before its digits, as postcodes have.
    padded: Option<String>,
}

/// The values that the partitions below a folder give a key.
pub fn listed(folder: &Path, key: &str) -> BTreeSet<Option<String>> {
    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    let folders =
        entries.filter_entry(|it| it.file_type().is_dir() && pair(it.file_name()).is_some());
    // A partition with no files gives no rows, and so has no code.
    let filled = folders
        .flatten()
        .filter(|it| it.path().read_dir().is_ok_and(|mut all| all.next().is_some()));
    filled.filter_map(|it| pair(it.file_name())).filter(|it| it.0 == key).map(|it| it.1).collect()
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
        let (mut keys, mut roots) = (IndexMap::<String, Key>::new(), HashSet::new());
        for &file in files {
            let whole = absolute(file).unwrap_or_default();
            let parts = || whole.parent().into_iter().flatten();
            let above =
                parts().enumerate().take_while(|(at, it)| *at < depth || pair(it).is_none());
            roots.insert(above.map(|(_, part)| part).collect::<PathBuf>());
            for (name, value) in parts().skip(depth).filter_map(pair) {
                keys.entry(name).or_default().values.extend(value.map(|it| (file.to_owned(), it)));
            }
        }
        for key in keys.values_mut() {
            key.has_gaps = key.values.len() < files.len();
            key.dtype = number_type(key.values.values());
            let is_number = |text| number_type([text].into_iter()).is_some();
            key.are_alike = key.dtype.is_none() && key.values.values().all(is_number);
            // As in CSV, the zero of a month or an hour is not worth a note.
            let is_padded = |text: &&String| matches!(text.as_bytes(), [b'0', b'0'..=b'9', _, ..]);
            key.padded = key.values.values().filter(is_padded).min().cloned();
        }
        let is_one = roots.len() == 1;
        Self { keys, root: roots.into_iter().find(|_| is_one) }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.keys.keys()
    }

    pub fn has(&self, name: &str) -> bool {
        self.keys.contains_key(name)
    }

    pub fn values(&self, name: &str) -> BTreeSet<String> {
        self.keys[name].values.values().cloned().collect()
    }

    /// Adds the value that all the rows of a shard share.
    pub fn write(&self, shard: &Path, rows: u64, column: &mut Column) -> Result<(), Fault> {
        let key = &self.keys[&column.name];
        let dtype = match key.dtype {
            _ if column.is_categories() => None,
            // As in CSV, integers with gaps become floats, which have NaN.
            Some(_) if key.has_gaps && column.given_fill().is_none() => Some(DType::F64),
            dtype => dtype,
        };
        column.declare(dtype.map_or(Holds::Categories, Holds::Numbers), &[])?;
        if key.are_alike && !column.is_categories() {
            column.remark("became categories, since its folders spell one number in several ways, as 01 and 1 do; to have numbers, rename the folders".into());
        }
        if let Some(padded) = key.padded.as_ref().filter(|_| dtype.is_some()) {
            let categories = column.wording.list("categories", &column.name);
            column.remark(format!(
                "has leading zeros, such as {padded:?}, which its numbers do not keep; if they are ids, give {categories}"
            ));
        }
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
