//! A dataset that only describes columns, whose rows come from elsewhere.

use super::Dataset;
use crate::source::{Run, Stored};
use crate::{Field, Result, store};

impl Dataset {
    /// A dataset with these columns and one row of zeros.
    pub(crate) fn describing(fields: Vec<Field>) -> Result<Self> {
        let column = |field: Field| {
            let zeros = store::of_values(vec![0_u8; field.row_bytes()]);
            let run = Run::dense(&zeros, 0, 1, field.row_bytes());
            Stored::new(field, vec![Box::new(run)])
        };
        Self::new(fields.into_iter().map(column).collect(), Vec::new())
    }
}
