//! The settings for opening data.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gpufeed::OpenOptions;
use gpufeed::internal::Number;
use pyo3::prelude::*;

use crate::error::Result;
use crate::settings::{Described, Settings, apply, field};

/// An integer keeps all its digits.
struct Fill(Number);

impl<'py> FromPyObject<'_, 'py> for Fill {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let integer = value.extract().map(Number::Integer);
        integer.or_else(|_| value.extract().map(Number::Float)).map(Self)
    }
}

pub fn options(settings: &Settings<'_>) -> Result<OpenOptions> {
    let mut options = gpufeed::Dataset::options();
    apply!(options, settings.word: dtype);
    apply!(options, settings.get: shape as Vec<usize>, columns as Vec<String>, index_folder as PathBuf);
    apply!(options, settings.get: seq_len, learn_vocabularies, default_pad, upright);
    apply!(options, settings.get: images as Vec<String>, ragged as Vec<String>);
    apply!(options, settings.get: storage_options as BTreeMap<String, String>);
    if let Some(schema) = settings.get::<Vec<Described>>("schema")? {
        options = options.schema(schema.into_iter().map(field).collect::<Result<Vec<_>>>()?);
    }
    let vocabularies = settings.get::<BTreeMap<String, Vec<String>>>("vocabularies")?;
    for (column, words) in vocabularies.unwrap_or_default() {
        options = options.vocabulary(column, words);
    }
    for (column, Fill(value)) in settings.get::<BTreeMap<String, _>>("fill")?.unwrap_or_default() {
        options = options.fill_number(Some(column), value);
    }
    if let Some(Fill(value)) = settings.get("default_fill")? {
        options = options.fill_number(None, value);
    }
    for (column, length) in settings.get::<BTreeMap<String, usize>>("pad")?.unwrap_or_default() {
        options = options.pad(column, length);
    }
    Ok(options)
}
