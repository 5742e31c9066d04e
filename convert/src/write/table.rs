//! The columns that a list of shards fills.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::vocabulary::Vocabulary;
use super::{Column, Fault, write_json};
use crate::{Converter, Error, LeftOut, Result, SourceSummary, Summary};

pub const MAX_COLUMNS: usize = 20_000;
/// Begins the names of the columns in which pandas saves its index.
pub const PANDAS_INDEX: &str = "__index_level_";
/// Shared among the columns.
const BUFFER_BYTES: usize = 64 << 20;
const FILE_NAMES: &str = "files.json";

pub struct Table<'a> {
    pub settings: &'a Converter,
    /// The name that the source was given, which its one column takes.
    pub name: Option<&'a str>,
    scratch: PathBuf,
    /// The vocabularies of the earlier conversion that the settings name, by the source's names.
    given: HashMap<String, Vec<Option<String>>>,
    /// By the source's names. A column that cannot be used is replaced by the reason.
    columns: IndexMap<String, Result<Column, String>>,
    /// The shards so far, each with its rows. The last is being read.
    shards: Vec<(PathBuf, u64)>,
    /// Of all the shards that have ended.
    rows: u64,
    notes: IndexSet<String>,
    pub left_out: Vec<LeftOut>,
    /// For images, one a row.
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
            name,
            scratch,
            columns: IndexMap::new(),
            shards: Vec::new(),
            rows: 0,
            notes: IndexSet::new(),
            left_out: Vec::new(),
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

    fn is_lengths(&self, name: &str) -> Option<&'a String> {
        Some(self.settings.pads.get_key_value(name.strip_suffix("_length")?)?.0)
    }

    /// Starts a shard that has these columns. Returns the number of each that is wanted.
    pub fn begin(&mut self, path: &Path, names: &[String]) -> Result<Vec<Option<usize>>> {
        let names = distinct(names);
        let is_first = self.shards.is_empty();
        self.shards.push((path.to_owned(), 0));
        let chosen: Option<HashSet<_>> = self.chosen().map(HashSet::from_iter);
        let is_chosen = |name: &&String| {
            let name = self.is_lengths(name).unwrap_or(name);
            chosen.as_ref().is_none_or(|chosen| chosen.contains(name))
        };
        let wanted: IndexSet<_> = names.iter().filter(is_chosen).collect();
        if is_first {
            self.check_names(path, &names)?;
            self.add_columns(path, &wanted)?;
        }
        // pandas saves an index only where it does not simply count up.
        let matters = |name: &str| self.chosen().is_some() || !name.starts_with(PANDAS_INDEX);
        let lacking = self.columns.keys().find(|name| matters(name) && !wanted.contains(name));
        let extra = wanted.iter().find(|name| matters(name) && !self.columns.contains_key(**name));
        let first = self.shards[0].0.display();
        let mismatch = match (lacking, extra) {
            (Some(name), _) => format!("lacks the column {name:?}, which {first} has"),
            (_, Some(name)) => format!("has a column {name:?}, which {first} lacks"),
            _ => return Ok(names.iter().map(|name| self.columns.get_index_of(name)).collect()),
        };
        Err(Error::file(
            path,
            format!("{mismatch}; choose the columns that all shards share with --columns"),
        ))
    }

    fn check_names(&self, path: &Path, names: &IndexSet<String>) -> Result<()> {
        let settings = self.settings;
        if self.name.is_some() {
            let own = names.iter().filter(|name| self.is_lengths(name).is_none()).count();
            let problem = format!("has {own} columns, so it cannot take one name; drop the NAME=");
            return if own == 1 { Ok(()) } else { Err(Error::file(path, problem)) };
        }
        let asked = (settings.columns.iter().flatten().map(|name| ("columns", name)))
            .chain(settings.fills.keys().map(|name| ("fill", name)))
            .chain(settings.pads.keys().map(|name| ("pad", name)))
            .chain(settings.categories.iter().map(|name| ("categories", name)));
        for (setting, name) in asked {
            let is_source = settings.is_source_name(name);
            let is_unread = self.chosen().is_some_and(|chosen| !chosen.contains(name));
            if !names.contains(name) && !is_source && !is_unread {
                let shown: Vec<_> = names.iter().take(20).map(|name| format!("{name:?}")).collect();
                let more = if names.len() > shown.len() { " and more" } else { "" };
                let (path, shown) = (path.display(), shown.join(", "));
                return Err(Error::setting(
                    setting,
                    format!("{path} has no column {name:?}; its columns are {shown}{more}"),
                ));
            }
        }
        Ok(())
    }

    fn add_columns(&mut self, path: &Path, names: &IndexSet<&String>) -> Result<()> {
        if names.len() > MAX_COLUMNS {
            return Err(Error::file(
                path,
                format!(
                    "has {} columns, over the limit of {MAX_COLUMNS}; choose some with --columns, or save them as one array",
                    names.len()
                ),
            ));
        }
        let settings = self.settings;
        for (number, &name) in names.iter().enumerate() {
            let given = self.given.get(name).cloned().unwrap_or_default();
            let fill = settings.fills.get(name);
            let column = Column {
                name: name.clone(),
                fills: (fill.cloned(), settings.default_fill.clone()),
                vocabulary: Vocabulary::new(given, settings.max_categories),
                path: self.scratch.join(format!("{number}.column")),
                buffer_limit: (BUFFER_BYTES / names.len()).min(1 << 18),
                file: None,
                missing: 0,
            };
            self.columns.insert(name.clone(), Ok(column));
        }
        Ok(())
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
        match fault {
            Fault::Fatal(error) => Err(error),
            Fault::Io(cause) => Err(Error::io(&self.settings.output)(cause)),
            Fault::Differs { found, expected } => Err(Error::file(
                path,
                format!(
                    "holds {name:?} as {found}, but {} holds it as {expected}; shards must agree, so leave it out with --columns, or give different columns as NAME=PATH",
                    first.display()
                ),
            )),
            Fault::Unfit(reason) if is_asked_for || self.settings.pads.contains_key(name) => {
                Err(Error::file(path, format!("column {name:?} {reason}")))
            }
            Fault::Unfit(reason) => {
                let reason =
                    if path == first { reason } else { format!("in {}, {reason}", path.display()) };
                if let Ok(Column { file: Some((_, npy)), .. }) =
                    std::mem::replace(slot, Err(reason))
                {
                    npy.discard();
                }
                Ok(())
            }
        }
    }

    /// Leaves out a column that a writer added by itself, unless it was asked for.
    pub fn leave_index(&mut self, column: Option<usize>, name: &str) -> Result<()> {
        if self.chosen().is_some() {
            return Ok(());
        }
        let name = gpufeed::internal::shell_word(name);
        let reason =
            format!("is the row index that pandas adds; to keep it, list {name} in --columns");
        self.write(column, |_| Err(Fault::Unfit(reason)))
    }

    /// Ends a shard that gave this many rows.
    pub fn end(&mut self, rows: u64) -> Result<()> {
        self.shards.last_mut().expect("the shard was begun").1 = rows;
        self.rows += rows;
        match self.columns.values().flatten().find(|column| column.rows() != self.rows) {
            None => Ok(()),
            Some(column) => Err(Error::file(
                &self.shards[self.shards.len() - 1].0,
                format!(
                    "promises {rows} rows, which column {:?} does not have; write the file again",
                    column.name
                ),
            )),
        }
    }

    /// Moves the columns into `folder`, beside those that the summary already has.
    pub fn finish(self, folder: &Path, summary: &mut Summary) -> Result<()> {
        let (rows, first) = (self.rows, &self.shards[0].0);
        if rows == 0 {
            return Err(Error::file(first, "has no rows; check what wrote it"));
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
        summary.notes.extend(self.notes);
        let mut taken: HashSet<_> = summary.columns.iter().map(|c| c.name.to_lowercase()).collect();
        for (number, (source_name, column)) in self.columns.into_iter().enumerate() {
            match column {
                Ok(column) => {
                    let name = self.name.filter(|_| number == 0).unwrap_or(&source_name);
                    column.finish(file_stem(name, &mut taken), folder, summary)?;
                }
                Err(reason) => summary.left_out.push(LeftOut { name: source_name, reason }),
            }
        }
        summary.left_out.extend(self.left_out);
        let source = |(path, rows): (PathBuf, u64)| SourceSummary {
            path: path.to_string_lossy().into(),
            rows,
        };
        summary.sources.extend(self.shards.into_iter().map(source));
        if !self.file_names.is_empty() {
            write_json(&folder.join(FILE_NAMES), &self.file_names)?;
            summary.file_names = Some(FILE_NAMES.into());
        }
        Ok(())
    }
}

/// Tells repeated names apart as pandas does: `a`, `a.1`, `a.2`.
fn distinct(names: &[String]) -> IndexSet<String> {
    let mut repeats = IndexMap::<_, usize>::new();
    let mut distinct = IndexSet::new();
    for name in names {
        let mut candidate = name.clone();
        while !distinct.insert(candidate) {
            let repeat = repeats.entry(name).or_default();
            *repeat += 1;
            candidate = format!("{name}.{repeat}");
        }
    }
    distinct
}

/// A visible file name within one folder, unlike those `taken` even where case is ignored.
fn file_stem(name: &str, taken: &mut HashSet<String>) -> String {
    let mut stem = name[..name.floor_char_boundary(200)]
        .replace(|c: char| c.is_control() || c == '/' || c == '\\', "_");
    if stem.is_empty() || stem.starts_with('.') {
        stem.insert(0, '_');
    }
    let numbered = (1..).map(|repeat| format!("{stem}.{repeat}"));
    let mut candidates = std::iter::once(stem.clone()).chain(numbered);
    candidates.find(|stem| taken.insert(stem.to_lowercase())).expect("the numbers do not end")
}
