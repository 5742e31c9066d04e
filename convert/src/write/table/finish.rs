//! From a table whose shards have all been read to its files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gpufeed::internal::NAMES_FILE;

use super::Table;
use crate::write::names::file_stem;
use crate::write::write_json;
use crate::{Error, LeftOut, Result, SourceSummary, Summary};

impl Table<'_> {
    /// Moves the columns into `folder`, beside those that the summary already has.
    pub fn finish(mut self, folder: &Path, summary: &mut Summary) -> Result<()> {
        if self.rows == 0 {
            return Err(Error::file(&self.shards[0].0, "has no rows; check what wrote it"));
        }
        self.check_names()?;
        (0..self.columns.len()).try_for_each(|n| self.write(Some(n), |it| it.stop_waiting()))?;
        let (rows, first) = (self.rows, &self.shards[0].0);
        let is_unpadded = |name: &&String| {
            let is_own =
                self.name.map_or(self.wants(self.columns.get_index_of(*name)), |it| it == *name);
            is_own && self.lengths_of(name).is_some_and(|it| !self.columns.contains_key(&it))
        };
        if let Some(name) = self.settings.pads.keys().find(is_unpadded) {
            let problem = format!("{name:?} in {} holds no lists; leave it out", first.display());
            return Err(Error::setting("pad", problem));
        }
        if summary.rows != 0 && summary.rows != rows {
            return Err(Error::file(
                first,
                format!(
                    "gives {rows} rows, but {} gives {}; sources that go side by side need the same number",
                    summary.sources[0].path, summary.rows
                ),
            ));
        }
        if self.columns.values().all(Result::is_err) {
            let reasons = self.columns.iter().take(5).filter_map(|(name, column)| {
                column.as_ref().err().map(|reason| format!(". Column {name:?} {reason}"))
            });
            let reasons: String = reasons.collect();
            return Err(Error::file(first, format!("has no column that can be used{reasons}")));
        }
        summary.rows = rows;
        let mut taken: HashSet<_> = summary.columns.iter().map(|c| c.name.to_lowercase()).collect();
        for (number, (source_name, column)) in self.columns.into_iter().enumerate() {
            match column {
                Ok(mut column) => {
                    let name = self.name.filter(|_| number == 0).unwrap_or(&source_name);
                    let stem = file_stem(name, &mut taken);
                    if stem != name {
                        column.remark(format!("is the source's {name:?}, renamed to suit a file"));
                    }
                    column.finish(stem, folder, summary)?;
                }
                Err(reason) => summary.left_out.push(LeftOut { name: source_name, reason }),
            }
        }
        summary.notes.extend(self.notes);
        summary.left_out.extend(self.left_out);
        let source = |(path, rows): (PathBuf, u64)| SourceSummary {
            path: path.to_string_lossy().into(),
            rows,
        };
        summary.sources.extend(self.shards.into_iter().map(source));
        if !self.file_names.is_empty() {
            write_json(&folder.join(NAMES_FILE), &self.file_names)?;
            summary.file_names = Some(NAMES_FILE.into());
        }
        Ok(())
    }
}
