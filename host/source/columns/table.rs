//! The columns that files turned out to have, before they are a dataset.

use std::path::{Path, PathBuf};

use crate::schema::no_such_column;
use crate::source::Stored;
use crate::{Error, Field, Result};

/// A column that cannot be loaded.
#[derive(Clone)]
pub struct Skipped {
    pub name: String,
    pub path: PathBuf,
    /// The cause and the cure, worded to follow the column's name.
    pub problem: String,
    /// Whether it was `gpufeed convert` that left it out, so that the files do not have it.
    pub is_unconverted: bool,
}

impl Skipped {
    pub fn error(&self) -> Error {
        Error::file(&self.path, self.describe())
    }

    pub fn describe(&self) -> String {
        let place = if self.is_unconverted { ", when you convert its source again" } else { "" };
        format!("column {:?} {}{place}", self.name, self.problem)
    }
}

/// The settings that some file had a use for, going by its format.
#[derive(Clone, Copy, Default)]
pub struct Heeded {
    /// Whether `dtype` and `shape` were used.
    pub layout: bool,
    /// Whether `fill` and `pad` were used.
    pub gaps: bool,
    /// Whether `learn_vocabularies` was used.
    pub words: bool,
    /// Whether folders named `KEY=VALUE` became columns.
    pub partitions: bool,
}

impl Heeded {
    pub const NONE: Self = Self { layout: false, gaps: false, words: false, partitions: false };
    pub const GAPS: Self = Self { gaps: true, ..Self::NONE };
}

impl std::ops::BitOrAssign for Heeded {
    fn bitor_assign(&mut self, other: Self) {
        self.layout |= other.layout;
        self.gaps |= other.gaps;
        self.words |= other.words;
        self.partitions |= other.partitions;
    }
}

#[derive(Default)]
pub struct Table {
    pub columns: Vec<Stored>,
    pub skipped: Vec<Skipped>,
    pub heeded: Heeded,
    /// What was passed over, or may not be as the user means it.
    pub notes: Vec<String>,
}

impl Table {
    pub fn skip(&mut self, name: &str, path: &Path, problem: impl Into<String>) {
        self.skipped.push(Skipped {
            name: name.into(),
            path: path.into(),
            problem: problem.into(),
            is_unconverted: false,
        });
    }

    /// Refuses columns whose shards have different numbers of rows, though the sums may agree.
    pub fn check_shard_ends(&self) -> Result<()> {
        let Some((first, others)) = self.columns.split_first() else { return Ok(()) };
        let pairs =
            others.iter().flat_map(|other| other.segments.iter().zip(first.segments.iter()));
        for (own, usual) in pairs {
            if own.rows() != usual.rows() {
                let problem = format!(
                    "has {} rows, but {} has {}; the columns of a shard need the same number",
                    own.rows(),
                    usual.blobs()[0].path().display(),
                    usual.rows()
                );
                return Err(Error::file(own.blobs()[0].path(), problem));
            }
        }
        Ok(())
    }

    pub fn extend(&mut self, other: Self) {
        self.columns.extend(other.columns);
        self.skipped.extend(other.skipped);
        self.heeded |= other.heeded;
        self.notes.extend(other.notes);
    }
}

/// The error for a name that none of `fields` has, with the cause if it was left out.
pub fn absent_column<'a>(
    name: &str,
    skipped: &[Skipped],
    fields: impl Iterator<Item = &'a Field>,
) -> Error {
    let skipped = skipped.iter().find(|skipped| skipped.name == name);
    skipped.map_or_else(|| no_such_column(name, fields), Skipped::error)
}
