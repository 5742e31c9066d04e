//! Columns of equal length, and views of them.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::Subset;
use super::chunks::layout_of;
use super::columns::{ColumnList, Composed};
use super::draws::Draw;
use super::provenance::Provenance;
use crate::order::ChunkLayout;
use crate::source::{Heeded, Skipped, Stored, absent_column};
use crate::{Error, Field, Result};

/// Named columns with the same number of rows. Opening one reads no rows, unless a TFRecord file
/// or a tar shard has yet to be indexed. Clones and subsets share the data.
///
/// Files are memory-mapped. Do not change one while it is open: with [`Io::Map`](crate::Io::Map),
/// a file that is cut short at the wrong moment ends the process with SIGBUS.
#[derive(Clone)]
pub struct Dataset {
    pub(crate) columns: Arc<ColumnList>,
    pub(crate) subset: Subset,
    /// How an epoch draws its rows, unless it has each of the subset's rows once.
    pub(crate) draw: Option<Arc<Draw>>,
    /// The bytes of a row before any `select`, so that selecting does not change the order. A
    /// ragged column counts with the average length of its rows.
    pub(crate) opened_row_bytes: u64,
    pub(crate) layout: ChunkLayout,
    pub(super) skipped: Arc<Vec<Skipped>>,
    /// The settings that had an effect on opening, so that the others can be pointed out.
    pub(super) heeded: Heeded,
    /// What opening has to tell the user.
    pub(super) notes: Arc<Vec<String>>,
    /// The columns that know the rows' files, which are kept through `select` and `stack`. Each has
    /// the stored row at which it begins, since each part of a concat may have one.
    pub(super) named_by: Arc<[(u64, Arc<Stored>)]>,
    pub(super) provenance: Arc<Provenance>,
}

impl Dataset {
    pub(crate) fn new(columns: Vec<Stored>, skipped: Vec<Skipped>) -> Result<Self> {
        let encoded = columns.iter().find(|column| column.field.is_encoded);
        let named_by = encoded.or_else(|| columns.iter().find(|it| it.file_names.is_some()));
        let named_by = named_by.map(|column| (0, Arc::new(column.clone()))).into_iter().collect();
        let row_bytes = |it: &Stored| match it.field.is_ragged {
            true => (it.segments.stored_bytes() / it.rows().max(1)).max(1),
            false => it.field.row_bytes() as u64,
        };
        let opened_row_bytes = columns.iter().map(row_bytes).fold(0, u64::saturating_add);
        let columns = ColumnList::of(columns.into_iter().map(Composed::alone).map(Arc::new))?;
        Ok(Self {
            subset: Subset::all(columns[0].rows()),
            provenance: Arc::new(Provenance::Opened { rows: columns[0].rows() }),
            opened_row_bytes,
            layout: layout_of(&Vec::from_iter(columns.iter().filter_map(|it| it.stored()))),
            columns,
            draw: None,
            skipped: skipped.into(),
            heeded: Heeded::default(),
            notes: Arc::default(),
            named_by,
        })
    }

