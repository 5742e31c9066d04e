//! The columns that a list of shards fills.

mod finish;
mod shards;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::{Column, Fault, Holds};
use crate::partitions::Partitions;
use crate::{Converter, Error, LeftOut, Result, Summary};

pub const MAX_COLUMNS: usize = 20_000;
/// This begins the names of the columns in which pandas saves its index.
pub const PANDAS_INDEX: &str = "__index_level_";

pub struct Table<'a> {
    pub settings: &'a Converter,
    /// The name that the source was given, which its one column takes.
    pub name: Option<&'a str>,
    /// Whether a shard may lack a column, as one of TFRecord does if no record has the feature.
    pub is_sparse: bool,
    pub partitions: Partitions,
    /// For each column, by its name in the source, the type that takes the values of all the
    /// shards.
    pub foreseen: HashMap<String, Holds>,
    /// The names of the columns in the shards whose schemas were seen in advance.
    pub foreseen_names: IndexSet<String>,
    scratch: PathBuf,
    /// The vocabularies whose codes are kept, by the source's names.
    pub given: HashMap<String, Vec<Option<String>>>,
    /// The vocabularies that partitions have in the training split, whose codes are kept too.
    pub inherited: HashMap<String, Vec<Option<String>>>,
    /// The columns, by their names in the source. A column that cannot be used is replaced by the
    /// reason.
    columns: IndexMap<String, Result<Column<'a>, String>>,
    /// The columns of all the shards so far, wanted or not.
    seen: IndexSet<String>,
    /// The columns that the shard being read has no values for, in its file.
    absent: Vec<usize>,
    /// The shards so far, each with its rows. The last is being read.
    shards: Vec<(PathBuf, u64)>,
    /// The rows of all the shards that have ended.
    rows: u64,
    notes: IndexSet<String>,
    pub left_out: Vec<LeftOut>,
    /// The first tar shard's columns of images, whose names later ones keep whatever their formats.
    pub image_columns: Vec<String>,
    /// If the rows are images, the name of each one's file.
    pub file_names: Vec<String>,
}

impl<'a> Table<'a> {
    pub fn new(settings: &'a Converter, name: Option<&'a str>, scratch: PathBuf) -> Result<Self> {
        fs::create_dir(&scratch).map_err(Error::io(&settings.output))?;
        let mut given = HashMap::new();
        if let Some(folder) = &settings.vocabularies {
            for column in Summary::read(folder)?.columns.iter().filter(|it| it.vocabulary.is_some())
            {
                given.insert(column.source_name.clone(), column.read_vocabulary(folder)?);
            }
        }
        Ok(Self {
            settings,
            given,
            inherited: HashMap::new(),
            name,
            is_sparse: false,
            partitions: Partitions::default(),
            foreseen: HashMap::new(),
            foreseen_names: IndexSet::new(),
            scratch,
            seen: IndexSet::new(),
            absent: Vec::new(),
            columns: IndexMap::new(),
            shards: Vec::new(),
            rows: 0,
            notes: IndexSet::new(),
            left_out: Vec::new(),
            image_columns: Vec::new(),
            file_names: Vec::new(),
        })
    }

    /// A folder for files that are needed only on the way.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.insert(note.into());
    }

    /// Whether no shard has been begun.
    pub fn is_empty(&self) -> bool {
        self.shards.is_empty()
    }

    /// The columns that were asked for, if only some were.
    pub fn chosen(&self) -> Option<&'a [String]> {
        self.settings.columns.as_deref().filter(|_| self.name.is_none())
    }

    /// Whether the settings make this a column of categories, whatever it holds.
    pub fn is_categories(&self, name: &str) -> bool {
        self.given.contains_key(name) || self.settings.categories.iter().any(|given| given == name)
    }

    /// The name of the column that has the lengths of `name`, if that is to be padded.
    pub fn lengths_of(&self, name: &str) -> Option<String> {
        self.settings.pads.contains_key(name).then(|| format!("{name}_length"))
    }

    /// Whether values for this column are still wanted.
    pub fn wants(&self, column: Option<usize>) -> bool {
        column.is_some_and(|column| self.columns[column].is_ok())
    }

    /// Lets `add` add values to a column, if it is wanted. A column that proves unfit is left out,
    /// unless the settings ask for it.
    #[inline]
    pub fn write(
        &mut self,
        column: Option<usize>,
        add: impl FnOnce(&mut Column) -> Result<(), Fault>,
    ) -> Result<()> {
        let Some(number) = column else { return Ok(()) };
        match self.columns[number].as_mut().map(add) {
            Ok(Err(fault)) => self.fail(number, fault),
            _ => Ok(()),
        }
    }

    #[cold]
    fn fail(&mut self, number: usize, fault: Fault) -> Result<()> {
        let is_asked_for = self.chosen().is_some() || self.name.is_some();
        let (name, slot) = self.columns.get_index_mut(number).expect("begin gave this number");
        let (first, path) = (&self.shards[0].0, &self.shards[self.shards.len() - 1].0);
        let wording = self.settings.wording;
        match fault {
            Fault::Fatal(error) => Err(error),
            Fault::Io(cause) => Err(Error::io(&self.settings.output)(cause)),
            Fault::Differs { found, expected } => Err(Error::file(
                path,
                format!(
                    "holds {name:?} as {found}, but {} holds it as {expected}; shards must agree, so leave it out with {}, or give different columns as {}",
                    first.display(),
                    wording.name("columns"),
                    wording.named_source()
                ),
            )),
            Fault::Inexact { value, from, to } => Err(Error::file(
                path,
                format!(
                    "column {name:?} is {from} in some shards and {to} in others, which cannot hold the value {value}; write the shards with one type, or leave it out with {}",
                    wording.name("columns")
                ),
            )),
            Fault::Unfit(reason) if is_asked_for || self.settings.pads.contains_key(name) => {
                Err(Error::file(path, format!("column {name:?} {reason}")))
            }
            Fault::Unfit(reason) => {
                let reason =
                    if path == first { reason } else { format!("in {}, {reason}", path.display()) };
                std::mem::replace(slot, Err(reason)).into_iter().for_each(Column::discard);
                Ok(())
            }
        }
    }

    /// Leaves out a column that a writer added by itself, unless it was asked for.
    pub fn leave_index(&mut self, column: Option<usize>, name: &str) -> Result<()> {
        if self.chosen().is_some() {
            return Ok(());
        }
        let columns = self.settings.wording.name("columns");
        let reason =
            format!("is the row index that pandas adds; to keep it, list {name:?} in {columns}");
        self.write(column, |_| Err(Fault::Unfit(reason)))
    }
}
