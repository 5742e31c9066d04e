//! Keyword arguments, with errors that name the one at fault.

use std::str::FromStr;

use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList};

use crate::error::{Raised, Result};

/// A dict in which `None` stands for the default.
#[derive(FromPyObject)]
pub struct Settings<'py>(Bound<'py, PyDict>);

impl<'py> Settings<'py> {
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> Result<Option<T>> {
        let Some(value) = self.0.get_item(name)?.filter(|value| !value.is_none()) else {
            return Ok(None);
        };
        let name = name.trim_start_matches("default_");
        if is_boolean_for_number::<T>(name, &value) {
            let message = format!(
                "{name}: takes numbers, and not True or False; give a number, or leave it out"
            );
            return Err(Raised::Named("ArgumentError", message));
        }
        value.extract().map(Some).map_err(|cause: T::Error| {
            let (py, cause): (_, PyErr) = (value.py(), cause.into());
            let shown: String =
                gpufeed::internal::plain(format!("{value:?}")).chars().take(80).collect();
            if cause.is_instance_of::<pyo3::exceptions::PyTypeError>(py) {
                Raised::Named(
                    "ArgumentError",
                    format!("{name}: is {shown}, but {}", cause.value(py)),
                )
            } else {
                let message = format!("{name}: {shown} is out of range: {}", cause.value(py));
                Raised::Named("SettingError", message)
            }
        })
    }

    pub fn need<T: FromPyObjectOwned<'py>>(&self, name: &str) -> Result<T> {
        self.get(name)?
            .ok_or_else(|| Raised::Named("ArgumentError", format!("{name}: is None; give a value")))
    }

    /// One of the words that name an enum's values.
    pub fn word<T: FromStr<Err = gpufeed::Error>>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.get::<String>(name)?.map(|word| word.parse()).transpose()?)
    }

    /// A number of bytes, or text such as `2GiB`.
    pub fn bytes(&self, name: &str) -> Result<Option<u64>> {
        let Ok(Some(text)) = self.get::<String>(name) else { return self.get(name) };
        text.parse().map(|size: bytesize::ByteSize| Some(size.0)).map_err(|_| {
            let message = format!("{name}: {text:?} is not a size; write one such as \"2GiB\"");
            Raised::Named("SettingError", message)
        })
    }
}

/// The settings whose items stand for values of some type, which may be boolean.
const OF_ANY_TYPE: [&str; 2] = ["fill", "arguments"];

/// The settings for which 1 and 0 are just what `True` and `False` would be meant as.
const YES_OR_NO: [&str; 5] = ["p", "seed", "rank", "epoch", "batches"];

/// Python lets `True` pass for 1, but whoever writes `pad=True` does not mean a length of one.
fn is_boolean_for_number<'py, T: FromPyObjectOwned<'py>>(
    name: &str,
    value: &Bound<'py, PyAny>,
) -> bool {
    let is_boolean = |value: &Bound<'py, PyAny>| value.extract::<bool>().is_ok();
    if let Ok(is_true) = value.extract::<bool>() {
        let is_meant = YES_OR_NO.contains(&name)
            || OF_ANY_TYPE.contains(&name)
            || name == "padding" && !is_true;
        return !is_meant && PyInt::new(value.py(), 1).into_any().extract::<T>().is_ok();
    }
    let items = match value.cast::<PyDict>() {
        _ if OF_ANY_TYPE.contains(&name) => return false,
        Ok(by_column) => by_column.values(),
        Err(_) => value.cast::<PyList>().cloned().unwrap_or_else(|_| PyList::empty(value.py())),
    };
    items.iter().any(|item| is_boolean(&item))
}

/// Calls the builder's method of each name for which there is a setting.
macro_rules! apply {
    ($builder:ident, $settings:ident.$read:ident: $($name:ident $(as $type:ty)?),+) => {$(
        if let Some(value) = $settings.$read$(::<$type>)?(stringify!($name))? {
            $builder = $builder.$name(value);
        }
    )+};
}
pub(crate) use apply;

/// A name, a type and the shape of a row.
pub type Described = (String, String, Vec<usize>);

pub fn field((name, dtype, shape): Described) -> Result<gpufeed::Field> {
    Ok(gpufeed::Field::new(name, dtype.parse()?, shape))
}

pub fn described(field: &gpufeed::Field) -> Described {
    (field.name.clone(), field.dtype.to_string(), field.shape.clone())
}

/// The error for a word that a setting does not take.
pub fn not_one_of(name: &str, word: &str, choices: &str) -> Raised {
    Raised::Named("SettingError", format!("{name}: {word:?} is not one of {choices}"))
}
