//! Views that draw their rows anew in each epoch: `mix`, `sample` and `balance`.

use std::sync::Arc;

use super::Dataset;
use crate::Result;

/// How an epoch's rows are drawn from a dataset's distinct rows.
#[derive(Debug, PartialEq)]
pub struct Draw {
    /// The rows of an epoch.
    pub rows: u64,
}

impl Dataset {
    /// The draw of a view that has `rows` of these distinct rows. `parent` leads from its numbers to these.
    pub(super) fn narrowed_draw(
        &self,
        _rows: u64,
        _is_rising: bool,
        _parent: &dyn Fn(u64) -> u64,
    ) -> Result<Option<Arc<Draw>>> {
        Ok(None)
    }

    /// The draw of a view that has the distinct rows of these, one after another.
    pub(super) fn chained_draw(_parts: &[Self]) -> Result<Option<Arc<Draw>>> {
        Ok(None)
    }
}
