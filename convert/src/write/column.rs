//! One column on its way to a file.

use std::io;
use std::path::{Path, PathBuf};

use gpufeed::internal::{Number, shell_word};
use gpufeed::{DType, Field};

use super::npy::Npy;
use super::vocabulary::Vocabulary;
use super::write_json;
use crate::{ColumnSummary, Error, Result, Summary};

/// The library's limit on a row.
const MAX_ROW_BYTES: usize = 1 << 30;
/// NumPy 1 opens no array with more axes.
const MAX_AXES: usize = 32;

/// Why values could not be added to a column.
pub enum Fault {
    /// The column cannot be used. The others can.
    Unfit(String),
    /// An earlier shard gave the column another type.
    Differs {
        found: String,
        expected: String,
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

/// What a column's elements are.
#[derive(Clone, Debug, PartialEq)]
pub enum Holds {
    Numbers(DType),
    /// Numbers that stand for something else, which the text names.
    Measures(DType, String),
    Categories,
}

impl Holds {
    pub fn dtype(&self) -> DType {
        match self {
            Self::Numbers(dtype) | Self::Measures(dtype, _) => *dtype,
            Self::Categories => DType::I64,
        }
    }

    fn describe(&self, shape: &[usize]) -> String {
        let shape = if shape.is_empty() { String::new() } else { format!("{shape:?}") };
        match self {
            Self::Numbers(dtype) => format!("{dtype}{shape}"),
            Self::Measures(dtype, meaning) => format!("{dtype}{shape} ({meaning})"),
            Self::Categories => format!("text{shape}"),
        }
    }
}

pub struct Column {
    /// The name in the source.
    pub name: String,
    /// The fill that was given for this column, and the one for all columns of numbers.
    pub(super) fills: (Option<String>, Option<String>),
    pub(super) vocabulary: Vocabulary,
    pub(super) path: PathBuf,
    pub(super) buffer_limit: usize,
    /// Set by `declare`.
    pub(super) file: Option<(Holds, Npy)>,
    pub(super) missing: u64,
}

impl Column {
    /// States the type and row shape of the values that follow.
    pub fn declare(&mut self, holds: Holds, shape: &[usize]) -> Result<(), Fault> {
        match &self.file {
            Some((expected, npy)) if *expected == holds && npy.field.shape == shape => Ok(()),
            Some((expected, npy)) => Err(Fault::Differs {
                found: holds.describe(shape),
                expected: expected.describe(&npy.field.shape),
            }),
            None if self.vocabulary.is_given() && holds != Holds::Categories => {
                Err(Fault::Unfit(format!(
                    "holds {}, but --vocabularies has categories for it; save it as text",
                    holds.describe(shape)
                )))
            }
            None => {
                let field = Field::new(&self.name, holds.dtype(), shape);
                if !(1..=MAX_ROW_BYTES).contains(&field.row_bytes()) || shape.len() >= MAX_AXES {
                    return Err(Fault::Unfit(format!(
                        "has rows of {}; a row needs 1 byte to 1 GiB, in fewer than {MAX_AXES} axes, so reshape it",
                        holds.describe(shape)
                    )));
                }
                self.file = Some((holds, Npy::new(self.path.clone(), field, self.buffer_limit)));
                Ok(())
            }
        }
    }

    /// The type and row shape, once declared.
    pub fn declared(&self) -> Option<(&Holds, &[usize])> {
        self.file.as_ref().map(|(holds, npy)| (holds, &npy.field.shape[..]))
    }

    pub fn rows(&self) -> u64 {
        self.file.as_ref().map_or(0, |(_, npy)| npy.rows())
    }

    /// Adds elements, little-endian.
    #[inline]
    pub fn append(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        Ok(self.file.as_mut().expect("the column was declared").1.append(bytes)?)
    }

    /// The element that stands for a category.
    pub fn code(&mut self, word: &str) -> Result<[u8; 8], Fault> {
        self.vocabulary.code(Some(word)).map(i64::to_le_bytes).map_err(Fault::Unfit)
    }

    /// Counts `count` missing values, and returns the element that stands for each.
    pub fn fill(&mut self, count: usize, place: impl Fn() -> String) -> Result<Vec<u8>, Fault> {
        self.missing += count as u64;
        match (self.holds(), self.fill_text()) {
            (Holds::Categories, _) => self.padding(),
            (holds, Some(text)) => number(holds.dtype(), text),
            (holds, None) => Err(Fault::Unfit(format!(
                "lacks a value {}, and {} has no NaN; keep it with --fill {}=0",
                place(),
                holds.dtype(),
                shell_word(&self.name)
            ))),
        }
    }

    /// The element that lengthens a short list.
    pub fn padding(&mut self) -> Result<Vec<u8>, Fault> {
        if *self.holds() == Holds::Categories {
            let code = self.vocabulary.code(self.fills.0.as_deref()).map_err(Fault::Unfit)?;
            return Ok(code.to_le_bytes().into());
        }
        number(self.holds().dtype(), self.given_fill().unwrap_or("0"))
    }

    /// The fill that the settings give a column of numbers.
    pub fn given_fill(&self) -> Option<&str> {
        self.fills.0.as_deref().or(self.fills.1.as_deref())
    }

    fn holds(&self) -> &Holds {
        self.declared().expect("the column was declared").0
    }

    fn fill_text(&self) -> Option<&str> {
        match self.holds() {
            Holds::Categories => self.fills.0.as_deref(),
            holds => {
                let has_nan = matches!(holds.dtype(), DType::F16 | DType::F32 | DType::F64);
                self.given_fill().or(has_nan.then_some("NaN"))
            }
        }
    }

    /// Moves the column's files into `folder` under `name`, and adds it to the summary.
    pub(super) fn finish(self, name: String, folder: &Path, summary: &mut Summary) -> Result<()> {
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
            meaning: None,
            name,
        };
        match holds {
            Holds::Numbers(_) => {}
            Holds::Measures(_, meaning) => column.meaning = Some(meaning),
            Holds::Categories => {
                if let added @ 1.. = self.vocabulary.additions() {
                    summary.notes.push(format!(
                        "column {:?} has {added} categories that the given vocabulary lacks; their codes follow its last",
                        column.name
                    ));
                }
                let (words, codes) = self.vocabulary.settle();
                npy.renumber(&codes).map_err(Error::io(&path))?;
                let file = format!("{}.vocabulary.json", column.name);
                write_json(&folder.join(&file), &words)?;
                (column.categories, column.vocabulary) = (Some(words.len()), Some(file));
            }
        }
        summary.bytes += npy.finish(&path).map_err(Error::io(&path))?;
        summary.columns.push(column);
        Ok(())
    }
}

/// One element, from a fill's text.
fn number(dtype: DType, text: &str) -> Result<Vec<u8>, Fault> {
    let whole =
        text.parse::<i64>().map(i128::from).or_else(|_| text.parse::<u64>().map(i128::from));
    let number = whole.map(Number::Integer).ok().or_else(|| text.parse().ok().map(Number::Float));
    let mut bytes = vec![0; dtype.size()];
    number.is_some_and(|number| number.write(dtype, &mut bytes)).then_some(bytes).ok_or_else(|| {
        Fault::Unfit(format!(
            "is {dtype}, which cannot hold the fill {text:?}; give it its own, as --fill COLUMN=0"
        ))
    })
}
