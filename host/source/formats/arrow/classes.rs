//! The names that Hugging Face gives to a column's classes, in the metadata of Arrow and Parquet.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::source::Stored;
use crate::{Error, Result};

pub const KEY: &str = "huggingface";

/// For each column of `ClassLabel`s, or of lists of them, the names by code. `text` is what the
/// metadata has under [`KEY`].
pub fn of(text: Option<&str>) -> HashMap<String, Vec<Value>> {
    let metadata: Value = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let features = metadata["info"]["features"].as_object().into_iter().flatten();
    features.filter_map(|(column, feature)| Some((column.clone(), names(feature)?))).collect()
}

/// A list is written as an array of one feature, or as an object that has a `feature`.
fn names(feature: &Value) -> Option<Vec<Value>> {
    match feature.get(0).or(feature.get("feature")) {
        Some(item) => names(item),
        None => feature["names"].as_array().cloned(),
    }
}

/// What a column's codes stand for, and a shard that says so.
#[derive(Default)]
pub struct ClassNames(Option<(PathBuf, Vec<Value>)>);

impl ClassNames {
    pub fn new(shard: &Path, names: Option<Vec<Value>>) -> Self {
        Self(names.map(|names| (shard.into(), names)))
    }

    /// A shard may know more classes than the others, but a code must not stand for two.
    pub fn extend(&mut self, column: &str, other: Self) -> Result<()> {
        let Some((shard, names)) = other.0 else { return Ok(()) };
        let (first, usual) = self.0.get_or_insert_with(|| (shard.clone(), Vec::new()));
        if let Some(code) = names.iter().zip(&*usual).position(|(own, usual)| own != usual) {
            let problem = format!(
                "has the class {} as code {code} of {column:?}, but {} has {}; give them the same codes with align_labels_with_mapping, and save them again",
                names[code],
                first.display(),
                usual[code]
            );
            return Err(Error::file(&shard, problem));
        }
        if names.len() > usual.len() {
            (*first, *usual) = (shard, names);
        }
        Ok(())
    }

    pub fn give_to(self, column: &mut Stored) {
        let Some((_, names)) = self.0 else { return };
        // A table's categories end with a null, whose code stands for the missing values.
        column.missing_code = names.iter().position(Value::is_null);
        let word = |name: &Value| name.as_str().or(name.as_null().map(|()| "")).map(String::from);
        column.vocabulary = names.iter().map(word).collect();
    }
}
