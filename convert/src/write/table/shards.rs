//! Matching each shard's columns with the table's.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexSet;

use super::{MAX_COLUMNS, PANDAS_INDEX, Table};
use crate::write::Column;
use crate::write::names::{check_named, distinct};
use crate::{Error, Result};

/// The memory that the columns' buffers share.
const BUFFER_BYTES: usize = 64 << 20;
const ABSENT: &str = "is in no record of some shards, whose rows count as having no value";

impl Table<'_> {
    /// Starts a shard that has these columns. Returns the number of each that is wanted.
    pub fn begin(&mut self, path: &Path, names: &[String]) -> Result<Vec<Option<usize>>> {
        let (settings, is_first) = (self.settings, self.shards.is_empty());
        self.shards.push((path.to_owned(), 0));
        let own = distinct(names);
        if let Some((new, name)) = own.iter().zip(names).find(|(new, name)| new != name) {
            self.note(format!(
                "repeated names were numbered, such as the second {name:?} as {new:?}"
            ));
        }
        // Some writers keep a partition's column in the files too.
        let mut names = own.clone();
        names.extend(self.partitions.names().cloned());
        if is_first {
            // A column in the files may list categories that no folder is named for.
            self.inherited.retain(|name, _| !own.contains(name));
            self.given.extend(self.inherited.clone());
        }
        let chosen: Option<HashSet<_>> =
            self.chosen().map(|all| all.iter().map(String::as_str).collect());
        let is_chosen = |name: &&String| {
            let name = settings.padded_by(name).unwrap_or(name);
            chosen.as_ref().is_none_or(|chosen| chosen.contains(name))
        };
        let wanted: IndexSet<_> = names.iter().filter(is_chosen).collect();
        if is_first || self.is_sparse {
            self.seen.extend(names.iter().cloned());
            if !self.is_sparse {
                self.check_names()?;
            }
            self.add_columns(path, &wanted)?;
        } else {
            self.check_same(path, &wanted)?;
        }
        let is_absent = |(_, name): &(_, &String)| !own.contains(*name);
        self.absent = self.columns.keys().enumerate().filter(is_absent).map(|it| it.0).collect();
        Ok(own.iter().map(|name| self.columns.get_index_of(name)).collect())
    }

    pub(super) fn check_names(&self) -> Result<()> {
        let (settings, first) = (self.settings, &self.shards[0].0);
        let own = self.seen.iter().filter(|name| settings.padded_by(name).is_none()).count();
        match self.name {
            None => check_named(settings, first, &self.seen),
            Some(_) if own == 1 => Ok(()),
            Some(_) => Err(Error::file(
                first,
                format!("has {own} columns, so it cannot take one name; give it without a name"),
            )),
        }
    }

    fn check_same(&self, path: &Path, wanted: &IndexSet<&String>) -> Result<()> {
        // pandas saves an index only where it does not simply count up.
        let matters = |name: &str| self.chosen().is_some() || !name.starts_with(PANDAS_INDEX);
        let lacking = self.columns.keys().find(|name| matters(name) && !wanted.contains(name));
        let extra = wanted.iter().find(|name| matters(name) && !self.columns.contains_key(**name));
        let (first, columns) = (self.shards[0].0.display(), self.settings.wording.name("columns"));
        let mismatch = match (lacking, extra) {
            (Some(name), _) => format!("lacks the column {name:?}, which {first} has"),
            (_, Some(name)) => format!("has a column {name:?}, which {first} lacks"),
            _ => return Ok(()),
        };
        let problem =
            format!("{mismatch}; choose the columns that all shards share with {columns}");
        Err(Error::file(path, problem))
    }

    fn add_columns(&mut self, path: &Path, names: &IndexSet<&String>) -> Result<()> {
        let new: Vec<_> = names.iter().filter(|name| !self.columns.contains_key(**name)).collect();
        let count = self.columns.len() + new.len();
        if count > MAX_COLUMNS {
            return Err(Error::file(
                path,
                format!(
                    "has {count} columns, over the limit of {MAX_COLUMNS}; choose some with {}, or save them as one array",
                    self.settings.wording.name("columns")
                ),
            ));
        }
        for &name in new {
            let given = self.given.get(name).cloned().unwrap_or_default();
            let file = self.scratch.join(format!("{}.column", self.columns.len()));
            let buffer_limit = (BUFFER_BYTES / count).min(1 << 18);
            let mut column = Column::new(name, self.settings, given, file, buffer_limit);
            (column.foreseen, column.waiting_rows) = (self.foreseen.remove(name), self.rows);
            if self.rows > 0 {
                column.remark(ABSENT.into());
            }
            self.columns.insert(name.clone(), Ok(column));
        }
        Ok(())
    }

    /// Ends a shard that gave this many rows.
    pub fn end(&mut self, rows: u64) -> Result<()> {
        let shard = self.shards.last_mut().expect("the shard was begun");
        shard.1 = rows;
        self.rows += rows;
        let (path, partitions) = (shard.0.clone(), std::mem::take(&mut self.partitions));
        for number in std::mem::take(&mut self.absent) {
            self.write(Some(number), |column| {
                if partitions.has(&column.name) {
                    return partitions.write(&path, rows, column);
                }
                column.remark(ABSENT.into());
                column.lack(rows, || "in every record".into())
            })?;
        }
        self.partitions = partitions;
        match self.columns.values().flatten().find(|column| column.rows() != self.rows) {
            None => Ok(()),
            Some(column) => Err(Error::file(
                &path,
                format!(
                    "promises {rows} rows, which column {:?} does not have; write the file again",
                    column.name
                ),
            )),
        }
    }
}