    /// The number of rows in an epoch, which is never 0.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> u64 {
        self.draw.as_ref().map_or(self.distinct_rows(), |draw| draw.rows)
    }

    /// The number of rows that a mix or a sample draws from. For any other dataset it is
    /// [`len`](Self::len).
    pub fn distinct_rows(&self) -> u64 {
        self.subset.rows()
    }

    /// The number of rows in the stored columns, of which the subset may have only some.
    pub(super) fn stored_rows(&self) -> u64 {
        self.columns[0].rows()
    }

    pub(super) fn check_row(&self, row: u64) -> Result<()> {
        let rows = self.distinct_rows();
        let problem = || format!("has {row}, but the dataset has {rows} rows");
        if row < rows { Ok(()) } else { Err(Error::setting("rows", problem())) }
    }

    /// Refuses a drawn dataset, for a `view` that makes new rows out of neighbouring ones.
    pub(super) fn refuse_draw(&self, view: &'static str) -> Result<()> {
        let problem = format!(
            "this dataset draws its rows anew in each epoch; call `{view}` on each dataset first, then mix, sample or balance"
        );
        if self.draw.is_none() { Ok(()) } else { Err(Error::setting(view, problem)) }
    }

    /// The columns, as they are stored.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = &Field> {
        self.columns.iter().map(|column| &column.field)
    }

    pub(crate) fn composed(&self, name: &str) -> Result<&Arc<Composed>> {
        self.columns.named(name).ok_or_else(|| absent_column(name, &self.skipped, self.fields()))
    }

    /// The numbers of the columns `inputs` and `targets`, if they are cut from the same tokens.
    pub(crate) fn token_pair(&self) -> Option<(usize, usize)> {
        let pair = |(targets, column): (usize, &Arc<Composed>)| {
            Some((self.columns.iter().position(|inputs| column.follows(inputs))?, targets))
        };
        self.columns.iter().enumerate().filter(|(_, own)| own.is_tokens()).find_map(pair)
    }

    /// The name of each column that cannot be loaded and was left out, with the cause and the cure.
    /// For a converted folder, these are the columns and images that the conversion left out.
    pub fn skipped(&self) -> impl Iterator<Item = (&str, &str)> {
        self.skipped.iter().map(|skipped| (&*skipped.name, &*skipped.problem))
    }

    /// The same dataset, whose `skipped` lists these columns of a file, each with its cause.
    #[doc(hidden)]
    pub fn with_skipped(self, path: &Path, columns: Vec<(String, String)>) -> Self {
        let skipped =
            |(name, problem)| Skipped { name, path: path.into(), problem, is_unconverted: false };
        Self { skipped: Arc::new(columns.into_iter().map(skipped).collect()), ..self }
    }

    /// As `skipped`, for only the columns that the opened files have.
    #[doc(hidden)]
    pub fn skipped_here(&self) -> impl Iterator<Item = (&str, &str)> {
        self.skipped().zip(&*self.skipped).filter(|(_, it)| !it.is_unconverted).map(|(own, _)| own)
    }

    /// The words that a column's codes stand for, if it was opened or converted with a vocabulary.
    pub fn vocabulary(&self, column: &str) -> Option<&[String]> {
        self.columns.named(column)?.stored()?.vocabulary.as_deref()
    }

    /// The code that a conversion gave to a column's missing values. Its word is the empty string.
    pub fn missing_code(&self, column: &str) -> Option<usize> {
        self.columns.named(column)?.stored()?.missing_code
    }

    /// Puts the columns of `other` beside these.
    pub fn join(mut self, other: Self) -> Result<Self> {
        // The error of `extend` gives numbers of stored rows, which would only confuse the user of
        // a view.
        let are_whole = self.subset.is_all() && other.subset.is_all();
        if are_whole || self.columns[0].rows() == other.columns[0].rows() {
            Arc::make_mut(&mut self.columns).extend(other.columns.iter().cloned())?;
        } else {
            return Err(different_subsets());
        }
        // A dataset as it was opened fits any view that has all its stored rows in their order.
        let (ours, theirs) = (self.subset.history(), other.subset.history());
        if ours.is_empty() && !theirs.is_empty() && other.subset.is_all() {
            (self.subset, self.provenance) = (other.subset.clone(), Arc::clone(&other.provenance));
        } else if ours != theirs && !(theirs.is_empty() && self.subset.is_all()) {
            return Err(different_subsets());
        }
        if self.draw.as_ref().zip(other.draw.as_ref()).is_some_and(|(a, b)| a != b) {
            return Err(Error::view(
                "join",
                "each of these datasets draws its rows by weights of its own; join them first, then mix, sample or balance",
            ));
        }
        self.draw = self.draw.or(other.draw.clone());
        self.opened_row_bytes += other.opened_row_bytes;
        self.layout = self.layout.beside(&other.layout);
        if self.named_by.is_empty() {
            self.named_by = Arc::clone(&other.named_by);
        }
        self.add_remarks(&other);
        Ok(self)
    }

    /// Takes over what opening had to say of `other`.
    pub(super) fn add_remarks(&mut self, other: &Self) {
        self.heeded |= other.heeded;
        for note in other.notes.iter() {
            if !self.notes.contains(note) {
                Arc::make_mut(&mut self.notes).push(note.clone());
            }
        }
        // Views of one dataset share their list.
        if !other.skipped.is_empty() && !Arc::ptr_eq(&self.skipped, &other.skipped) {
            Arc::make_mut(&mut self.skipped).extend(other.skipped.iter().cloned());
        }
    }

    /// Only these columns. The others are not read.
    pub fn select(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let columns = names.into_iter().map(|name| self.composed(name.as_ref()).cloned());
        let columns = ColumnList::of(columns.collect::<Result<Vec<_>>>()?)?;
        Ok(Self { columns, ..self.clone() })
    }
}

fn different_subsets() -> Error {
    let problem = "these datasets are different subsets of their rows; join them first, then slice, split or filter";
    Error::Data(problem.into())
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dataset")
            .field("rows", &self.len())
            .field("fields", &self.fields().collect::<Vec<_>>())
            .finish()
    }
}
