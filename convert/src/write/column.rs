//! One column on its way to a file.

use std::io;
use std::path::{Path, PathBuf};

use super::gaps::Role;
use super::npy::Npy;
use super::vocabulary::Vocabulary;
use super::{Holds, write_json};
use crate::wording::Wording;
use crate::{ColumnSummary, Converter, Error, Result, Summary};

/// Why values could not be added to a column.
pub enum Fault {
    /// The column cannot be used. The others can.
    Unfit(String),
    /// Another shard gives the column a type that does not go with this one's.
    Differs {
        found: String,
        expected: String,
    },
    /// The shards' types go together, but for one value.
    Inexact {
        value: String,
        from: String,
        to: String,
    },
    Io(io::Error),
    Fatal(Error),
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

pub struct Column<'a> {
    /// The name in the source.
    pub name: String,
    pub wording: Wording,
    pub vocabulary: Vocabulary,
    /// The type that takes the values of all the shards, where that is known in advance.
    pub(super) foreseen: Option<Holds>,
    pub(super) is_categories: bool,
    pub(super) path: PathBuf,
    pub(super) buffer_limit: usize,
    /// The stored type and its file, once `declare` has been called.
    pub(super) file: Option<(Holds, Npy)>,
    /// What the source now holds, which `adopt` turns into what is stored.
    pub(super) incoming: Option<Holds>,
    /// Notes for the summary, each worded to follow the column's name.
    pub(super) remarks: Vec<String>,

    pub(super) role: Role,
    pub(super) own_fill: Option<&'a str>,
    pub(super) default_fill: Option<&'a str>,
    pub(super) gap_words: &'a [String],
    /// The bytes of those `gap_words` that are values of the incoming type.
    pub(super) gap_elements: Vec<Vec<u8>>,
    pub(super) missing: u64,
    /// The rows with no value that came before the type was known.
    pub(super) waiting_rows: u64,
    pub(super) suggested: Option<(Holds, Vec<usize>)>,
}

impl<'a> Column<'a> {
    pub(super) fn new(
        name: &str,
        settings: &'a Converter,
        given: Vec<Option<String>>,
        path: PathBuf,
        buffer_limit: usize,
    ) -> Self {
        let role = match settings.padded_by(name) {
            Some(_) => Role::Lengths,
            None if settings.pads.contains_key(name) => Role::Padded,
            None => Role::Values,
        };
        Self {
            name: name.into(),
            wording: settings.wording,
            is_categories: !given.is_empty() || settings.categories.iter().any(|it| it == name),
            vocabulary: Vocabulary::new(given, settings),
            foreseen: None,
            path,
            buffer_limit,
            file: None,
            incoming: None,
            remarks: Vec::new(),
            role,
            own_fill: settings.fills.get(name).map(String::as_str),
            default_fill: settings.default_fill.as_deref(),
            gap_words: if role == Role::Lengths { &[] } else { &settings.missing },
            gap_elements: Vec::new(),
            missing: 0,
            waiting_rows: 0,
            suggested: None,
        }
    }

    /// Whether the settings make this a column of categories, whatever the source holds.
    pub fn is_categories(&self) -> bool {
        self.is_categories
    }

    /// Adds a note to the summary, once. It is worded to follow the column's name.
    pub fn remark(&mut self, remark: String) {
        if !self.remarks.contains(&remark) {
            self.remarks.push(remark);
        }
    }

    /// The stored type and row shape, once declared.
    pub fn declared(&self) -> Option<(&Holds, &[usize])> {
        self.file.as_ref().map(|(holds, npy)| (holds, &npy.field.shape[..]))
    }

    pub(super) fn holds(&self) -> &Holds {
        self.declared().expect("the column was declared").0
    }

    pub fn rows(&self) -> u64 {
        self.waiting_rows + self.file.as_ref().map_or(0, |(_, npy)| npy.rows())
    }

    /// Adds elements of the stored type, little-endian.
    #[inline]
    pub fn append(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        Ok(self.file.as_mut().expect("the column was declared").1.append(bytes)?)
    }

    /// Adds one element many times.
    pub fn repeat(&mut self, element: &[u8], count: u64) -> Result<(), Fault> {
        const AT_ONCE: u64 = 1 << 16;
        let piece = element.repeat(count.min(AT_ONCE) as usize);
        (0..count / AT_ONCE).try_for_each(|_| self.append(&piece))?;
        self.append(&piece[..(count % AT_ONCE) as usize * element.len()])
    }

    /// The element that stands for a category.
    pub fn code(&mut self, word: &str) -> Result<[u8; 8], Fault> {
        let is_gap = self.marks_gap(word);
        self.missing += u64::from(is_gap);
        let word = if is_gap { self.own_fill } else { Some(word) };
        self.vocabulary.code(word).map(i64::to_le_bytes).map_err(Fault::Unfit)
    }

    pub(super) fn discard(self) {
        self.file.into_iter().for_each(|(_, npy)| npy.discard());
    }

    /// Moves the column's files into `folder` under `name`, and adds it to the summary.
    pub(super) fn finish(
        mut self,
        name: String,
        folder: &Path,
        summary: &mut Summary,
    ) -> Result<()> {
        let fill = self.fill_text().filter(|_| self.missing > 0).map(str::to_owned);
        let (holds, mut npy) = self.file.expect("a column with rows was declared");
        let path = folder.join(format!("{name}.npy"));
        let mut column = ColumnSummary {
            source_name: self.name,
            dtype: npy.field.dtype,
            shape: npy.field.shape.clone(),
            missing: self.missing,
            fill,
            categories: None,
            vocabulary: None,
            meaning: holds.meaning(),
            name,
        };
        if holds == Holds::Categories {
            if let added @ 1.. = self.vocabulary.additions() {
                self.remarks.push(format!(
                    "has {added} categories that the given vocabulary lacks; their codes follow its last"
                ));
            }
            let (words, codes) = self.vocabulary.settle();
            npy.renumber(&codes).map_err(Error::io(&path))?;
            let file = format!("{}.vocabulary.json", column.name);
            write_json(&folder.join(&file), &words)?;
            (column.categories, column.vocabulary) = (Some(words.len()), Some(file));
        }
        summary
            .notes
            .extend(self.remarks.iter().map(|it| format!("column {:?} {it}", column.name)));
        summary.bytes += npy.finish(&path).map_err(Error::io(&path))?;
        summary.columns.push(column);
        Ok(())
    }
}
