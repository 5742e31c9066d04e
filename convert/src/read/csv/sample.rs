//! The first rows of a file, by which its layout is judged.

use std::collections::BTreeMap;
use std::path::Path;

use super::cells::{boolean, is_number};
use super::records::Records;
use crate::{Converter, Error};

pub const SAMPLE_ROWS: usize = 200;

pub struct Row {
    pub line: u64,
    pub cells: Vec<String>,
    /// Whether it has text after a closing quote.
    pub is_flawed: bool,
}

impl Row {
    /// The number of cells up to the last that holds anything.
    pub fn used(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }

    pub fn text(&self) -> String {
        self.filled().collect::<Vec<_>>().join(" ")
    }
}

pub fn is_value(cell: &str) -> bool {
    is_number(cell) || boolean(cell).is_some()
}

/// The first rows that are not blank, and the fault that ended them early.
pub fn sample_rows(
    path: &Path,
    text: &[u8],
    delimiter: u8,
    before: u64,
    settings: &Converter,
) -> (Vec<Row>, Option<Error>) {
    let mut records = Records::new(path, text, delimiter, before, settings);
    let mut rows = Vec::new();
    while rows.len() < SAMPLE_ROWS {
        match records.next() {
            Ok(true) => {}
            Ok(false) => break,
            Err(fault) => return (rows, Some(fault)),
        }
        let cells = records.record.iter().map(|cell| cell.trim().to_owned()).collect();
        let row = Row { line: records.line, cells, is_flawed: records.is_flawed };
        if row.used() > 0 || row.cells.len() == 1 && !rows.is_empty() {
            rows.push(row);
        }
    }
    (rows, None)
}

/// The commonest number of cells, the larger on a tie, and how many rows have it.
pub fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
    // Notes above a short table may outnumber its rows.
    let last = rows.last().map_or(0, |row| row.cells.len());
    if last > 1 && counts[&last] > 1 {
        counts.remove(&1);
    }
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or((1, 0))
}
