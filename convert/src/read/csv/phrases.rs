//! Telling a table from one column of phrases, dates or times.

use super::cells::is_missing;
use super::sample::{Row, is_value, usual_width};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The first rows of a file, split at a delimiter that is in doubt.
pub struct Split<'a> {
    pub width: usize,
    /// The rows that have the usual width.
    pub body: Vec<&'a Row>,
    /// The columns that hold numbers below the first row.
    pub numbers: Vec<usize>,
}

impl<'a> Split<'a> {
    pub fn new(rows: &'a [Row], missing: &[String]) -> Self {
        let (width, _) = usual_width(rows);
        let body = rows.iter().filter(|row| row.cells.len() == width).collect();
        let mut split = Self { width, body, numbers: Vec::new() };
        let is_plain = |cell: &str| is_value(cell) && !cell.ends_with(',');
        let has_numbers = |&column: &usize| {
            split.cells(column).any(is_plain)
                && split.cells(column).all(|it| is_plain(it) || is_missing(it, missing))
        };
        split.numbers = (0..width).filter(|_| width > 1).filter(has_numbers).collect();
        split
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.body.iter().skip(1).map(move |row| row.cells[column].as_str())
    }

    /// Whether there are more numbers than a phrase has. `Item 3` has one, and the others in
    /// `5 ft 11` and `5 May 2020` come with a fixed word or a month.
    pub fn has_table_numbers(&self) -> bool {
        let [first, .., last] = self.numbers[..] else { return false };
        let is_fixed = |column: usize| {
            let mut cells = self.cells(column);
            !self.numbers.contains(&column) && cells.next().is_some_and(|a| cells.all(|b| a == b))
        };
        let is_month = |cell: &str| {
            cell.len() > 2 && MONTHS.iter().any(|month| month.starts_with(&cell.to_lowercase()))
        };
        let is_date = self.numbers.len() == 2
            && (0..self.width).any(|column| self.cells(column).all(is_month));
        !(is_date || self.body.len() > 2 && (first..last).any(is_fixed))
    }

    /// Whether a column of numbers has a decimal point, which those in an address or a name lack.
    pub fn has_fractions(&self) -> bool {
        self.numbers.iter().any(|&column| self.cells(column).any(|cell| cell.contains('.')))
    }

    /// Whether the first column counts from 1, as the names that R gives to rows do.
    pub fn counts_rows(&self) -> bool {
        self.body.iter().zip(1..).all(|(row, number)| row.cells[0] == number.to_string())
    }

    /// Whether the cells after the first are minutes and seconds.
    pub fn is_clock(&self) -> bool {
        let is_sixtieths = |cell: &str| matches!(cell.as_bytes(), [b'0'..=b'5', b'0'..=b'9', ..]);
        self.width <= 3 && (1..self.width).all(|column| self.cells(column).all(is_sixtieths))
    }
}

/// Whether a line is lined up with several spaces, or has a quoted cell beside another.
pub fn is_set_apart(line: &str) -> bool {
    let line = line.trim();
    let is_one_cell = line.starts_with('"') && !line.replace("\"\"", "").contains("\" ");
    !is_one_cell && ["  ", " \"", "\" "].iter().any(|gap| line.contains(gap))
}
