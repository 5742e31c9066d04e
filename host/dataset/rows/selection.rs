//! The record of how a view's rows were chosen, which checkpoints store.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One entry of that record, which is a flat list in the order of the calls. Before a `Concat` come
/// the entries of each of its datasets, each closed by a `Part`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    Slice {
        start: u64,
        end: u64,
    },
    /// One side of a split that puts `held_out` blocks in the validation set.
    Split {
        block_rows: u64,
        held_out: u64,
        seed: u64,
        validation: bool,
    },
    Filter {
        rows: u64,
        digest: String,
    },
    Take {
        rows: u64,
        digest: String,
    },
    Part {
        rows: u64,
        stored_rows: u64,
    },
    Concat {
        parts: usize,
    },
    Pack {
        column: String,
        length: u32,
        long: String,
        packs: u64,
        /// A hash of the documents' lengths.
        digest: String,
    },
    Windows {
        /// The columns in sorted order, each written as `past = x[0..96]`.
        columns: Vec<String>,
        stride: u64,
        groups: Option<String>,
        series: usize,
        /// A hash of where the series begin and end.
        digest: String,
    },
}

impl Selection {
    /// Whether a checkpoint of format version 1 can hold it.
    pub fn fits_version_1(&self) -> bool {
        matches!(self, Self::Slice { .. } | Self::Split { .. })
    }
}

/// A digest is stored as text, since some readers of JSON round large numbers.
pub fn digest_text(digest: u64) -> String {
    format!("{digest:016x}")
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Slice { start, end } => write!(f, "the slice {start}..{end}"),
            Self::Split { block_rows, held_out, seed, validation } => write!(
                f,
                "the {} side of a split with seed {seed} that holds out {held_out} blocks of {block_rows}",
                if *validation { "validation" } else { "training" }
            ),
            Self::Filter { rows, digest } => {
                write!(f, "a filter whose mask ({digest}) keeps {rows} rows")
            }
            Self::Take { rows, digest } => write!(f, "a take of a list ({digest}) of {rows} rows"),
            Self::Part { rows, stored_rows } => {
                write!(f, "a part of a concat or mix, with {rows} of {stored_rows} stored rows")
            }
            Self::Concat { parts } => write!(f, "a concat or mix of {parts} datasets"),
            Self::Pack { column, length, long, packs, digest } => write!(
                f,
                "{packs} packs of {length} tokens of {column:?} (long={long}, documents' lengths {digest})"
            ),
            Self::Windows { columns, stride, groups, series, digest } => {
                write!(f, "the windows {} with stride {stride}", columns.join(", "))?;
                groups.iter().try_for_each(|column| write!(f, " and groups {column:?}"))?;
                write!(f, " over {series} series ({digest})")
            }
        }
    }
}
