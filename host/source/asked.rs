//! What the options ask of one column.

use std::borrow::Cow;

use super::decode::Number;
use super::options::{OpenOptions, length_name};
use crate::{DType, Error, Result};

impl OpenOptions {
    /// Whether only some columns were asked for.
    pub(super) fn has_chosen(&self) -> bool {
        self.chosen_set.is_some()
    }

    pub(super) fn is_chosen(&self, column: &str) -> bool {
        self.chosen_set.as_ref().is_some_and(|all| all.contains(column))
    }

    /// Whether a stored column is needed, for itself or for its lengths.
    pub(super) fn wants(&self, column: &str) -> bool {
        !self.has_chosen() || self.is_chosen(column) || self.is_chosen(&length_name(column))
    }

    /// Whether a column was asked for as encoded images.
    #[cfg(any(feature = "arrow", feature = "tfrecord", feature = "webdataset"))]
    pub(super) fn has_images_in(&self, column: &str) -> bool {
        self.images.iter().any(|name| name == column)
    }

    pub(super) fn is_ragged(&self, column: &str) -> bool {
        self.ragged_set.contains(column)
    }

    /// Refuses the settings that would give a ragged column another form.
    pub(crate) fn check_ragged(&self) -> Result<()> {
        for name in self.ragged_set.iter() {
            let conflict = match () {
                _ if self.pads.contains_key(name) => {
                    "is in `pad` too, which gives its rows one length"
                }
                _ if self.images.contains(name) => "is in `images` too",
                _ if self.seq_len.is_some() => "would be cut by `seq_len` into rows of one length",
                _ => continue,
            };
            return Err(Error::setting("ragged", format!("{name:?} {conflict}; choose one")));
        }
        Ok(())
    }

    /// The options for a file that is to give the column `name`. Choosing among its columns by any
    /// other name could leave one alone, which would then be taken for `name`.
    pub(crate) fn for_column(&self, name: Option<&str>) -> Cow<'_, Self> {
        match name.filter(|_| self.has_chosen()) {
            Some(name) => Cow::Owned(self.clone().columns([name])),
            None => Cow::Borrowed(self),
        }
    }

    /// The fill of a column of this type.
    pub(super) fn fill_of(&self, column: &str, dtype: DType) -> Result<Option<Number>> {
        match self.fills.get(column) {
            None => Ok(self.default_fill.filter(|value| value.fits(dtype))),
            Some(&value) if value.fits(dtype) && !value.loses_digits(dtype) => Ok(Some(value)),
            Some(value) => Err(Error::setting(
                "fill",
                format!(
                    "column {column:?} holds {dtype}, which has no value {value}; give one that it has"
                ),
            )),
        }
    }

    /// As `fill_of`. A fill that is meant for all columns must not turn a gap into one of the `words`.
    #[cfg(any(feature = "parquet", feature = "tfrecord"))]
    pub(super) fn fill_beside(
        &self,
        column: &str,
        dtype: DType,
        words: Option<&[String]>,
    ) -> Result<Option<Number>> {
        let count = words.filter(|_| !self.fills.contains_key(column)).map_or(0, <[_]>::len);
        Ok(self.fill_of(column, dtype)?.filter(|&code| match code {
            Number::Integer(code) => !(0..count as i128).contains(&code),
            Number::Float(code) => !(0.0..count as f64).contains(&code),
        }))
    }

    /// The type of a column that is stored as `dtype`, which is `float64` if it must make room for NaN.
    #[cfg(feature = "parquet")]
    pub(super) fn dtype_for_fill(&self, column: &str, dtype: DType, has_nulls: bool) -> DType {
        match self.fills.get(column).copied().or(self.default_fill.filter(|_| has_nulls)) {
            Some(Number::Float(fill)) if fill.is_nan() && !dtype.is_float() => DType::F64,
            _ => dtype,
        }
    }

    /// The length to which a column is padded. The `pad` that is meant for all columns applies only if
    /// its length `varies`.
    pub(super) fn pad_of(&self, column: &str, varies: bool) -> Option<usize> {
        self.pads
            .get(column)
            .copied()
            .or(self.default_pad.filter(|_| varies && !self.is_ragged(column)))
    }
}
