//! Columns of equal length, and views of them.

use std::fmt;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::columns::ColumnList;
use super::composed::Composed;
use super::draws::Draw;
use super::{Selection, Subset};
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
    /// If an epoch is not each of the subset's rows once.
    pub(crate) draw: Option<Arc<Draw>>,
    /// The bytes of a row before any `select`, so that selecting does not change the order.
    pub(crate) opened_row_bytes: u64,
    pub(super) skipped: Arc<Vec<Skipped>>,
    pub(super) heeded: Heeded,
    /// What opening has to tell the user.
    pub(super) notes: Arc<Vec<String>>,
    /// The column that knows the rows' files, which is kept through `select` and `stack`.
    pub(super) named_by: Option<Arc<Stored>>,
}

impl Dataset {
    pub(crate) fn new(columns: Vec<Stored>, skipped: Vec<Skipped>) -> Result<Self> {
        let encoded = columns.iter().find(|column| column.field.is_encoded);
        let named_by = encoded.or_else(|| columns.iter().find(|it| it.file_names.is_some()));
        let named_by = named_by.cloned().map(Arc::new);
        let columns = ColumnList::of(columns.into_iter().map(Composed::alone).map(Arc::new))?;
        Ok(Self {
            subset: Subset::all(columns[0].rows()),
            opened_row_bytes: columns.iter().map(|column| column.field.row_bytes() as u64).sum(),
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

    /// The rows that have numbers: those that a mix or a sample draws from, and otherwise `len`.
    pub fn distinct_rows(&self) -> u64 {
        self.subset.rows()
    }

    /// The columns, as they are stored.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = &Field> {
        self.columns.iter().map(|column| &column.field)
    }

    pub(crate) fn column(&self, name: &str) -> Result<&Arc<Composed>> {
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
        Arc::make_mut(&mut self.columns).extend(other.columns.iter().cloned())?;
        if self.subset != other.subset {
            return Err(Error::Data("these datasets are different subsets of their rows; join them first, then slice or split".into()));
        }
        self.opened_row_bytes += other.opened_row_bytes;
        self.heeded |= other.heeded;
        self.named_by = self.named_by.or(other.named_by);
        for note in other.notes.iter() {
            if !self.notes.contains(note) {
                Arc::make_mut(&mut self.notes).push(note.clone());
            }
        }
        // Views of one dataset share their list.
        if !other.skipped.is_empty() && !Arc::ptr_eq(&self.skipped, &other.skipped) {
            Arc::make_mut(&mut self.skipped).extend(other.skipped.iter().cloned());
        }
        Ok(self)
    }

    /// Only these columns. The others are not read.
    pub fn select(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let columns = names.into_iter().map(|name| self.column(name.as_ref()).cloned());
        let columns = ColumnList::of(columns.collect::<Result<Vec<_>>>()?)?;
        Ok(Self { columns, ..self.clone() })
    }

    /// Only this range of rows.
    pub fn slice(&self, rows: impl RangeBounds<u64>) -> Result<Self> {
        let start = match rows.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match rows.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        if start >= end || end > self.len() {
            return Err(Error::setting(
                "slice",
                format!(
                    "{start}..{end} must hold at least one row, and lie within 0..{}",
                    self.len()
                ),
            ));
        }
        Ok(self.narrowed(Selection::Slice { start, end }))
    }

    /// A training set, and a validation set with `fraction` of the rows, chosen by `seed`.
    ///
    /// The validation rows are spread evenly through the data, so that sorted data leaves no class
    /// out. Both parts keep the stored order.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        self.split_blocks(fraction, seed, 1)
    }

    /// As [`split`](Self::split), keeping each block of `block_rows` rows on one side.
    ///
    /// The validation set is cheaper to read, but whole blocks of sorted data may leave classes out.
    pub fn split_blocks(&self, fraction: f64, seed: u64, block_rows: u64) -> Result<(Self, Self)> {
        if block_rows == 0 {
            return Err(Error::setting("block_rows", "is 0; it must be at least 1"));
        }
        let blocks = self.len().div_ceil(block_rows);
        let held_out = (blocks as f64 * fraction).round() as u64;
        if !(1..blocks).contains(&held_out) {
            let unit = if block_rows == 1 { "rows" } else { "blocks" };
            return Err(Error::setting(
                "split",
                format!(
                    "{fraction} of {blocks} {unit} leaves one side empty; give a fraction between 0 and 1 that does not"
                ),
            ));
        }
        let side =
            |validation| self.narrowed(Selection::Split { block_rows, held_out, seed, validation });
        Ok((side(false), side(true)))
    }

    fn narrowed(&self, selection: Selection) -> Self {
        Self { subset: self.subset.narrowed(selection), ..self.clone() }
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dataset")
            .field("rows", &self.len())
            .field("fields", &self.fields().collect::<Vec<_>>())
            .finish()
    }
}
