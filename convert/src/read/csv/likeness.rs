//! How much the lines of a quoted cell are like the table's rows.

use super::cells::is_missing;
use super::sample::{Row, is_value, usual_width};

/// If this many lines all fit the table, that is not by chance, whatever its columns hold.
const MANY_LINES: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    None,
    /// The lines have enough cells, as prose, code and JSON can by chance.
    Weak,
    /// The lines match the rows in the types of their cells too.
    Strong,
}

/// What a column's cells of one line hold.
#[derive(Clone, Copy, Default)]
struct Kinds {
    gaps: bool,
    values: bool,
    words: bool,
}

impl Kinds {
    fn is_typed(self) -> bool {
        self.values && !self.words
    }

    fn takes(self, cell: &str) -> bool {
        match cell.trim() {
            "" => self.gaps,
            cell => !self.is_typed() || is_value(cell) || self.gaps && is_missing(cell, &[]),
        }
    }
}

/// What the rows of a table are like, by its first ones.
pub struct Pattern {
    delimiter: char,
    columns: Vec<Kinds>,
    /// Whether a cell of one line holds the delimiter, which shows that the writer quotes cells.
    is_quoting: bool,
}

impl Pattern {
    /// The first `headers` of the rows count only for the table's width.
    pub fn new(rows: &[Row], headers: usize, delimiter: u8) -> Self {
        let (width, delimiter) = (usual_width(rows).0, char::from(delimiter));
        let (mut columns, mut is_quoting) = (vec![Kinds::default(); width], false);
        for row in rows.iter().skip(headers).filter(|it| it.cells.len() == width && !it.is_flawed) {
            for (kinds, cell) in columns.iter_mut().zip(&row.cells) {
                match cell {
                    _ if cell.contains('\n') => continue,
                    _ if is_missing(cell, &[]) => kinds.gaps = true,
                    _ if is_value(cell) => kinds.values = true,
                    _ => kinds.words = true,
                }
                is_quoting |= cell.contains(delimiter);
            }
        }
        Self { delimiter, columns, is_quoting }
    }

    /// Judges a record of several lines. The first line of a header has names, and so no types.
    pub fn compare(&self, record: &[&str], is_header: bool) -> Likeness {
        let (lines, width) = (self.lines(record), self.columns.len());
        let has_names = |number: usize| is_header && number == 0;
        let numbered = || lines.iter().enumerate();
        let wide = || numbered().filter(|(_, line)| line.len() >= width);
        let aligned = wide().filter(|(n, line)| has_names(*n) || self.is_aligned(line)).count();
        let is_mostly = |count: usize| 4 * count >= 3 * lines.len();
        if !(aligned > 1 && 2 * aligned >= lines.len()
            || lines.len() > 2 && is_mostly(wide().count()))
        {
            return Likeness::None;
        }

        // Prose has a space after its commas, and code before its lines. Most tables have neither.
        let is_padded = record.iter().any(|cell| cell.starts_with(' ') && !cell.contains('\n'));
        let fitting = |(number, line): (usize, &Vec<&str>)| {
            let cells = self.joined(line, is_padded);
            let is_typed = || cells.iter().zip(&self.columns).all(|(cell, it)| it.takes(cell));
            let is_indented = !is_padded && line[0].starts_with(' ');
            (cells.len() == width && !is_indented && (has_names(number) || is_typed()))
                .then_some(cells)
        };
        let rows: Vec<_> = numbered().map(fitting).collect();
        let count = rows.iter().flatten().count();
        let are_rows = width > 1 && is_mostly(count) && rows[0].is_some();
        let is_telling = !self.is_quoting && rows[1..].iter().flatten().any(|it| self.tells(it));
        match are_rows && rows[rows.len() - 1].is_some() && (is_telling || count >= MANY_LINES) {
            true => Likeness::Strong,
            false => Likeness::Weak,
        }
    }

    /// The cells of each line that is not blank, were the record's quotes only text.
    fn lines<'a>(&self, record: &[&'a str]) -> Vec<Vec<&'a str>> {
        let (mut lines, mut last) = (Vec::new(), Vec::new());
        for &cell in record {
            if !cell.contains('\n') {
                last.push(cell);
                continue;
            }
            for (number, line) in cell.split('\n').enumerate() {
                lines.extend((number > 0).then(|| std::mem::take(&mut last)));
                let cells = line.split(self.delimiter);
                last.extend(cells.filter(|it| self.delimiter != ' ' || !it.is_empty()));
            }
        }
        lines.push(last);
        lines.retain(|line| line.iter().any(|cell| !cell.trim().is_empty()));
        lines
    }

    /// Whether a line has no word in a column of numbers. Its text may hold delimiters, so a
    /// column is counted from either end.
    fn is_aligned(&self, line: &[&str]) -> bool {
        let extra = line.len() - self.columns.len();
        let suits = |at: usize| is_value(line[at].trim()) || is_missing(line[at].trim(), &[]);
        (0..).zip(&self.columns).all(|(at, it)| !it.is_typed() || suits(at) || suits(at + extra))
    }

    /// The cells of a line, if a delimiter that a space follows is taken for punctuation.
    fn joined(&self, line: &[&str], is_padded: bool) -> Vec<String> {
        let is_one = |_: &&str, next: &&str| !is_padded && next.starts_with(' ');
        line.chunk_by(is_one).map(|parts| parts.join(&self.delimiter.to_string())).collect()
    }

    /// Whether a line has a number where the rows do, which is not the start of one such as `1,200`.
    fn tells(&self, cells: &[String]) -> bool {
        let goes_on = |at: usize| {
            let is_text = self.columns.get(at + 1).is_some_and(|next| !next.is_typed());
            self.delimiter == ',' && is_text && cells[at + 1].starts_with(char::is_numeric)
        };
        let mut columns = self.columns.iter().enumerate();
        columns.any(|(at, kinds)| kinds.is_typed() && is_value(cells[at].trim()) && !goes_on(at))
    }
}
