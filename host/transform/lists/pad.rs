//! How a ragged column is padded.

/// The settings of [`Transform::pad`](crate::Transform::pad). By default, rows are padded on the
/// right to the batch's longest: with -100 in a column named `labels`, and with 0 in any other.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pad {
    pub(super) value: Option<f64>,
    pub(super) multiple: usize,
    pub(super) is_left: bool,
    pub(super) mask: Option<String>,
    pub(super) max_length: Option<usize>,
}

impl Default for Pad {
    fn default() -> Self {
        Self { value: None, multiple: 1, is_left: false, mask: None, max_length: None }
    }
}

impl Pad {
    /// What the padding holds. Arithmetic does not change it.
    pub fn value(self, value: impl Into<f64>) -> Self {
        Self { value: Some(value.into()), ..self }
    }

    /// Rounds the batch's width up to a multiple of this.
    pub fn multiple(self, multiple: usize) -> Self {
        Self { multiple, ..self }
    }

    /// Puts the padding before each row's items, as generating text needs it.
    pub fn left(self) -> Self {
        Self { is_left: true, ..self }
    }

    /// Adds an `int64` column of this name, with 1 for each item and 0 for padding.
    pub fn mask(self, name: impl Into<String>) -> Self {
        Self { mask: Some(name.into()), ..self }
    }

    /// Drops the items of a row that come after so many. With an equal
    /// [`multiple`](Self::multiple), all batches have one width.
    pub fn max_length(self, items: usize) -> Self {
        Self { max_length: Some(items), ..self }
    }
}
