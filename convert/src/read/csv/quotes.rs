//! Telling a quoted cell of several lines from a stray quote that has swallowed rows.

use csv::StringRecord;

use super::cells::is_missing;
use super::sample::is_value;
use crate::wording::Wording;

/// What to do about a quote that is only text.
pub fn advice(wording: Wording) -> String {
    format!("if quotes are only text in this file, give {}", wording.truth("quotes", false))
}

/// The doubt about a quoted cell from the `first` line to the `last`, and the ways to settle it.
pub fn describe((first, last): (u64, u64), wording: Wording) -> String {
    format!(
        "line {first} opens a quote that ends on line {last}, and those lines look like rows; {}, and if they are one cell, {}",
        advice(wording),
        wording.truth("quotes", true)
    )
}

/// The rows of a file that take several lines.
#[derive(Default)]
pub struct Spans {
    /// Those whose lines are not like rows. They show that the file's writer quotes cells.
    sound: u64,
    suspect: u64,
    /// The first and last line of the first suspect, and of the first that leaves little doubt.
    first: Option<(u64, u64)>,
    first_sure: Option<(u64, u64)>,
}

impl Spans {
    /// Looks at a record that begins on `line` and has `breaks` line breaks within it.
    pub fn add(&mut self, record: &StringRecord, line: u64, breaks: u64, delimiter: u8) {
        let Some(is_sure) = looks_like_rows(record, delimiter.into()) else {
            self.sound += 1;
            return;
        };
        self.suspect += 1;
        self.first.get_or_insert((line, line + breaks));
        if is_sure {
            self.first_sure.get_or_insert((line, line + breaks));
        }
    }

    /// A refusal where rows were probably swallowed, and a note where they may have been.
    pub fn judge(&self, wording: Wording) -> Result<Option<String>, String> {
        let describe = |lines| describe(lines, wording);
        match self.first_sure {
            sure if self.sound > self.suspect => Ok(sure.map(describe)),
            Some(lines) => Err(describe(lines)),
            None => Ok(self.first.map(describe)),
        }
    }
}

/// `Some` if each line of the record would be a row were its quote only text, and then whether
/// that is unlikely to be chance.
fn looks_like_rows(record: &StringRecord, delimiter: char) -> Option<bool> {
    let mut rows = vec![Vec::new()];
    for cell in record {
        if !cell.contains('\n') {
            rows.last_mut()?.push(cell);
            continue;
        }
        for (number, line) in cell.split('\n').enumerate() {
            rows.extend((number > 0).then(Vec::new));
            let cells = line.split(delimiter).filter(|it| delimiter != ' ' || !it.is_empty());
            rows.last_mut()?.extend(cells);
        }
    }
    rows.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
    let whole = rows.iter().filter(|row| row.len() == record.len()).count();
    // Among many swallowed rows, a few may have delimiters in quoted cells of their own.
    if whole < 2 || 4 * whole < 3 * rows.len() {
        return None;
    }
    rows.retain(|row| row.len() == record.len());
    let numeric = record.iter().enumerate().filter(|(_, cell)| is_value(cell.trim()));
    let below = numeric.flat_map(|(column, _)| rows.iter().map(move |row| row[column].trim()));
    let (alike, unlike): (Vec<_>, Vec<_>) =
        below.partition(|cell| is_value(cell) || is_missing(cell, &[]));
    // Prose has commas and spaces, so a few lines of it can have the right number by chance.
    let (is_in_prose, is_long) = (", ".contains(delimiter), rows.len() > 2);
    match alike.len() + unlike.len() {
        0 => Some(record.len() > 1 && (is_long || !is_in_prose)),
        _ if alike.len() > 3 * unlike.len() || !is_in_prose => Some(true),
        _ => is_long.then_some(false),
    }
}
