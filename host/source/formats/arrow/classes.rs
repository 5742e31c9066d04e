//! The names that Hugging Face gives to a column's classes, in the schema's metadata.

use std::collections::HashMap;

use arrow_ipc::Schema;
use serde_json::Value;

/// For each column of `ClassLabel`s, or of lists of them, the names by code.
pub fn of(schema: Schema) -> HashMap<String, Vec<Value>> {
    let pairs = schema.custom_metadata().into_iter().flatten();
    let text = pairs.filter(|pair| pair.key() == Some("huggingface")).find_map(|pair| pair.value());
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
