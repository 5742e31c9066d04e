//! A dataset's columns, which have different names and the same number of rows.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use super::composed::Composed;
use crate::dataset::arithmetic::MAX_ROWS;
use crate::{Error, Result};

/// Finding a column or adding one costs the same however many there are.
#[derive(Clone, Default)]
pub struct ColumnList {
    list: Vec<Arc<Composed>>,
    by_name: HashSet<ByName>,
}

/// A column that stands for its name, so that copying the set copies no text.
#[derive(Clone)]
struct ByName(Arc<Composed>);

impl ColumnList {
    pub fn of(columns: impl IntoIterator<Item = Arc<Composed>>) -> Result<Arc<Self>> {
        let mut all = Self::default();
        all.extend(columns)?;
        match all.is_empty() {
            true => Err(Error::Data("a dataset needs at least one column".into())),
            false => Ok(Arc::new(all)),
        }
    }

    pub fn extend(&mut self, columns: impl IntoIterator<Item = Arc<Composed>>) -> Result<()> {
        for column in columns {
            if let Some(problem) = self.problem(&column) {
                return Err(Error::Data(problem));
            }
            self.by_name.insert(ByName(Arc::clone(&column)));
            self.list.push(column);
        }
        Ok(())
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Composed>> {
        self.by_name.get(name).map(|found| &found.0)
    }

    /// Why the column cannot be added, if it cannot.
    fn problem(&self, column: &Composed) -> Option<String> {
        let (name, rows) = (&column.field.name, column.rows());
        if self.named(name).is_some() {
            return Some(format!(
                "two columns are named {name:?}; give each its own name, and give a column's shards as a glob"
            ));
        }
        if let Some(first) = self.list.first().filter(|first| first.rows() != rows) {
            return Some(format!(
                "column {} has {rows} rows, but column {} has {}; all columns need the same number",
                column.describe(),
                first.describe(),
                first.rows()
            ));
        }
        column.field.problem().or_else(|| {
            let problem = match rows {
                0 => "is empty: it has 0 rows; check what wrote it".into(),
                1..=MAX_ROWS => return None,
                _ => format!("has {rows} rows, over the limit of {MAX_ROWS}"),
            };
            Some(format!("column {} {problem}", column.describe()))
        })
    }
}

impl Deref for ColumnList {
    type Target = [Arc<Composed>];

    fn deref(&self) -> &Self::Target {
        &self.list
    }
}

impl Borrow<str> for ByName {
    fn borrow(&self) -> &str {
        &self.0.field.name
    }
}

impl Hash for ByName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.field.name.hash(state);
    }
}

impl PartialEq for ByName {
    fn eq(&self, other: &Self) -> bool {
        self.0.field.name == other.0.field.name
    }
}

impl Eq for ByName {}
